"""The flats, and how much of each kind of bill is theirs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flat:
    name: str
    area: int
    residents: int
    floor: int = 0


BASES = {
    "equal": lambda flat: 1,
    "area": lambda flat: flat.area,
    "residents": lambda flat: flat.residents,
    "lift": lambda flat: flat.floor * flat.residents,
}


class Building:
    def __init__(self, flats):
        self.flats = list(flats)
        if len({flat.name for flat in self.flats}) != len(self.flats):
            raise ValueError("two flats have the same name")

    def weights(self, basis):
        if basis not in BASES:
            raise ValueError(f"bills cannot be shared by {basis}")
        return {flat.name: BASES[basis](flat) for flat in self.flats}
