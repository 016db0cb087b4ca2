"""The stock report."""

from __future__ import annotations

from collections import Counter

from .records import Collection, Trial

REGROW_BELOW_PERCENT = 60


def seeds_by_species(collections: list[Collection]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for collection in collections:
        totals[collection.species] += collection.seeds
    return dict(totals)


def lots_to_regrow(trials: list[Trial]) -> list[str]:
    """The lots that did badly in their latest trial."""
    latest = {trial.lot: trial for trial in sorted(trials, key=lambda trial: trial.sown)}
    return [lot for lot, trial in latest.items() if trial.germinated_percent < REGROW_BELOW_PERCENT]
