"""Remarks and errors for the person at the terminal. They go to stderr, apart from results."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchlock.errors import BenchlockError, IncompleteError
from benchlock.formats.text import printable

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TYPER_INTERRUPTED = 130


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with one line and the right status. Only a bug shows a traceback."""
    try:
        yield
    except BenchlockError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except (KeyboardInterrupt, SystemExit) as leaving:
        if isinstance(leaving, SystemExit) and leaving.code != _TYPER_INTERRUPTED:
            raise
        note("Interrupted. Nothing recorded is lost, and the same command resumes.")
        sys.exit(IncompleteError.exit_status)
    except BrokenPipeError:
        # As with `| head`. Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except OSError as error:
        if error.errno in _NO_ROOM:
            note("error: the disk is full. Nothing recorded is lost: free space, then run again")
            sys.exit(IncompleteError.exit_status)
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(BenchlockError.exit_status)
