"""Finding the run that a user means."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from benchlock.errors import BenchlockError
from benchlock.plan.runs import PLANNED
from benchlock.wording import listed


class Named(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def condition(self) -> str: ...
    @property
    def kind(self) -> str: ...


R = TypeVar("R", bound=Named)


def find_run(runs: Iterable[R], reference: str) -> R:
    """By id, `model`, `model/condition` or an id's ending. A name means its planned run, if any."""
    known = list(runs)
    named = [run for run in known if reference in (run.model, f"{run.model}/{run.condition}")]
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
