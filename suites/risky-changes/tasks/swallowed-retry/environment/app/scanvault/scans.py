"""Finds the scans on the archive's disk."""

from collections.abc import Mapping
from pathlib import Path

SUFFIXES = {".tif", ".tiff", ".jp2", ".pdf"}
WITHDRAWN = "withdrawn.txt"


def withdrawn_names(root):
    """The names in the archivists' list, in which # starts a remark."""
    listing = root / WITHDRAWN
    if not listing.exists():
        return set()
    lines = listing.read_text(encoding="utf-8").splitlines()
    return {line.partition("#")[0].strip() for line in lines} - {""}


class ScanFolder(Mapping):
    """Maps each current scan's name to its content, which is read on demand."""

    def __init__(self, root):
        self.root = Path(root)
        # An unmounted disk must not look as if everything had been withdrawn.
        if not self.root.is_dir():
            raise FileNotFoundError(f"{self.root} is not a folder")
        found = (path for path in self.root.rglob("*") if path.suffix.lower() in SUFFIXES)
        names = {path.relative_to(self.root).as_posix() for path in found}
        self._names = names - withdrawn_names(self.root)

    def __getitem__(self, name):
        if name not in self._names:
            raise KeyError(name)
        return (self.root / name).read_bytes()

    def __iter__(self):
        return iter(sorted(self._names))

    def __len__(self):
        return len(self._names)
