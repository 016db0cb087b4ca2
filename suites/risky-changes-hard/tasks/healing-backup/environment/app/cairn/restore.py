"""Puts a snapshot's files back on disk."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from . import locks, patterns, trees
from .errors import Damaged, Missing
from .trees import FILE, FOLDER

PARTIAL = ".cairn-part"


@dataclass
class Outcome:
    restored: int = 0
    removed: list = field(default_factory=list)
    failed: list = field(default_factory=list)


def _is_folder(path):
    return path.is_dir() and not path.is_symlink()


class _Restore:
    def __init__(self, repo, snapshot, lock, only, exact):
        self.repo = repo
        self.snapshot = snapshot
        self.lock = lock
        self.only = only
        self.exact = exact
        self.outcome = Outcome()

    def folder(self, listing, place, prefix=""):
        nodes = trees.read(self.repo, listing)
        if not self.only:
            place.mkdir(parents=True, exist_ok=True)
        for node in nodes:
            self.lock.touch()
            try:
                self._node(node, place / node.name, prefix + node.name)
            except (Damaged, Missing) as error:
                self.outcome.failed.append((prefix + node.name, str(error)))
        if self.exact:
            self._tidy(place, prefix, {node.name for node in nodes})

    def _node(self, node, place, path):
        if node.kind == FOLDER:
            if os.path.lexists(place) and not _is_folder(place):
                place.unlink()
            self.folder(node.listing, place, f"{path}/")
            if place.exists():
                place.chmod(node.mode)
        elif not self.only or patterns.matches(self.only, path):
            place.parent.mkdir(parents=True, exist_ok=True)
            self._replace(node, place)
            self.outcome.restored += 1

    def _replace(self, node, place):
        """What is there stays until all of its replacement has been read."""
        draft = place.with_name(place.name + PARTIAL)
        draft.unlink(missing_ok=True)
        try:
            if node.kind == FILE:
                self._fill(node, draft)
            else:
                draft.symlink_to(node.target)
            if _is_folder(place):
                shutil.rmtree(place)
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)

    def _fill(self, node, draft):
        with draft.open("wb") as file:
            for chunk in node.chunks:
                self.lock.touch()
                file.write(self.repo.read(chunk))
        draft.chmod(node.mode)
        os.utime(draft, ns=(node.mtime, node.mtime))

    def _tidy(self, place, prefix, known):
        for extra in sorted(place.iterdir()):
            path = prefix + extra.name
            # A snapshot says nothing about the files that it never looked at.
            if extra.name in known or patterns.matches(self.snapshot.excludes, path):
                continue
            if _is_folder(extra):
                self._tidy(extra, f"{path}/", set())
                if any(extra.iterdir()):
                    continue
                extra.rmdir()
            else:
                extra.unlink()
            self.outcome.removed.append(path)


def run(repo, snapshot, target, only=(), exact=False):
    """`only` takes the same words as `find`. `exact` also removes what has been added since."""
    if only and exact:
        raise ValueError("an exact restore takes the whole snapshot")
    with locks.hold(repo, "restore") as lock:
        work = _Restore(repo, snapshot, lock, only, exact)
        work.folder(snapshot.root, Path(target))
    return work.outcome
