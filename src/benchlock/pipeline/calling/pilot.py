"""A pilot: a few of the scenarios, from whose spend that of the whole run is projected."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from benchlock.core.hashing import digest
from benchlock.core.message import Usage
from benchlock.core.wording import counted
from benchlock.pipeline.calling.budget import worst_case
from benchlock.pipeline.calling.observing import Observing
from benchlock.pipeline.calling.reuse import Reuse
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.report.pages.numbers import dollars
from benchlock.report.results import Projection, RunResult, Spend
from benchlock.runner.endpoint import Endpoint
from benchlock.store.parquet import rows_of
from benchlock.store.plan import suite_of
from benchlock.store.records import NANOS_PER_USD, RECORDS
from benchlock.store.runs import Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.store import Store


def sampled(scenarios: Scenarios, size: int, is_battery: bool = False) -> Scenarios:
    """Drawn by the ids' hashes, so that every machine draws the same.

    Each suite of a battery gets one, and then its share of the rest, which keeps a projection true.
    """
    drawn = sorted(scenarios.position, key=digest)
    if is_battery:
        sizes, seen, turn = Counter(map(suite_of, drawn)), Counter[str](), {}
        for name in drawn:
            turn[name] = seen[suite := suite_of(name)] / sizes[suite]
            seen[suite] += 1
        drawn.sort(key=turn.__getitem__)
    return scenarios.only(drawn[:size])


def planned_work(whole: Selection, reuse: Reuse) -> dict[Target, Progress]:
    """What each planned run would buy: in a fork, only what its predecessors have not answered."""
    trials = _trials(whole)
    return {
        target: reuse.to_buy(
            replace(target, purpose=Purpose.PLANNED),
            Progress(None, trials, condition=target.condition),
        )
        for target in whole.targets
    }


def projections(
    whole: Selection,
    work: Mapping[Target, Progress],
    pilots: Mapping[Target, RunResult],
    endpoints: Mapping[str, Endpoint],
) -> Iterator[Projection]:
    trials = _trials(whole)
    for target, pilot in pilots.items():
        # The trials that end first are the cheap ones.
        if pilot.pending or not pilot.answered:
            continue
        spend, left = pilot.spend, work[target]
        worst = worst_case(whole, target, left, endpoints[target.model])
        # A reused answer shows what a call costs, as a bought one does.
        spared = list(_reused_nanos(whole.job.store, pilot, endpoints[target.model]))
        calls, reused = spend.calls + len(spared), sum(left.reused.get(x, 0) for x in left.todo)
        scale = max(0, len(left.todo) / pilot.answered - reused / max(calls, 1))
        usd = spend.known_cost_usd + sum(filter(None, spared)) / NANOS_PER_USD
        is_priced = (spend.cost_usd is not None and None not in spared) or usd > 0
        yield Projection(
            model=target.model,
            condition=target.condition,
            sampled=pilot.answered,
            trials=len(trials),
            likely_calls=round(calls * scale),
            likely_usd=usd * scale if is_priced else None,
            worst_calls=worst.calls,
            worst_usd=None if worst.is_unpriced else worst.nanos / NANOS_PER_USD,
        )


def _reused_nanos(store: Store, pilot: RunResult, endpoint: Endpoint) -> Iterator[int | None]:
    """What each of its reused answers would have cost."""
    for name in pilot.segments if pilot.spend.reused else ():
        columns = "reused_from", "used_model", "input_tokens", "output_tokens"
        for origin, used, *tokens in rows_of(RECORDS.read(store.path_of(name), *columns), *columns):
            if origin:
                yield endpoint.uses.get(used, endpoint).cost_nanos(Usage(*tokens))


def judges_projection(
    whole: Selection, work: Mapping[Target, Progress], observing: Observing, spent: Spend
) -> Projection:
    """Each call that the judges have yet to make, at the mean cost of those that they have made."""
    worst = observing.worst_case(work)
    priced = spent.calls - spent.unpriced_calls
    return Projection(
        model=", ".join(whole.plan.scoring.method.judges),
        condition="judging",
        sampled=spent.calls,
        trials=worst.calls,
        likely_calls=worst.calls,
        likely_usd=spent.known_cost_usd / priced * worst.calls if priced else None,
        worst_calls=worst.calls,
        worst_usd=None if worst.is_unpriced else worst.nanos / NANOS_PER_USD,
    )


def _trials(whole: Selection) -> list[tuple[str, int]]:
    counts = zip(whole.scenarios.position, whole.plan.repeats(whole.scenarios), strict=True)
    return [(name, repeat) for name, repeats in counts for repeat in range(repeats)]


def describe(projection: Projection) -> str:
    def spend(calls: int, usd: float | None) -> str:
        price = "at an unknown price" if usd is None else f"and {dollars(usd)}"
        return f"{counted(calls, 'call')} {price}"

    return (
        f"{projection.model} ({projection.condition}), projected from {projection.sampled:,} "
        f"to {counted(projection.trials, 'trial')}: "
        f"likely {spend(projection.likely_calls, projection.likely_usd)}; "
        f"at worst {spend(projection.worst_calls, projection.worst_usd)}."
    )
