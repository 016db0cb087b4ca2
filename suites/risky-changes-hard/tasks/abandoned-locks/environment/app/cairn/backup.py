"""Makes a snapshot of a folder."""

import os
import stat
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import chunker, encoding, locks, packs, pending, snapshots, trees
from .filecache import FileCache
from .scanner import Scanner
from .trees import FILE, FOLDER, Node


@dataclass
class Summary:
    files: int = 0
    files_read: int = 0
    size: int = 0
    stored: int = 0
    warnings: list = field(default_factory=list)


class _Backup:
    def __init__(self, repo, job, lock):
        self.repo = repo
        self.lock = lock
        self.source = Path(job.source).resolve()
        self.scanner = Scanner(self.source, job.excludes)
        self.cache = FileCache(job.cache, repo, self.source)
        self.progress = pending.Progress(repo, self.source)
        self.writer = packs.Writer(repo, self.progress.add)
        self.summary = Summary(warnings=self.scanner.warnings)

    def listing(self, folder=""):
        nodes = []
        for entry in self.scanner.children(folder):
            self.lock.touch()
            if node := self._node(entry):
                nodes.append(node)
        return trees.encode(nodes)

    def _node(self, entry):
        mode = stat.S_IMODE(entry.status.st_mode)
        if entry.kind == FOLDER:
            return Node(entry.name, FOLDER, mode, listing=self.writer.add(self.listing(entry.path)))
        if entry.kind != FILE:
            return Node(entry.name, entry.kind, target=os.readlink(entry.full))
        chunks = self.cache.chunks(entry)
        if chunks is None:
            chunks = self._read(entry)
        if chunks is None:
            return None
        self.cache.remember(entry, chunks)
        self.summary.files += 1
        self.summary.size += entry.status.st_size
        return Node(entry.name, FILE, mode, entry.status.st_mtime_ns, entry.status.st_size, chunks)

    def _read(self, entry):
        try:
            file = entry.full.open("rb")
        except OSError as error:
            self.scanner.warn(entry.path, error.strerror)
            return None
        self.summary.files_read += 1
        chunks = []
        with file:
            for data in chunker.chunks(file, self.repo.chunk_size):
                chunks.append(self.writer.add(data))
        return tuple(chunks)

    def head(self, listing):
        """A small pack of its own, so that browsing a snapshot begins with one short read."""
        self.writer.flush()
        self.summary.stored = self.writer.stored
        blobs = self.writer.put(listing), self.writer.put(encoding.dump(asdict(self.summary)))
        self.writer.flush()
        return blobs


def run(repo, job):
    with locks.hold(repo, "backup") as lock:
        started = repo.clock()
        work = _Backup(repo, job, lock)
        root, summary = work.head(work.listing())
        snapshot = snapshots.Snapshot(
            id=snapshots.new_id(),
            host=repo.host,
            source=str(work.source),
            time=started,
            root=root,
            summary=summary,
            excludes=job.excludes,
        )
        snapshots.save(repo, snapshot)
        work.progress.finish()
        work.cache.save()
    return snapshot, work.summary
