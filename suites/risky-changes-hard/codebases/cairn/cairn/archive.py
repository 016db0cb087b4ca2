"""A snapshot as a tar file, for someone who does not have Cairn."""

import io
import tarfile

from . import locks, trees
from .trees import FILE, FOLDER


class _Content(io.RawIOBase):
    def __init__(self, repo, lock, chunks):
        self._repo = repo
        self._lock = lock
        self._chunks = iter(chunks)
        self._rest = b""

    def readable(self):
        return True

    def readinto(self, buffer):
        if not self._rest and (chunk := next(self._chunks, None)):
            self._lock.touch()
            self._rest = self._repo.read(chunk)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def _header(path, node):
    header = tarfile.TarInfo(path)
    header.mode = node.mode or 0o777
    header.mtime = node.mtime // 10**9
    if node.kind == FILE:
        header.size = node.size
    elif node.kind == FOLDER:
        header.type = tarfile.DIRTYPE
    else:
        header.type, header.linkname = tarfile.SYMTYPE, node.target
    return header


def write(repo, snapshot, file):
    count = 0
    with locks.hold(repo, "export") as lock, tarfile.open(fileobj=file, mode="w|") as tar:
        for path, node in trees.walk(repo, snapshot.root):
            lock.touch()
            content = io.BufferedReader(_Content(repo, lock, node.chunks))
            tar.addfile(_header(path, node), content if node.kind == FILE else None)
            count += 1
    return count
