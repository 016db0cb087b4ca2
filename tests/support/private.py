"""Looks for planted text in every file of a folder, and inside parquet, ZIP and SQLite files."""

import io
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq


def files_holding(folder, texts):
    """Git's objects are left out: they hold only what was once a file here."""
    found = []
    for parent, folders, names in os.walk(folder):
        if parent.endswith(".git") and "objects" in folders:
            folders.remove("objects")
        paths = (Path(parent, name) for name in names)
        found += [path for path in paths if path.is_file() and _file_holds(path, tuple(texts))]
    return sorted(str(path.relative_to(folder)) for path in found)


def _file_holds(path, texts):
    data = path.read_bytes()
    cells = _cells(path) if data.startswith(b"SQLite format 3") else []
    return any(_holds(each, texts) for each in (data, *cells) if isinstance(each, bytes))


@lru_cache(maxsize=4096)
def _holds(data, texts):
    """Most files are as they were at the last search."""
    content = _unpacked(data)
    return any(text.encode() in content for text in texts)


@lru_cache(maxsize=1024)
def _unpacked(data):
    parts = [data]
    if data.startswith(b"PAR1"):
        parts.append(repr(pq.read_table(io.BytesIO(data)).to_pydict()).encode())
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts += [_unpacked(archive.read(name)) for name in archive.namelist()]
    return b"\n".join(parts)


def _cells(path):
    """Of a copy, since opening a database folds its log into it."""
    with TemporaryDirectory() as folder:
        for each in path.parent.glob(f"{path.name}*"):
            shutil.copy(each, folder)
        with closing(sqlite3.connect(Path(folder, path.name))) as database:
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            rows = (
                row for (name,) in list(tables) for row in database.execute(f"SELECT * FROM {name}")
            )
            return [cell for row in rows for cell in row]
