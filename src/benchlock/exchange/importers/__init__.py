"""What `benchlock import` can read. An importer is a file here, and a line in `IMPORTERS`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from benchlock.exchange.importers import harbor, inspect_ai, lm_eval, table
from benchlock.exchange.imports import Options, Source


class Importer(Protocol):
    def recognises(self, path: Path) -> bool: ...

    def sources(self, paths: Sequence[Path], options: Options) -> Sequence[Source]:
        """One for each run that these files hold."""


IMPORTERS: Sequence[Importer] = (harbor, inspect_ai, lm_eval, table)


def importer_of(path: Path) -> Importer | None:
    return next((each for each in IMPORTERS if each.recognises(path)), None)
