"""Runs one check on some catalogues. Exits with 1 if it finds anything."""

import argparse
import sys
from pathlib import Path

from .catalogue import SOURCE, read_catalogue
from .checks import CHECKS


def main(argv=None):
    parser = argparse.ArgumentParser(prog="phrasebook")
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("catalogues", nargs="+", type=Path)
    args = parser.parse_args(argv)

    found = 0
    for path in args.catalogues:
        source = read_catalogue(path.with_name(SOURCE))
        for problem in CHECKS[args.check](read_catalogue(path), source):
            print(f"{path}: {problem}")
            found += 1
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
