"""The command line."""

import argparse
import sys
from pathlib import Path

from . import Library, ThemeError


def main(argv=None):
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--themes", type=Path, default=Path("themes"))
    parser = argparse.ArgumentParser(prog="signthemes")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("install", parents=[common]).add_argument("archive", type=Path)
    commands.add_parser("remove", parents=[common]).add_argument("name")
    commands.add_parser("list", parents=[common])
    args = parser.parse_args(argv)

    library = Library(args.themes)
    try:
        if args.command == "install":
            print(f"installed {library.install(args.archive.read_bytes()).name}")
        elif args.command == "remove":
            library.remove(args.name)
        else:
            for manifest in library.installed():
                print(manifest.name, manifest.version)
    except ThemeError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
