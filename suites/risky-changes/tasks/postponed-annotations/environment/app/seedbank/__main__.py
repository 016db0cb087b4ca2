"""The command line."""

from __future__ import annotations

import argparse
import sys

from . import SHEETS, SheetError, read_sheet


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="seedbank")
    parser.add_argument("command", choices=["check", "file"])
    parser.add_argument("kind", choices=SHEETS)
    parser.add_argument("sheet", type=argparse.FileType(encoding="utf-8-sig"))
    parser.add_argument("--archive", default="bank.db")
    args = parser.parse_args(argv)

    try:
        records = read_sheet(SHEETS[args.kind], args.sheet.read())
    except SheetError as error:
        print("\n".join(error.problems), file=sys.stderr)
        return 1

    if args.command == "file":
        from .archive import Archive

        with Archive(args.archive) as archive:
            for record in records:
                record.file_in(archive)
    print(f"{len(records)} rows")
    return 0


if __name__ == "__main__":
    sys.exit(main())
