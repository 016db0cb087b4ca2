"""Whether a reply that met the output cap is, as it stands, one whole answer.

These rules are version 2 of `cut_offs`. In version 1 no such reply is scored.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from benchlock.checks import quantities
from benchlock.checks.json_answers import strict_json, strip_fence
from benchlock.checks.words import token_f1
from benchlock.core.message import Message
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import FormatError
from benchlock.core.versions import LM_EVAL, PYTHON_TESTS

_LEAD_IN = re.compile(
    r"(?i)(?:(?:(?:the|my) )?(?:(?:final|correct) )?(?:answer|option|choice)(?: is\b:?| ?:)"
    r"|it is\b|it's\b|答案[是:\N{FULLWIDTH COLON}]|####)\s*+"
)
_BOXED = re.compile(r"(?:\${1,2}|\\[(\[])?\s*+\\boxed\{.*\}\s*+(?:\${1,2}|\\[)\]])?")
_FORMULA = re.compile(r"(?:[a-z] ?= ?)?(?>\\[a-z]++|[a-z](?![a-z])|[^a-z=\n])++", re.IGNORECASE)


def is_whole(name: str, scorer: Any, reply: Message, scenario: Scenario) -> bool:
    """For the built-in scorer of this name. Where that cannot be told, it is not."""
    if name == LM_EVAL:  # It scores whatever came before the cap, and these are to be its figures.
        return True
    try:
        if name == "tool_call":
            # Another call may have been on its way, unless these are all that were wanted.
            calls = [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls]
            return bool(calls and calls[-1]["arguments"] and scorer.score(calls, scenario).passed)
        text = (reply.text or "").strip()
        return bool(text) and name in _RULES and _RULES[name](scorer, text, scenario)
    except FormatError:
        return False


def _bare(text: str) -> str:
    """Without "The answer is", bold type and a full stop."""
    text = text.replace("**", "").strip()
    lead_in = _LEAD_IN.match(text)
    return text[lead_in.end() if lead_in else 0 :].rstrip(".。 ")


def _is_target(scorer: Any, text: str, scenario: Scenario) -> bool:
    """Of free text, only a right answer is known to be whole."""
    labels = scorer._labels(scenario)
    is_open = re.search(r"(?i)[,:;-]\Z| (?:an?|the)\Z", text) and text not in labels
    is_alone = not is_open and any(token_f1(each, labels) == 1 for each in (text, _bare(text)))
    return is_alone and bool(scorer.score(scorer.parse(text), scenario).passed)


def _is_choice(scorer: Any, text: str, scenario: Scenario) -> bool:
    """A choice alone, or with all of its option's text."""
    choice = re.escape(scorer.parse(text))
    bare = re.sub(r"\\(?:boxed|text)|\\[()]|[${}]", "", _bare(text))
    found = re.fullmatch(rf"(?is)(?:option )?[(\[]?{choice}(?:[.:)\]]++|(?= )|\Z)\s*+(.*)", bare)
    if not found or not found[1]:
        return bool(found)
    option = rf"(?im)^\W*+{choice}\W++{re.escape(found[1])}\.?\s*?$"
    return bool(re.search(option, scenario.prompt))


def _is_number(scorer: Any, text: str, scenario: Scenario) -> bool:
    return quantities.only_number(_bare(text)) is not None


def _is_formula(scorer: Any, text: str, scenario: Scenario) -> bool:
    bare = _bare(text)
    formula = re.sub(r"\A(?:\$++|\\[(\[])(.*?)(?:\$++|\\[)\]])\Z", r"\1", bare).strip()
    is_closed = sum(map(bare.count, "([{")) == sum(map(bare.count, ")]}"))
    is_open = re.search(r"(?:[-+*/^_,:<>$\\]|\\(?!pi|infty|circ)[a-z]++)\Z", formula)
    return is_closed and bool(
        _BOXED.fullmatch(bare) or (_FORMULA.fullmatch(formula) and not is_open)
    )


def _is_match(scorer: Any, text: str, scenario: Scenario) -> bool:
    pattern = re.compile(scorer.pattern, re.IGNORECASE if scorer.ignore_case else re.NOFLAG)
    scorer.parse(text)
    if not (found := pattern.search(text)):
        return False
    if (found[pattern.groups] or "").strip(". ") == _bare(text):
        return len(_bare(text).split()) == 1 or _is_target(scorer, text, scenario)
    # A pattern that takes any text before the answer would take working too.
    return found[0].rstrip(".") == text.rstrip(".") and not pattern.match(f"So {text}")


def _is_json(scorer: Any, text: str, scenario: Scenario) -> bool:
    strict_json(strip_fence(text))
    return True


def _is_one_block(scorer: Any, text: str, scenario: Scenario) -> bool:
    return strip_fence(text) != text


_RULES: Mapping[str, Callable[[Any, str, Scenario], bool]] = {
    "exact": _is_target,
    "contains": _is_target,
    "f1": _is_target,
    "multiple_choice": _is_choice,
    "last_number": _is_number,
    "math": _is_formula,
    "regex": _is_match,
    "json": _is_json,
    PYTHON_TESTS: _is_one_block,
}
