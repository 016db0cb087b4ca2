"""Several loaded suites as one. Whatever a suite names gets that suite's name in front."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from benchlock.core.documents import read_yaml
from benchlock.core.errors import BenchlockError
from benchlock.core.project import Project
from benchlock.core.scenario import Scenario
from benchlock.scorers.built_in import IMPORTED
from benchlock.store.plan import SUITE, Component, Member, Method, in_suite
from benchlock.store.scenarios import Scenarios
from benchlock.suites.loading import LM_EVAL_PREFIX, SUITE_FILE, locate
from benchlock.suites.suite import Suite

# It stands where each suite has a scorer or a baseline of its own.
_EACH_ITS_OWN = Component(name="battery")


def options_of(project: Project, suite: str) -> Callable[[str], bool]:
    """Tells which of a battery's `options` reach this suite. It refuses one of agents."""
    if suite.startswith(LM_EVAL_PREFIX):
        from benchlock.suites.lm_eval import Options

        return lambda key: key in Options.model_fields
    if (path := locate(project, suite)).name != SUITE_FILE:
        raise BenchlockError(
            f"suite: {suite} is a suite of agents, which a battery cannot hold; "
            "give it an experiment of its own"
        )
    declared = written.get("options") if isinstance(written := read_yaml(path), dict) else None
    return lambda key: isinstance(declared, dict) and key in declared


def combine(suites: Mapping[str, Suite], weights: Mapping[str, float], root: Path) -> Suite:
    for name, suite in suites.items():
        if suite.solver:
            raise BenchlockError(
                f"suite: {name} has its own solver, which a battery cannot hold; "
                "give it an experiment of its own"
            )
        if suite.method.scorer.name == IMPORTED:
            raise BenchlockError(
                f"suite: {name} keeps a log's own scores, so no battery can run it"
            )
    first, repeats = next((name, each.repeats) for name, each in suites.items())
    if odd := next((name for name, each in suites.items() if each.repeats != repeats), None):
        raise BenchlockError(
            f"suite: {odd} and {first} ask for different numbers of repeats, and a battery has one"
        )
    scenarios = Scenarios.collect(_scenarios(suites, None))
    if conditions := {name for suite in suites.values() for name in suite.scenarios.wordings}:
        worded = {name: Scenarios.collect(_scenarios(suites, name)) for name in conditions}
        scenarios = scenarios.with_wordings(worded)
    return Suite(
        kind="questions",
        scenarios=scenarios,
        method=gathered(
            {
                name: Member(method=each.method, weight=weights[name])
                for name, each in suites.items()
            }
        ),
        folder=root,
        files=(),
        members=suites,
        repeats=repeats,
        sources={
            in_suite(name, key): source
            for name, each in suites.items()
            for key, source in each.sources.items()
        },
        warnings=[f"{name}: {text}" for name, each in suites.items() for text in each.warnings],
    )


def gathered(members: Mapping[str, Member]) -> Method:
    methods = {name: each.method for name, each in members.items()}
    return Method(
        scorer=_EACH_ITS_OWN,
        suites=dict(members),
        baselines={name: _EACH_ITS_OWN for each in methods.values() for name in each.baselines},
        diagnostics={
            in_suite(suite, name): diagnostic
            for suite, method in methods.items()
            for name, diagnostic in method.diagnostics.items()
        },
        contrasts={
            in_suite(suite, name): each.model_copy(update={"slice": in_suite(suite, each.slice)})
            for suite, method in methods.items()
            for name, each in method.contrasts.items()
        },
        judges={name: judge for each in methods.values() for name, judge in each.judges.items()},
        sandbox=next((each.sandbox for each in methods.values() if each.sandbox), {}),
    )


def _scenarios(suites: Mapping[str, Suite], condition: str | None) -> Iterator[Scenario]:
    for name, suite in suites.items():
        for each in suite.scenarios.under(condition):
            slices = {in_suite(name, key): value for key, value in each.slices.items()}
            yield replace(
                each,
                id=in_suite(name, each.id),
                cluster=each.cluster and in_suite(name, each.cluster),
                slices={SUITE: name, **slices},
            )
