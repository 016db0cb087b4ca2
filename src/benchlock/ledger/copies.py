"""The ledger's copy of each permanent file.

A large table's row holds only its hash. Its bytes lie beside a local ledger, as a second name for
the file under data/ where the disk can link. A shared ledger holds them itself, in parts.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from benchlock.core.errors import DamagedError
from benchlock.core.files import file_sha256, replacing, shown, write_file
from benchlock.ledger.database import Execute
from benchlock.ledger.ledger import Ledger
from benchlock.ledger.sealing import add_files
from benchlock.store.store import Store

_LARGE_BYTES = 2**20
_PART_BYTES = 16 * 2**20
_POINTER = b"sha256:"
_POINTER_BYTES = len(_POINTER) + 64
_OWN = "WHERE experiment = ? AND name = ?"


class Copies:
    def __init__(self, ledger: Ledger, store: Store) -> None:
        self._ledger, self._store, self._experiment = ledger, store, store.experiment
        location = ledger.location
        self._folder = location.with_name("copies") if isinstance(location, Path) else None
        self._linked: set[str] = set()

    def names(self) -> set[str]:
        rows = self._ledger.query("SELECT name FROM files WHERE experiment = ?", self._experiment)
        return {name for (name,) in rows}

    def row(self, name: str) -> bytes | None:
        """What the file's row holds: a JSON file whole, and for a large table its hash."""
        rows = self._ledger.query(f"SELECT content FROM files {_OWN}", self._experiment, name)
        return bytes(rows[0][0]) if rows else None

    def keep(self, name: str) -> None:
        """Copies a file under data/, which has just been checked, into the ledger."""
        path = self._store.path_of(name)
        # What can be withheld stays in the one table that a shared ledger purges.
        can_leave = path.suffix == ".parquet" if self._folder else name.startswith("scenarios/")
        sha256 = _hash(path) if can_leave and path.stat().st_size > _LARGE_BYTES else None
        if sha256 and not self._folder:
            with path.open("rb") as file:
                for number, part in enumerate(iter(partial(file.read, _PART_BYTES), b"")):
                    statement = "INSERT INTO parts VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
                    self._ledger.query(statement, sha256, number, part)

        def work(execute: Execute) -> None:
            if sha256 and self._folder:
                _share(path, self._folder / sha256)
            content = _POINTER + sha256.encode() if sha256 else path.read_bytes()
            add_files(self._experiment, [(name, content)], execute)

        self._ledger.database.transact(work)

    def restore(self, name: str) -> None:
        path, content = self._store.path_of(name), self.row(name) or b""
        if not (sha256 := _hash_in(content)):
            write_file(path, content)
            return
        if self._folder:
            self._require(_hash(self._folder / sha256) == sha256, path)
            _share(self._folder / sha256, path)
            return
        with replacing(path) as scratch:
            with scratch.open("wb") as file:
                statement = "SELECT content FROM parts WHERE sha256 = ? AND number = ?"
                for number in count():
                    if not (rows := self._ledger.query(statement, sha256, number)):
                        break
                    file.write(rows[0][0])
            self._require(_hash(scratch) == sha256, path)

    def link(self) -> None:
        """Move large files out of the database, and mend a copy that has gone its own way."""
        rows = self._folder and self._ledger.query(
            "SELECT name FROM files WHERE experiment = ? AND name LIKE ? "
            "AND (length(content) > ? OR length(content) = ?)",
            *(self._experiment, "%.parquet", _LARGE_BYTES, _POINTER_BYTES),
        )
        for name in {name for (name,) in rows or ()} - self._linked:
            if self._store.path_of(name).exists():
                self._ledger.database.transact(partial(self._link, name))
                self._linked.add(name)

    def _link(self, name: str, execute: Execute) -> None:
        assert self._folder
        path = self._store.path_of(name)
        for (content,) in execute(f"SELECT content FROM files {_OWN}", (self._experiment, name)):
            sha256 = _hash_in(content) or hashlib.sha256(content).hexdigest()
            copy = self._folder / sha256
            if not (copy.exists() and copy.samefile(path)):
                # Only the very same bytes may take the copy's place.
                if _hash(path) != sha256:
                    return
                _share(path, copy, is_there=_hash(copy) == sha256)
            elif not _hash_in(content) and _hash(copy) != sha256:
                return
            values = _POINTER + sha256.encode(), self._experiment, name
            execute(f"UPDATE files SET content = ? {_OWN}", values)

    def whole(self, name: str, execute: Execute) -> bytes | None:
        """A segment's bytes. A copy that is spoilt is forgotten, and so made again from data/."""
        for (content,) in execute(f"SELECT content FROM files {_OWN}", (self._experiment, name)):
            if not (self._folder and (sha256 := _hash_in(content))):
                return bytes(content)
            if _hash(self._folder / sha256) == sha256:
                return (self._folder / sha256).read_bytes()
            execute(f"DELETE FROM files {_OWN}", (self._experiment, name))
            execute("INSERT INTO unpurged VALUES (?) ON CONFLICT DO NOTHING", (name,))
        return None

    def replace(self, name: str, content: bytes, execute: Execute) -> None:
        """The old bytes stay until the next `purge`."""
        execute(f"UPDATE files SET content = ? {_OWN}", (content, self._experiment, name))
        execute("INSERT INTO unpurged VALUES (?) ON CONFLICT DO NOTHING", (name,))
        self._linked.discard(name)

    def purge(self) -> None:
        """What was replaced lies on in a database's free pages and its log, and beside it."""
        if waiting := self._ledger.query("SELECT name FROM unpurged"):
            # Within a transaction, since each copy is also made in one with its row.
            self._ledger.database.transact(self._sweep)
            self._ledger.database.purge()
            for (name,) in waiting:
                self._ledger.query("DELETE FROM unpurged WHERE name = ?", name)

    def _sweep(self, execute: Execute) -> None:
        rows = execute("SELECT content FROM files WHERE length(content) = ?", (_POINTER_BYTES,))
        wanted = {_hash_in(bytes(content)) for (content,) in rows}
        for copy in self._folder.glob("*") if self._folder else ():
            if copy.name not in wanted:
                copy.unlink()

    def _require(self, is_sound: bool, path: Path) -> None:
        if not is_sound:
            raise DamagedError(
                f"{shown(path)} is missing, and the ledger's copy of it was altered or deleted: "
                "restore it with `git checkout` or `dvc pull`"
            )


def _hash_in(content: bytes) -> str | None:
    """None for a row that holds its file."""
    name = content[len(_POINTER) : _POINTER_BYTES]
    return name.decode() if content.startswith(_POINTER) and name.isalnum() else None


def _hash(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        return file_sha256(path)
    return None


def _share(source: Path, target: Path, is_there: bool = False) -> None:
    """A link is made read-only, since whatever writes into one name would spoil both."""
    try:
        with replacing(target) as scratch:
            os.link(source, scratch)
            scratch.chmod(scratch.stat().st_mode & 0o444)
    except OSError:
        if not is_there:
            with replacing(target) as scratch:
                shutil.copyfile(source, scratch)
    # The row that names it is about to be committed, and must not outlive it in a power cut.
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
