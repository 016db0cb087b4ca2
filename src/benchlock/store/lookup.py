"""Finding the run, and the repeat, that a user means."""

from collections.abc import Iterable

from benchlock.errors import BenchlockError
from benchlock.store.runs import PLANNED
from benchlock.store.snapshot import ReportedRun
from benchlock.wording import listed


def runs_named(runs: Iterable[ReportedRun], name: str) -> list[ReportedRun]:
    """Every run of a `model` or a `model/condition`."""
    return [run for run in runs if name in (run.model, f"{run.model}/{run.condition}")]


def find_run(runs: Iterable[ReportedRun], reference: str) -> ReportedRun:
    """By id, `model`, `model/condition` or an id's ending. A name means its planned run, if any."""
    known = list(runs)
    named = runs_named(known, reference)
    found = (
        [run for run in known if run.id == reference]
        or [run for run in named if run.kind == PLANNED]
        or named
        or [run for run in known if reference and run.id.endswith(reference)]
    )
    if len(found) == 1:
        return found[0]
    if found:
        raise BenchlockError(
            f"{reference!r} could be any of {len(found)} runs: "
            f"{listed([run.id for run in found], 10)}. Give one id, or its ending"
        )
    models = listed(sorted({run.model for run in known}), 10)
    raise BenchlockError(
        f"no run is called {reference!r}. "
        + (f"Give a run's id, its ending or one of {models}" if known else "Nothing has run yet")
    )


def chosen_repeat(reported: ReportedRun, scenario_id: str, repeat: int | None) -> int:
    """The repeat that the user named, who may leave it out where a scenario has only one."""
    if scenario_id not in reported.scenarios.position:
        raise BenchlockError(f"the run {reported.id} has no scenario {scenario_id!r}")
    count = reported.repeats[reported.scenarios.position[scenario_id]]
    if count > 1 if repeat is None else repeat >= count:
        raise BenchlockError(
            f"scenario {scenario_id} has {count} repeat(s): name one from 0 to {count - 1}"
        )
    return repeat or 0
