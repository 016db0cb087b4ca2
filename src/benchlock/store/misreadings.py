"""What happens to input that would be read as something other than was meant."""

import sys
from functools import cache
from pathlib import Path

from benchlock.errors import BenchlockError


def misread(message: str, version: int) -> None:
    """Refuse the input, or only warn if its plan was frozen with version 1 of `templates`."""
    if version > 1:
        raise BenchlockError(message)
    warn(message)


def warn(message: str) -> None:
    """Once in a process, though a command may read the same file several times."""
    _warn_once(Path.cwd(), message)


@cache
def _warn_once(_paths_start_at: Path, message: str) -> None:
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in message)
    print(f"warning: {text}", file=sys.stderr, flush=True)
