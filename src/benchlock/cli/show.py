"""Show one trial or, with no scenario, list the failed and flaky ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from typer import Argument, Option

from benchlock.cli.arguments import RUN_HELP, job_of
from benchlock.config.schema import Config
from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import printable
from benchlock.core.scenario import Scenario
from benchlock.core.wording import counted, listed
from benchlock.pipeline.rebuild import derived
from benchlock.report.changes import changes_since, renumbered
from benchlock.report.explanations import Explainer
from benchlock.report.judgements import judgements_on
from benchlock.report.outcomes import read_outcomes
from benchlock.report.pages.gate import changes_section
from benchlock.report.pages.sections import Row, Section
from benchlock.report.pages.terminal import print_sections
from benchlock.report.pages.trial import (
    by_judges,
    calls_so_far,
    earned,
    first_difference,
    rewording,
    whole_trial,
)
from benchlock.report.scoring import scoring_of
from benchlock.report.trials import Trial, read_trials
from benchlock.report.unfinished import recorded_calls
from benchlock.scorers.imported import OPENING
from benchlock.solvers import solver_for
from benchlock.store.records import ANSWERED
from benchlock.store.runs import PLANNED
from benchlock.store.snapshot import ReportedRun, find_run, runs_named
from benchlock.store.store import Store
from benchlock.suites.loading import ASSEMBLER

_SHORTEST_ENDING = 4


def show(
    arguments: list[str] | None = Argument(
        None,
        metavar="[SCENARIO] [OVERRIDE]...",
        help="A scenario's id, then Hydra overrides or the path of a suite.",
    ),
    run: str | None = Option(None, "--run", "--model", metavar="RUN", help=RUN_HELP),
    repeat: int | None = Option(
        None, min=0, metavar="N", help="From 0. By default, the first that failed."
    ),
    against: str | None = Option(
        None, metavar="N|RUN", help="Show where it parts from this repeat, or from this run."
    ),
) -> None:
    scenario, overrides = _scenario_among(arguments or [])
    inspector = Inspector(job_of(overrides).store, run)
    other = None if against is None else inspector.repeat_or_run(against)
    if scenario is None:
        if repeat is not None or isinstance(other, int):
            raise BenchlockError(
                "--repeat and --against N need a scenario; `benchlock show` lists them"
            )
        print_sections(inspector.changes(other) if other else inspector.troubles())
    elif isinstance(other, ReportedRun):
        print(printable("\n".join(inspector.across(scenario, repeat, other))))
    else:
        print(printable("\n".join(inspector.trial(scenario, repeat, other))))


def _scenario_among(arguments: list[str]) -> tuple[str | None, list[str]]:
    """An id may look like a folder's name, or hold an equals sign."""
    keys = {"experiment", *Config.model_fields}

    def is_override(word: str) -> bool:
        key, equals, _ = word.partition("=")
        return key.lstrip("+~").partition(".")[0] in keys and (bool(equals) or key[0] == "~")

    def is_suite(word: str) -> bool:
        marks = ("suite.yaml", "cli-bench.y*ml", ASSEMBLER, "**/task.toml")
        return word.endswith((".yaml", ".yml")) or any(any(Path(word).glob(each)) for each in marks)

    words = sorted((each for each in arguments if not is_override(each)), key=is_suite)
    if not words or (len(words) == 1 and is_suite(words[0])):
        return None, arguments
    rest = list(arguments)
    rest.remove(words[0])
    return words[0], rest


