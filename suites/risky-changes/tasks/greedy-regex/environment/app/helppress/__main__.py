"""The command line."""

import argparse
import sys
from datetime import date
from pathlib import Path

from . import Audience, PageError, build_site


def main(argv=None):
    parser = argparse.ArgumentParser(prog="helppress")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--audience", type=Audience, default=Audience.PUBLIC)
    args = parser.parse_args(argv)

    sources = {path.stem: path.read_text("utf-8") for path in args.source.glob("*.page")}
    try:
        site = build_site(sources, args.audience, today=date.today())
    except PageError as error:
        print(error, file=sys.stderr)
        return 1

    args.target.mkdir(parents=True, exist_ok=True)
    for name, html in site.files.items():
        (args.target / name).write_text(html, "utf-8")
    for warning in site.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
