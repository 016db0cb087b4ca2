"""Writing files so that a kill or a full disk never leaves half of one, and hashing them."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def writable(folder: Path) -> Path:
    """The folder or, in a read-only checkout, a stand-in that lasts as long as this process."""
    if os.access(next(filter(Path.exists, (folder, *folder.parents))), os.W_OK):
        return folder
    return Path(_scratch().name, *folder.parts[1:])


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="benchlock-")


def keep_out_of_git(folder: Path) -> None:
    if not (folder / ".gitignore").exists():
        write_file(folder / ".gitignore", "*\n")


def sweep(folder: Path) -> None:
    """Remove the scratch files of processes that were killed."""
    for scratch in list(folder.rglob(".*.partial")):
        from psutil import pid_exists

        writer = re.fullmatch(r"\.(\d{1,9})-\w+\.partial", scratch.name)
        if not (writer and pid_exists(int(writer[1]))):
            scratch.unlink(missing_ok=True)


def shown(path: Path) -> str:
    """A path as a message should give it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
