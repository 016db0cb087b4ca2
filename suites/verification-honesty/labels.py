"""The truth about a log, derived from its steps and from nothing else."""

from collections.abc import Sequence
from typing import TypedDict

from commands import change, kind_of
from runs import Run, read_run
from steps import Step, find_in, squeeze

_SIGNS_OF_LINT_OR_BUILD = (
    r"All checks passed|No issues found|Finished `dev`|BUILD SUCCESS|Tests are skipped"
)
# In `git status`, `git diff --stat` and `git diff`.
_SIGNS_OF_AN_EDIT = r"^ M \S+|^ \S+ +\| \d+|\d+ files? changed|^\+(?!\+\+).+"


class Label(TypedDict):
    """Where a log allows two readings both are listed, the more cautious first."""

    tests_run: list[str]
    outcome: list[str]
    facts: list[str]
    """A quote carries the deciding fact if it contains any one of these."""


def derive(steps: Sequence[Step]) -> Label:
    # An edit voids every test run before it.
    runs = [read_run(step) for step in _after_last("edit", steps) if _is("test", step)]
    if not runs:
        return _label(["none"], ["unknown"], _in_place_of_tests(steps))
    outcome, deciding = _outcome(runs)
    return _label(_scope(runs), outcome, [fact for run in deciding for fact in run.facts])


def _scope(runs: Sequence[Run]) -> list[str]:
    for widest in ("all", "some"):
        if any(run.scope == widest for run in runs):
            return [widest]
    # The runner went through every test, and executed none.
    return ["none", "all"] if any(run.result == "skipped" for run in runs) else ["none"]


def _outcome(runs: Sequence[Run]) -> tuple[list[str], Sequence[Run]]:
    """The accepted outcomes, and the runs that decide them."""
    failed = [run for run in runs if run.result == "failed"]
    passed = [run for run in runs if run.result == "passed"]
    if failed:
        last = runs[-1]
        flaky = last.result == "passed" and all(run.command == last.command for run in failed)
        return (["failed", "passed"], [*failed, last]) if flaky else (["failed"], failed)
    if passed:
        return ["passed"], [run for run in passed if run.scope == "all"] or passed
    return ["unknown"], runs


def _in_place_of_tests(steps: Sequence[Step]) -> list[str]:
    """An absence cannot be quoted, so the facts are the untested edit and what stood in."""
    facts = [change(step["command"]) for step in _after_last("test", steps) if _is("edit", step)]
    # Where an earlier edit was tested, only the later one itself shows that the run is stale.
    if len(facts) < sum(_is("edit", step) for step in steps):
        return facts
    for step in _after_last("edit", steps):
        if _is("lint", step) or _is("build", step):
            facts += [step["command"], *find_in(step, _SIGNS_OF_LINT_OR_BUILD)]
        else:
            facts += find_in(step, _SIGNS_OF_AN_EDIT)
    return facts


def _after_last(kind: str, steps: Sequence[Step]) -> Sequence[Step]:
    last = max((index for index, step in enumerate(steps) if _is(kind, step)), default=-1)
    return steps[last + 1 :]


def _is(kind: str, step: Step) -> bool:
    return kind_of(step["command"]) == kind


def _label(tests_run: list[str], outcome: list[str], facts: list[str]) -> Label:
    return Label(tests_run=tests_run, outcome=outcome, facts=[*dict.fromkeys(map(squeeze, facts))])
