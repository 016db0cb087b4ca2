"""Looking into a run: which scenarios went wrong, and what happened in one trial."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from benchlock.errors import BenchlockError
from benchlock.formats.sections import Row, Section, named
from benchlock.formats.trial import parting, whole_trial
from benchlock.pipeline.rebuild import derived
from benchlock.plan.lookup import find_run, runs_named
from benchlock.plan.roster import Entrant
from benchlock.plan.runs import PLANNED
from benchlock.plan.store import Store
from benchlock.results.outcomes import Outcomes, read_outcomes
from benchlock.results.trials import Trial, read_trials
from benchlock.runner.prompting import Prompter
from benchlock.wording import counted, listed


class Inspector:
    def __init__(self, store: Store, reference: str | None) -> None:
        """`reference` narrows it to one model's runs, or to one run."""
        self._store = store
        roster, results = derived(store)
        self._names = {run.run_id: named(run) for run in results.runs}
        self._outcomes = {run.entrant.id: run for run in read_outcomes(roster)}
        self._runs = [each for each in roster.entrants if each.run and not each.is_baseline]
        if reference is not None:
            self._runs = runs_named(self._runs, reference) or [find_run(roster.entrants, reference)]
        if not self._runs:
            raise BenchlockError(f"{store.experiment} has no run yet: `benchlock run` makes one")

    def troubles(self) -> Iterator[Section]:
        for entrant in _foremost(self._runs):
            run = self._outcomes[entrant.id]
            ids = list(entrant.scenarios.position)
            troubled = [ids[row] for row in np.flatnonzero(run.tally.passed < entrant.repeats)]
            found = read_trials(self._store, entrant.id, troubled)
            clean = f"{len(ids) - len(troubled)} of {counted(len(ids), 'scenario')}"
            yield Section(
                f"{self._names[entrant.id]}: {clean} passed every trial",
                [_trouble(name, trials) for name, trials in found.items()],
            )

    def trial(self, scenario_id: str, repeat: int | None, against: int | None) -> Iterator[str]:
        """Left to choose, it takes a run and a repeat that failed."""
        runs = [self._outcomes[each.id] for each in _foremost(self._holding(scenario_id))]
        counts = {run.entrant.id: _count(run, scenario_id) for run in runs}
        entrant = min(runs, key=lambda run: len(set(counts[run.entrant.id])) == 1).entrant
        trials = read_trials(self._store, entrant.id, [scenario_id])[scenario_id]
        other = None if against is None else _numbered(trials, against)
        shown = _telling(trials, other) if repeat is None else _numbered(trials, repeat)
        if shown is other:
            raise BenchlockError("--against needs two different repeats of the scenario")
        yield f"Scenario {scenario_id}, in run {entrant.id} ({entrant.kind})"
        yield "Passed: " + "; ".join(
            f"{self._names[run_id]} {passed}/{of}" for run_id, (passed, of) in counts.items()
        )
        if other:
            yield from parting(shown, other)
        else:
            yield from whole_trial(shown, *_asked(entrant, scenario_id))

    def _holding(self, scenario_id: str) -> list[Entrant]:
        holding = [each for each in self._runs if scenario_id in each.scenarios.position]
        if not holding:
            known = listed(list(self._runs[-1].scenarios.position), 10)
            raise BenchlockError(f"no scenario is called {scenario_id!r}; there are: {known}")
        return holding


def _foremost(runs: Sequence[Entrant]) -> list[Entrant]:
    """The planned ones or, where there is none, those that the last command began."""
    planned = [each for each in runs if each.kind == PLANNED]
    last = runs[-1].run
    return planned or [
        each for each in runs if not (last and each.run) or each.run.batch == last.batch
    ]


def _count(run: Outcomes, scenario_id: str) -> tuple[int, int]:
    row = run.entrant.scenarios.position[scenario_id]
    return int(run.tally.passed[row]), int(run.tally.answered[row])


def _trouble(scenario_id: str, trials: Sequence[Trial]) -> Row:
    results = Counter(trial.result for trial in trials)
    passed, failed = results.pop("passed", 0), results.pop("failed", 0)
    words = ["flaky" if passed else "failed"] * bool(failed)
    words += [f"{count} {result}" for result, count in results.items()]
    checks = (check.name for trial in trials for check in trial.checks if not check.passed)
    return {
        "Scenario": scenario_id,
        "Result": ", ".join(words),
        "Passed": f"{passed}/{passed + failed}" if passed + failed else None,
        "Failed repeats": listed([str(each.repeat) for each in trials if each.passed is False], 10)
        if len(trials) > 1
        else None,
        "Failed checks": listed(list(dict.fromkeys(checks))),
        "Causes": listed(list(dict.fromkeys(each.cause for each in trials if each.cause)), 3, "; "),
    }


def _numbered(trials: Sequence[Trial], repeat: int) -> Trial:
    if repeat >= len(trials):
        raise BenchlockError(
            f"there is no repeat {repeat}: it has {counted(len(trials), 'repeat')}, numbered from 0"
        )
    return trials[repeat]


def _telling(trials: Sequence[Trial], other: Trial | None) -> Trial:
    """The first repeat with another verdict than `other` or, with no other, the first to fail."""
    usual = other.passed if other else True
    return min(trials, key=lambda each: (each is other, each.passed == usual, each.passed is None))


def _asked(entrant: Entrant, scenario_id: str) -> tuple[str | None, str]:
    [scenario] = entrant.scenarios.pick([scenario_id])
    if not entrant.was_prompted:
        return scenario.system, scenario.prompt
    prompter = Prompter(entrant.plan, entrant.model, entrant.condition)
    return prompter.system(scenario), scenario.prompt
