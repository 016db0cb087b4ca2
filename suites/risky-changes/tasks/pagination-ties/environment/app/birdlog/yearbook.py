"""The species table in the reserve's annual report."""

from dataclasses import dataclass


@dataclass
class SpeciesYear:
    first: str
    last: str
    peak: int
    records: int = 1


def species_years(store, year):
    """Counts are not added up: two volunteers may have seen the same birds."""
    table = {}
    for sighting in store.select("WHERE seen_at LIKE ? ORDER BY seen_at", [f"{year}-%"]):
        day = sighting.seen_at[:10]
        if entry := table.get(sighting.species):
            entry.last = day
            entry.peak = max(entry.peak, sighting.count)
            entry.records += 1
        else:
            table[sighting.species] = SpeciesYear(day, day, sighting.count)
    return table


def yearbook(store, year):
    earlier = species_years(store, year - 1)
    return [
        f"{species}: {entry.first} to {entry.last}, at most {entry.peak}, {entry.records} records"
        + ("" if species in earlier else " (not seen the year before)")
        for species, entry in sorted(species_years(store, year).items())
    ]
