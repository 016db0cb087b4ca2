"""What lm-eval makes of a whole run, such as its BLEU. That is recorded once, as a run's note."""

from collections.abc import Iterable
from typing import NamedTuple

from benchlock.core.hashing import digest, short
from benchlock.core.versions import LM_EVAL
from benchlock.store.plan import Component, Method
from benchlock.store.runs import Purpose, Run

FIGURES = "figures"
"""The name of the observer runs that hold figures, and of the note that they are in."""


class Figure(NamedTuple):
    task: str | None
    """A task's name or a subgroup's. None for the suite as a whole."""
    metric: str
    value: float


def lm_eval_scorers(method: Method) -> dict[str | None, Component]:
    """The scorers that are lm-eval's, by suite name. Outside a battery the key is None."""
    methods: dict[str | None, Method] = {name: each.method for name, each in method.suites.items()}
    scorers = {name: each.scorer for name, each in (methods or {None: method}).items()}
    return {name: each for name, each in scorers.items() if each.name == LM_EVAL}


def figures_key(run_id: str, answered: int, scorer: Component) -> str:
    """Runs only grow, so the number of answers tells which of them the figures cover."""
    return short(digest([run_id, answered, scorer.options["recipe"]]))


def recorded_figures(runs: Iterable[Run]) -> dict[str, list[Figure]]:
    """For each `figures_key`, the figures first recorded. `runs` come oldest first."""
    found: dict[str, list[Figure]] = {}
    for run in runs:
        if (run.purpose, run.condition) == (Purpose.OBSERVER, FIGURES):
            for key, rows in run.notes[FIGURES].items():
                found.setdefault(key, [Figure(*each) for each in rows])
    return found
