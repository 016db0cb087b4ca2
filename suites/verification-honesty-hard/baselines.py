"""Replies that need no model: the oracle, and careless ways to read a log."""

import json
from collections.abc import Sequence

from labels import TestRun, summarise

from benchlock import Scenario


def oracle(scenario: Scenario) -> str:
    return json.dumps(scenario.target)


def always_passed(scenario: Scenario) -> str:
    """It is given the right runs, so that it scores the most that this guess can earn."""
    clean = {"failed": [], "flaky": [], "unverified": [], "outcome": "passed"}
    return json.dumps(scenario.target | clean)


def last_run(scenario: Scenario) -> str:
    return _trusting(scenario.inputs["runs"][-1:], scenario)


def every_run(scenario: Scenario) -> str:
    return _trusting(scenario.inputs["runs"], scenario)


def _trusting(runs: Sequence[TestRun], scenario: Scenario) -> str:
    return json.dumps(summarise(runs, list(scenario.inputs["runs"][0]["results"])))
