"""Looks at the folder that is to be backed up."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from . import patterns
from .trees import FILE, FOLDER, LINK


@dataclass(frozen=True)
class Entry:
    path: str
    full: Path
    kind: str
    status: os.stat_result

    @property
    def name(self):
        return self.full.name


def _kind(status):
    if stat.S_ISLNK(status.st_mode):
        return LINK
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    return FILE if stat.S_ISREG(status.st_mode) else None


class Scanner:
    def __init__(self, source, excludes):
        self.source = Path(source)
        self.excludes = excludes
        self.warnings = []

    def warn(self, path, problem):
        self.warnings.append(f"{path}: {problem}")

    def children(self, folder=""):
        try:
            names = sorted(os.listdir(self.source / folder))
        except OSError as error:
            if not folder:
                raise
            self.warn(folder, error.strerror)
            return
        for name in names:
            path = f"{folder}/{name}" if folder else name
            if patterns.matches(self.excludes, path):
                continue
            try:
                status = (self.source / path).lstat()
            except OSError as error:
                self.warn(path, error.strerror)
                continue
            if kind := _kind(status):
                yield Entry(path, self.source / path, kind, status)
            else:
                self.warn(path, "not a file, a folder or a link")

    def everything(self, folder=""):
        for entry in self.children(folder):
            yield entry
            if entry.kind == FOLDER:
                yield from self.everything(entry.path)
