"""Remarks for the person at the terminal. They go to stderr, apart from results."""

import sys

from benchlock.formats.text import printable


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
