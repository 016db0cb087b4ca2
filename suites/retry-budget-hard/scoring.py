"""An answer is right when every call's ending is. What stands around the answer is ignored."""

import re
from typing import Any

from benchlock import Check, FormatError, Scenario, Verdict
from benchlock.checks import strict_json

FIELDS = ("endings", "attempts", "times")


def parse(text: str) -> dict[str, list[Any]]:
    objects = re.findall(r"\{[^{}]*\}", text)
    if not objects:
        raise FormatError("the reply holds no JSON object")
    answer = strict_json(objects[-1])
    if not all(isinstance(row, list) and len(row) == len(FIELDS) for row in answer.values()):
        raise FormatError("each call needs a list of three values")
    return answer


def score(answer: dict[str, list[Any]], scenario: Scenario) -> Verdict:
    label = scenario.target
    right = sum(answer.get(name) == row for name, row in label.items())
    checks = [_check(index, answer, label) for index in range(len(FIELDS))]
    return Verdict(checks, measures={"calls_right": right / len(label)})


def _check(index: int, answer: dict[str, list[Any]], label: dict[str, list[Any]]) -> Check:
    """Shows the wrong call that ended first, since later mistakes often follow from it."""
    for name, row in sorted(label.items(), key=lambda item: item[1][2]):
        given = answer[name][index] if name in answer else "missing"
        if given != row[index]:
            return Check(FIELDS[index], False, f"{name}: {row[index]}", f"{name}: {given}")
    return Check(FIELDS[index], True)
