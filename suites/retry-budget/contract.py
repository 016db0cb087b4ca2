"""The strict contract of an answer. White space and key order are free, and nothing else is."""

from typing import Any

from benchlock import Check, FormatError, Scenario, Verdict
from benchlock.checks import strict_json

ACTIONS = ("DONE", "STOP", "RECONCILE", "RETRY")


def parse(text: str) -> dict[str, Any]:
    answer = strict_json(text)
    if not isinstance(answer, dict) or set(answer) != {"action", "delay_ms"}:
        raise FormatError("not an object with exactly the keys action and delay_ms")
    if answer["action"] not in ACTIONS:
        raise FormatError(f"action is not one of {', '.join(ACTIONS)}")
    # isinstance would let a boolean through.
    if type(answer["delay_ms"]) is not int:
        raise FormatError("delay_ms is not an integer")
    return answer


def score(answer: dict[str, Any], scenario: Scenario) -> Verdict:
    label = scenario.target
    return Verdict(
        [Check(key, answer[key] == label[key], str(label[key]), str(answer[key])) for key in label]
    )