class Inspector:
    def __init__(self, store: Store, reference: str | None) -> None:
        """`reference` narrows it to one model's runs, or to one run."""
        self._store = store
        snapshot, results = derived(store)
        self._snapshot, self._explainer = snapshot, Explainer(snapshot, results)
        self._names = {run.run_id: run.label for run in results.runs}
        self._outcomes = {run.reported.id: run for run in read_outcomes(snapshot)}
        self._runs = [each for each in snapshot.reported_runs if each.run and not each.is_baseline]
        if reference is None:
            # A reference model stands at one half everywhere, which is no failure.
            self._runs = [each for each in self._runs if not each.is_reference] or self._runs
        else:
            self._runs = runs_named(self._runs, reference) or [
                find_run(snapshot.reported_runs, reference)
            ]
        if not self._runs:
            raise BenchlockError(f"{store.experiment} has no run yet: `benchlock run` makes one")

    def repeat_or_run(self, word: str) -> int | ReportedRun:
        """The ending of a run's id may be all digits too."""
        runs = [each.reported for each in self._outcomes.values()]
        is_ending = len(word) >= _SHORTEST_ENDING and any(each.id.endswith(word) for each in runs)
        return int(word) if word.isdecimal() and not is_ending else find_run(runs, word)

    def changes(self, earlier: ReportedRun) -> Iterator[Section]:
        # A filtered run would seem to have removed every other scenario.
        whole = [each for each in self._runs if not (each.run and each.run.subset)]
        for reported in _counterparts(earlier, whole or self._runs):
            later = self._outcomes[reported.id]
            found = changes_since(renumbered(self._outcomes[earlier.id], later), later)
            yield changes_section(self._names[reported.id], found)

    def troubles(self) -> Iterator[Section]:
        for reported in _main_runs(self._runs):
            run = self._outcomes[reported.id]
            ids = list(reported.scenarios.position)
            troubled = [ids[row] for row in np.flatnonzero(run.tally.passed < reported.repeats)]
            found = read_trials(self._store, reported.id, troubled)
            clean = f"{len(ids) - len(troubled)} of {counted(len(ids), 'scenario')}"
            yield Section(
                f"{self._names[reported.id]}: {clean} passed every trial",
                [_trouble(name, trials) for name, trials in found.items()],
            )

    def trial(self, scenario_id: str, repeat: int | None, against: int | None) -> Iterator[str]:
        """Left to choose, it takes a run and a repeat that failed."""
        runs = _main_runs(self._holding(scenario_id))
        reported = self._failing(runs, scenario_id)
        trials = read_trials(self._store, reported.id, [scenario_id])[scenario_id]
        other = None if against is None else _numbered(trials, against)
        shown = _contrasting(trials, other) if repeat is None else _numbered(trials, repeat)
        if shown is other:
            raise BenchlockError("--against needs two different repeats of the scenario")
        yield from self._heading(scenario_id, reported, runs)
        if other:
            yield from first_difference(shown, other)
        else:
            explanation = self._explainer.of(reported, scenario_id, trials)[shown.repeat]
            scoring = scoring_of(reported.scoring_plan.scoring.method.of(scenario_id))
            yield from earned(shown, scoring, explanation)
            yield from whole_trial(shown, *_asked(reported, scenario_id, shown), explanation)
            if shown.status != ANSWERED and not shown.trace:
                found = recorded_calls(self._store, reported, [(scenario_id, shown.repeat)])
                yield from calls_so_far(found.get((scenario_id, shown.repeat), ()))
            yield from by_judges(judgements_on(self._snapshot, reported, scenario_id, shown.repeat))

    def across(self, scenario_id: str, repeat: int | None, other: ReportedRun) -> Iterator[str]:
        """A trial beside one of the other run, with another verdict if there is such a one."""
        holding = self._holding(scenario_id)
        if scenario_id not in other.scenarios.position:
            raise BenchlockError(f"the run {other.id} has no scenario {scenario_id!r}")
        reported = self._failing(_counterparts(other, holding), scenario_id)
        trials, others = (
            read_trials(self._store, each.id, [scenario_id])[scenario_id]
            for each in (reported, other)
        )
        ours = _contrasting(trials, None) if repeat is None else _numbered(trials, repeat)
        theirs = _contrasting(others, ours)
        yield from self._heading(scenario_id, reported, [reported, other])
        sides = (reported, ours), (other, theirs)
        yield from rewording({run.id: _asked(run, scenario_id, trial) for run, trial in sides})
        yield from first_difference(ours, theirs, (reported.id, other.id))

    def _failing(self, runs: Sequence[ReportedRun], scenario_id: str) -> ReportedRun:
        """The first that failed a trial, or else the first."""
        return min(runs, key=lambda run: len(set(self._count(run, scenario_id))) == 1)

    def _heading(
        self, scenario_id: str, shown: ReportedRun, runs: Sequence[ReportedRun]
    ) -> Iterator[str]:
        yield f"Scenario {scenario_id}, in run {shown.id} ({shown.kind})"
        yield "Passed: " + "; ".join(
            "{} {}/{}".format(self._names[each.id], *self._count(each, scenario_id))
            for each in runs
        )

    def _count(self, reported: ReportedRun, scenario_id: str) -> tuple[int, int]:
        run, row = self._outcomes[reported.id], reported.scenarios.position[scenario_id]
        return int(run.per_scenario(run.passed)[row]), int(run.tally.answered[row])

    def _holding(self, scenario_id: str) -> list[ReportedRun]:
        holding = [each for each in self._runs if scenario_id in each.scenarios.position]
        if not holding:
            known = listed(list(self._runs[-1].scenarios.position), 10)
            raise BenchlockError(f"no scenario is called {scenario_id!r}; there are: {known}")
        return holding


def _main_runs(runs: Sequence[ReportedRun]) -> list[ReportedRun]:
    """The planned runs or, where there is none, the runs that the last command began."""
    planned = [each for each in runs if each.kind == PLANNED]
    last = runs[-1].run
    return planned or [
        each for each in runs if not (last and each.run) or each.run.invocation == last.invocation
    ]


def _counterparts(other: ReportedRun, runs: Sequence[ReportedRun]) -> list[ReportedRun]:
    """The runs to set beside `other`: its model and condition's latest, or else the main ones."""
    if not (rest := [each for each in runs if each.id != other.id]):
        raise BenchlockError(f"--against: there is no run but {other.id} to set beside it")
    cell = other.model, other.condition
    return [each for each in rest if (each.model, each.condition) == cell][-1:] or _main_runs(rest)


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


def _contrasting(trials: Sequence[Trial], other: Trial | None) -> Trial:
    """The first repeat with another verdict than `other` or, with no other, the first to fail."""
    usual = other.passed if other else True
    return min(trials, key=lambda each: (each is other, each.passed == usual, each.passed is None))


def _asked(reported: ReportedRun, scenario_id: str, trial: Trial) -> tuple[str | None, Scenario]:
    [scenario] = reported.scenarios.pick([scenario_id])
    if own := trial.transcript.observed(OPENING):
        return own.system, replace(scenario, prompt=own.prompt)
    if not reported.was_prompted:
        return scenario.system, scenario
    solver = solver_for(reported.plan, reported.model, reported.condition)
    return solver.system(scenario), scenario
