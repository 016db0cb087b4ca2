"""What differs between two snapshots, or between a snapshot and the disk."""

import os
from dataclasses import dataclass, field

from . import trees
from .scanner import Scanner
from .trees import FILE, FOLDER, LINK


@dataclass
class Changes:
    added: list = field(default_factory=list)
    changed: list = field(default_factory=list)
    removed: list = field(default_factory=list)

    def lines(self):
        marked = (("+", self.added), ("~", self.changed), ("-", self.removed))
        rows = sorted((path, mark) for mark, paths in marked for path in paths)
        return [f"{mark} {path}" for path, mark in rows]


def _changes(old, new):
    return Changes(
        added=sorted(new.keys() - old.keys()),
        changed=sorted(path for path in old.keys() & new.keys() if old[path] != new[path]),
        removed=sorted(old.keys() - new.keys()),
    )


def _leaves(repo, snapshot):
    return {path: node for path, node in trees.walk(repo, snapshot.root) if node.kind != FOLDER}


def between(repo, old, new):
    """By content and permissions. A file that was only touched has not changed."""
    before, after = (
        {path: (node.chunks, node.mode, node.target) for path, node in _leaves(repo, each).items()}
        for each in (old, new)
    )
    return _changes(before, after)


def with_disk(repo, snapshot, job):
    """What the next backup would find. By size and time, so that no file is read."""
    stored = {
        path: (node.size, node.mtime) if node.kind == FILE else node.target
        for path, node in _leaves(repo, snapshot).items()
    }
    present = {}
    for entry in Scanner(job.source, job.excludes).everything():
        if entry.kind == FILE:
            present[entry.path] = (entry.status.st_size, entry.status.st_mtime_ns)
        elif entry.kind == LINK:
            present[entry.path] = os.readlink(entry.full)
    return _changes(stored, present)
