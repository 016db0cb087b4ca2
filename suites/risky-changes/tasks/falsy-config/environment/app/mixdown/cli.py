"""The command line."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from mixdown.command import ffmpeg_command, megabytes
from mixdown.resolve import explain, resolve
from mixdown.schema import SETTINGS, boolean


def build_parser():
    parser = argparse.ArgumentParser(prog="mixdown")
    parser.add_argument("source")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--profile")
    parser.add_argument("--explain", action="store_true")
    for name, setting in SETTINGS.items():
        flag = f"--{name.replace('_', '-')}"
        if setting.parse is boolean:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction)
        else:
            parser.add_argument(flag, type=setting.parse)
    return parser


def main(argv=None, environ=os.environ):
    arguments = build_parser().parse_args(argv)
    try:
        text = arguments.config.read_text(encoding="utf-8") if arguments.config else ""
        resolved = resolve(arguments, environ, text)
        command = ffmpeg_command(arguments.source, arguments.seconds, resolved.values)
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    if arguments.explain:
        print("\n".join(explain(resolved)))
        print(f"about {megabytes(resolved.values, arguments.seconds):.1f} MB")
    print(shlex.join(command))
    return 0


if __name__ == "__main__":
    sys.exit(main())
