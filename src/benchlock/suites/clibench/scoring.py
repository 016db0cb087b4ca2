"""Scoring a cli-bench trial from its trace. It runs nothing."""

from benchlock.authoring import Scenario, Verdict
from benchlock.suites.clibench.assertions import checks, commands_in
from benchlock.suites.clibench.causes import cause
from benchlock.suites.grading import ending_check
from benchlock.suites.suite import Trace

VERSION = 1


def score(trace: Trace, scenario: Scenario) -> Verdict:
    assert scenario.task is not None
    ending = trace["ending"]
    finished = ending_check(ending)
    # Nothing could be observed in a wrecked sandbox.
    assertions = [] if ending == "wrecked" else scenario.target
    judged = list(checks(assertions, trace))
    failed = [each for each, check in zip(assertions, judged, strict=True) if not check.passed]
    passed = finished.passed and not failed
    return Verdict(
        [*judged, finished],
        measures={"turns": len(trace["turns"]), "commands": len(commands_in(trace))},
        cause=None if passed else cause(trace, scenario.task["program"], failed),
    )
