"""The files that a key of suite.yaml names: by path, by pattern, or on the hub."""

import os
from collections.abc import Callable, Iterator, Sequence
from glob import glob
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.wording import listed
from benchlock.store.source import Source
from benchlock.suites.cases.links import Links, is_link, name_in
from benchlock.suites.cases.rows import Row, format_of, sheet_apart
from benchlock.suites.loading import PINS_FILE, SUITE_FILE

HUB = "hf://"
LOCK_FILE, COPIES = "hub.lock", "hub"


class CaseFiles:
    """Finds a suite's files, and remembers where they came from."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.read: set[Path] = set()
        self.sources: dict[str, Source] = {}
        self.links = Links(folder)

    def named(self, names: Sequence[str]) -> list[Path]:
        """In the order of the list, and within a pattern by name."""
        found: dict[Path, Path] = {}
        for path in (path for name in names for path in self._matching(name)):
            if path.resolve() in found:
                raise BenchlockError(f"{shown(path)} is named twice in {listed(names)}; keep one")
            found[path.resolve()] = path
        paths = list(found.values())
        if len({format_of(path) == ".parquet" for path in paths}) > 1:
            raise BenchlockError(
                f"{listed(names)}: some files are parquet and some not; keep one kind"
            )
        self.read.update(sheet_apart(path)[0] for path in paths)
        return paths

    def linked(self, link: str, folder: Path, place: str) -> list[Path]:
        """The files of cases that a file in `folder` names."""
        try:
            if not (paths := local_files(folder, name_in(link))):
                raise BenchlockError("no file matches it")
            for path in paths:
                self.links.allowed(sheet_apart(path)[0])
        except BenchlockError as error:
            raise BenchlockError(f"{place}: {link:.100}: {error}") from None
        return paths

    def is_fetched(self, path: Path) -> bool:
        """Whether it is a copy of the hub's, even if the suite names it by its path here."""
        return (self.folder / LOCK_FILE).exists() and path.is_relative_to(self.folder / COPIES)

    def all_sources(self, by_generator: bool) -> dict[str, Source]:
        """A gated set stays so if its copies are read by path. A generator may read them unseen."""
        is_gated = any(each.gated for each in self.sources.values())
        if is_gated or not (self.folder / LOCK_FILE).exists():
            return self.sources
        from benchlock.suites.cases.hub import gated_copies

        return self.sources | gated_copies(self.folder, None if by_generator else self.read)

    def _matching(self, name: str) -> list[Path]:
        if name.startswith(HUB):
            from benchlock.suites.cases.hub import hub_files

            paths, self.sources[name] = hub_files(name, self.folder)
            self.read.add(self.folder / LOCK_FILE)
            return paths
        if is_link(name):
            return self.linked(name, self.folder, shown(self.folder))
        if not (paths := local_files(self.folder, name)):
            raise BenchlockError(f"no file in {shown(self.folder)} matches {name}; correct it")
        return paths


def lacks_copies(folder: Path) -> bool:
    """Whether the suite in it has fetched from the hub, and this clone has none of that."""
    return (folder / LOCK_FILE).exists() and not any((folder / COPIES).glob("*/*"))


def local_files(folder: Path, name: str) -> list[Path]:
    """A file's own name is never taken for a pattern, whatever it has in it."""
    name = name_in(name) if is_link(name) else name
    if (folder / name).exists() or not set(name) & set("*?["):
        return [folder / name]
    matches = sorted(glob(name, root_dir=folder, recursive=True))  # noqa: PTH207
    paths = (folder / each for each in matches)
    return [each for each in paths if each.is_file() and each.name not in (SUITE_FILE, PINS_FILE)]


def rows_of_all(paths: Sequence[Path], read: Callable[[Path], Iterator[Row]]) -> Iterator[Row]:
    """One file after another. Files may share a name, so each place tells their folders apart."""
    top = os.path.commonpath([os.path.normpath(path.absolute().parent) for path in paths])
    for path in paths:
        folder = path.parent
        way = f"{os.path.relpath(folder, top)}/".removeprefix("./")
        try:
            for row in read(path):
                # It may come from a further file, which this one names.
                own = row.folder if row.folder.parts else folder
                yield Row(way + row.place, row.values, own, row.written)
        except BenchlockError as error:
            raise BenchlockError(f"{way * str(error).startswith(path.name)}{error}") from None
