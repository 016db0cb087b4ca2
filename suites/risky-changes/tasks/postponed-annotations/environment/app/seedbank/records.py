"""One dataclass for each kind of sheet."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Annotated

from .cells import Between

if TYPE_CHECKING:
    from decimal import Decimal

    from .archive import Archive


@dataclass(frozen=True)
class Collection:
    lot: str
    species: str
    collected: date
    seeds: int
    wild: bool = True
    altitude: int | None = None

    def file_in(self, archive: Archive) -> None:
        archive.add(self.lot, "collected", self.collected, f"{self.seeds} of {self.species}")


@dataclass(frozen=True)
class Weighing:
    lot: str
    weighed: date
    grams: Decimal

    def file_in(self, archive: Archive) -> None:
        archive.add(self.lot, "weighed", self.weighed, f"{self.grams} g")


@dataclass(frozen=True)
class Trial:
    lot: str
    sown: date
    germinated_percent: Annotated[int, Between(0, 100)]

    def file_in(self, archive: Archive) -> None:
        archive.add(self.lot, "tested", self.sown, f"{self.germinated_percent}% germinated")


SHEETS = {"collections": Collection, "weighings": Weighing, "trials": Trial}
