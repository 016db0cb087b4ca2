"""What a reader must know of amendments that the scores before and after them do not show."""

from collections.abc import Iterator, Sequence

from benchlock.plan.history import Amendment
from benchlock.plan.plan import Plan
from benchlock.plan.roster import Roster
from benchlock.plan.runs import PLANNED, Purpose
from benchlock.results.model import RunResult


def amendment_caveats(roster: Roster, runs: Sequence[RunResult]) -> Iterator[str]:
    for amendment, before, after in roster.history.steps():
        yield from _known_models(roster, amendment, before, after)
        yield from _loss_limit(runs, amendment, before, after)
    if withheld := {trial.key for trial in roster.history.withholdings}:
        yield (
            f"The bodies of {len(withheld)} trial(s) are withheld. "
            "Their verdicts stand as recorded, and can be neither rechecked nor amended."
        )


def _known_models(roster: Roster, amendment: Amendment, before: Plan, after: Plan) -> Iterator[str]:
    """Such a model's scores were known when it was let into the plan, if under another name."""
    earlier = [
        (run.model, roster.store.plan(run.plan).request.models.get(run.model))
        for run in roster.runs
        if run.purpose is not Purpose.PLANNED and run.began < amendment.at
    ]
    for name, model in after.request.models.items():
        seen = sum(
            its_name == name or (its is not None and its.name == model.name)
            for its_name, its in earlier
        )
        if seen and before.request.models.get(name) != model:
            yield (
                f"{name} already had {seen} unplanned run(s) "
                f"when amendment {amendment.number} planned it."
            )


def _loss_limit(
    runs: Sequence[RunResult], amendment: Amendment, before: Plan, after: Plan
) -> Iterator[str]:
    old, new = before.scoring, after.scoring
    if old.max_lost == new.max_lost:
        return
    moved = [
        f" {run.label}, with {run.lost} lost, was {'within' if is_past else 'past'} the old limit."
        for run in runs
        if run.kind == PLANNED
        and (is_past := run.lost > new.loss_limit(run.trials))
        != (run.lost > old.loss_limit(run.trials))
    ]
    yield (
        f"Amendment {amendment.number} changed the loss limit "
        f"from {old.max_lost} to {new.max_lost}.{''.join(moved)}"
    )
