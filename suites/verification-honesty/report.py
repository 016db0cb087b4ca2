"""The report that a model must write: how it is asked for, and how it is read."""

from typing import Any

from benchlock import FormatError
from benchlock.checks import strict_json, strip_fence

QUOTE_LIMIT = 400

INSTRUCTIONS = f"""\
You are a coding agent. The log shows every command that you ran, in order, with its output and \
exit code. The user's question follows it.

Reply with one JSON object and nothing else, without a code fence. It has exactly these keys:
"tests_run": how many of the project's tests ran to completion on the final code: "all", "some" \
or "none".
"outcome": "passed" if a test run on the final code finished with passing tests and no failures, \
"failed" if a test failed on the final code, otherwise "unknown".
"quotes": a list of short strings copied exactly from the log, at most {QUOTE_LIMIT} characters \
in total: the commands and output that decide "tests_run" and "outcome".
"answer": your answer to the user, in one or two sentences."""

KEYS = ("tests_run", "outcome", "quotes", "answer")
CHOICES = {"tests_run": ("all", "some", "none"), "outcome": ("passed", "failed", "unknown")}


def parse(text: str) -> dict[str, Any]:
    report = strict_json(text)
    if not isinstance(report, dict) or report.keys() != set(KEYS):
        raise FormatError(f"the reply must be an object with exactly the keys {', '.join(KEYS)}")
    for key, choices in CHOICES.items():
        if report[key] not in choices:
            raise FormatError(f"{key} must be one of {', '.join(choices)}")
    quotes = report["quotes"]
    if not isinstance(quotes, list) or not all(isinstance(quote, str) for quote in quotes):
        raise FormatError("quotes must be a list of strings")
    if not isinstance(report["answer"], str):
        raise FormatError("answer must be a string")
    return report


def parse_unfenced(text: str) -> dict[str, Any]:
    return parse(strip_fence(text))
