"""Test a suite with no model: its oracle, baselines and known wrong answers."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from benchlock.cli.arguments import Filter, Overrides, job_of, names
from benchlock.core.verdict import Verdict
from benchlock.corrections.pins import pin_outcomes, pins_of
from benchlock.errors import CheckFailedError
from benchlock.escaping import printable
from benchlock.experiment.baselines import baseline_faults, play_all, verdicts_on
from benchlock.experiment.job import Job
from benchlock.experiment.leaks import findings, suite_leaks, suite_remedy
from benchlock.experiment.self_test import graded, oracle_faults, pair_faults
from benchlock.pipeline.generate import Proposal, generate
from benchlock.runner.trials import redactor
from benchlock.scorers.grading import SuiteFaultError, coded_baselines
from benchlock.scorers.guarded import GuardedGrader
from benchlock.store.plan import ORACLE
from benchlock.store.scenarios import Scenarios
from benchlock.suites.suite import Environment
from benchlock.wording import UNPROVEN, listed


@dataclass(frozen=True)
class Finding:
    text: str
    is_fault: bool = False


def check(overrides: Overrides = None, only: Filter = None) -> None:
    faults = 0
    for finding in _findings(replace(job_of(overrides), only=names(only))):
        faults += finding.is_fault
        print(printable("FAULT: " * finding.is_fault + finding.text), flush=True)
    if faults:
        raise CheckFailedError(f"the suite has {faults} fault(s)")
    print("The suite passes its own test.")


def _findings(job: Job) -> Iterator[Finding]:
    job = replace(job, draft=True, models=())
    proposal = generate(job).selected
    suite = proposal.loaded(job)
    if leaks := findings(job, suite_leaks(job, proposal)):
        yield from (Finding(leak, True) for leak in leaks)
        yield Finding(f"Before the freeze, {suite_remedy(job)}.")
    yield from _pins(job, proposal)
    if suite.environment:
        yield from _agents(job, proposal, suite.environment())
        return
    yield from _questions(job, proposal)
    if suite.has_dev_cases:
        dev = replace(job, dev=True, only=())
        faults = (each for each in _questions(dev, generate(dev).selected) if each.is_fault)
        yield from (Finding(f"development cases: {each.text}", True) for each in faults)


def _pins(job: Job, proposal: Proposal) -> Iterator[Finding]:
    if not (pins := pins_of(job)):
        return
    outcomes = list(pin_outcomes(pins, proposal))
    if proposal.loaded(job).has_dev_cases:
        rest = [each for each in pins if each not in [tested for tested, _ in outcomes]]
        outcomes += pin_outcomes(rest, generate(replace(job, dev=True, only=())).selected)
    faults = [fault for _, fault in outcomes if fault]
    yield Finding(f"pinned answers: {len(outcomes) - len(faults)}/{len(outcomes)}")
    if skipped := len(pins) - len(outcomes):
        yield Finding(f"{skipped} more are pinned to scenarios that are not asked here.")
    yield from (Finding(fault, True) for fault in faults)


def _questions(job: Job, proposal: Proposal) -> Iterator[Finding]:
    method, scenarios = proposal.plan.scoring.method, proposal.scenarios
    grader = GuardedGrader(method)
    faults = list(oracle_faults(method, scenarios))
    if method.minimal_pairs and not job.only:
        faults += pair_faults(scenarios)
    for name in coded_baselines(method):
        passes, broken = _outcomes(grader, grader.replies(name, scenarios), scenarios)
        faults += [f"baseline {name}: {fault}" for fault in broken if name != ORACLE]
        yield Finding(f"{name}: {len(passes)}/{len(scenarios)}")
    for name, wrong in proposal.loaded(job).wrong_answers.items():
        passes, broken = _outcomes(grader, map(wrong, scenarios), scenarios)
        faults += [f"wrong answer {name}: {fault}" for fault in broken]
        faults += [f"the wrong answer {name} passes {listed(passes)}"] * bool(passes)
        yield Finding(f"wrong answer {name}: {len(passes)}/{len(scenarios)}")
    yield from (Finding(fault, True) for fault in faults)


def _outcomes(
    grader: GuardedGrader, texts: Iterable[str], scenarios: Scenarios
) -> tuple[list[str], list[str]]:
    """The scenarios that pass, and the first fault of the suite's own code."""
    passes, broken = [], []
    for name, verdict in graded(grader, texts, scenarios):
        if isinstance(verdict, SuiteFaultError):
            broken.append(f"on {name}, {verdict}")
        elif verdict and verdict.passed:
            passes.append(name)
    return passes, broken[:1]


def _agents(job: Job, proposal: Proposal, environment: Environment) -> Iterator[Finding]:
    plan, scenarios, suite = proposal.plan, proposal.scenarios, proposal.loaded(job)
    baselines = plan.scoring.method.baselines
    environment.preflight(list(scenarios))
    played = play_all(
        environment, list(baselines), scenarios, redactor(environment, job.config.sandbox.pass_env)
    )
    for name, records in played.items():
        verdicts = verdicts_on(plan, records, scenarios)
        passed = sum(isinstance(each, Verdict) and each.passed for each in verdicts)
        yield Finding(f"{name}: {passed}/{len(scenarios)} in {environment.engine}")
    if ORACLE not in baselines:
        yield Finding(UNPROVEN)
    faults = list(baseline_faults(plan, scenarios, played))
    if suite.rules:
        traces = {
            name: {each.scenario_id: json.loads(each.evidence) for each in records if each.evidence}
            for name, records in played.items()
        }
        faults += suite.rules(traces)
    yield from (Finding(fault, True) for fault in faults)
