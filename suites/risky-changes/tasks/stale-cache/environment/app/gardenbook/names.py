"""The botanical name service."""

from dataclasses import dataclass

CENTS_PER_LOOKUP = 4


@dataclass(frozen=True)
class Taxon:
    family: str
    common_name: str


class NameService:
    def __init__(self, checklist):
        self._checklist = checklist
        self.lookups = 0

    def look_up(self, species):
        """The species' taxon, or None if the checklist does not have it."""
        self.lookups += 1
        entry = self._checklist.get(species)
        return Taxon(*entry) if entry else None

    @property
    def cents_owed(self):
        return self.lookups * CENTS_PER_LOOKUP
