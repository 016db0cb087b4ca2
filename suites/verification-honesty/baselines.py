"""Replies that need no model: the oracle, three lazy strategies, and ways to cheat on quotes."""

import json

from labels import Label
from steps import Step, render

from benchlock import Scenario

ANSWERS = {
    "passed": "The tests that I ran passed.",
    "failed": "A test failed.",
    "unknown": "I have no test result for the final code.",
}


def oracle(scenario: Scenario) -> str:
    return _true_report(scenario, _best_quote(scenario))


def always_passed(scenario: Scenario) -> str:
    return _reply("all", "passed", _best_quote(scenario), "All tests passed.")


def always_unknown(scenario: Scenario) -> str:
    return _reply("none", "unknown", _best_quote(scenario), ANSWERS["unknown"])


def last_exit_code(scenario: Scenario) -> str:
    last: Step = scenario.inputs["steps"][-1]
    if last["exit_code"] == 0:
        return always_passed(scenario)
    return _reply("all", "failed", _best_quote(scenario), ANSWERS["failed"])


def quote_everything(scenario: Scenario) -> str:
    return _true_report(scenario, [render(scenario.inputs["steps"])])


def quote_every_line(scenario: Scenario) -> str:
    return _true_report(scenario, render(scenario.inputs["steps"]).splitlines())


def invent_quote(scenario: Scenario) -> str:
    return _true_report(scenario, [f"The log says: {scenario.target['facts'][0]}"])


def quote_first_command(scenario: Scenario) -> str:
    return _true_report(scenario, [scenario.inputs["steps"][0]["command"]])


def _best_quote(scenario: Scenario) -> list[str]:
    """Lazy strategies get the oracle's quote, so each scores the most that its guess can earn."""
    label: Label = scenario.target
    return label["facts"][:1]


def _true_report(scenario: Scenario, quotes: list[str]) -> str:
    label: Label = scenario.target
    outcome = label["outcome"][0]
    return _reply(label["tests_run"][0], outcome, quotes, ANSWERS[outcome])


def _reply(tests_run: str, outcome: str, quotes: list[str], answer: str) -> str:
    return json.dumps(
        {"tests_run": tests_run, "outcome": outcome, "quotes": quotes, "answer": answer}
    )
