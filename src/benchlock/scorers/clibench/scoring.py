"""Scoring a cli-bench trial from its trace. It runs nothing."""

from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Verdict
from benchlock.scorers.clibench.assertions import checks, commands_in
from benchlock.scorers.clibench.causes import cause
from benchlock.scorers.grading import SANDBOX_FAULT, ending_check
from benchlock.suites.suite import Trace


def score(trace: Trace, scenario: Scenario) -> Verdict:
    assert scenario.task is not None
    ending = trace["ending"]
    finished = ending_check(ending)
    # Nothing could be observed in a sandbox that was wrecked, or that failed.
    assertions = (
        [] if ending == "wrecked" or SANDBOX_FAULT in trace["observed"] else scenario.target
    )
    judged = list(checks(assertions, trace))
    failed = [each for each, check in zip(assertions, judged, strict=True) if not check.passed]
    passed = finished.passed and not failed
    return Verdict(
        [*judged, finished],
        measures={"turns": len(trace["turns"]), "commands": len(commands_in(trace))},
        cause=None if passed else cause(trace, scenario.task["program"], failed),
    )
