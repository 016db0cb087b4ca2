"""A rehearsal: reads a few files back and compares them with the originals.

`check` shows that the repository holds what it was given. This shows that it was given the truth.
"""

import random
from dataclasses import dataclass, field
from pathlib import Path

from . import locks, trees
from .errors import Damaged, Missing
from .trees import FILE


@dataclass
class Result:
    same: list = field(default_factory=list)
    different: list = field(default_factory=list)
    edited_since: list = field(default_factory=list)


def _is_unedited(original, node):
    try:
        status = original.lstat()
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (node.size, node.mtime)


def _is_same(repo, lock, original, node):
    with original.open("rb") as file:
        for chunk in node.chunks:
            lock.touch()
            try:
                data = repo.read(chunk)
            except (Damaged, Missing):
                return False
            if file.read(len(data)) != data:
                return False
        return not file.read(1)


def run(repo, snapshot, count=20, seed=None):
    result = Result()
    with locks.hold(repo, "drill") as lock:
        files = [row for row in trees.walk(repo, snapshot.root) if row[1].kind == FILE]
        for path, node in random.Random(seed).sample(files, min(count, len(files))):
            original = Path(snapshot.source) / path
            if not _is_unedited(original, node):
                result.edited_since.append(path)
            elif _is_same(repo, lock, original, node):
                result.same.append(path)
            else:
                result.different.append(path)
    return result
