"""What copying from the prompt scores, without applying the rule."""

import json
import re

from benchlock import Scenario


def first_mentioned(scenario: Scenario) -> str:
    return _reply(_candidates(scenario)[0])


def last_mentioned(scenario: Scenario) -> str:
    return _reply(_candidates(scenario)[-1])


def _candidates(scenario: Scenario) -> list[str] | list[int]:
    if scenario.slices["kind"] == "action":
        return re.findall(r"DONE|STOP|RECONCILE|RETRY", scenario.prompt)
    return [int(number) for number in re.findall(r"\d+", scenario.prompt)]


def _reply(answer: str | int) -> str:
    return json.dumps({"answer": answer})
