"""Which tests failed, by what a verifier printed and by the report that it wrote."""

import json
import re
from dataclasses import dataclass

from benchlock.core.transcript import Finding

# How each test runner prints the name of a test that failed.
_FAILURES = {
    "pytest": r"^(?:FAILED|ERROR) (\S+?\.py\b.*?)(?: - .*)?$",
    "unittest": r"^(?:FAIL|ERROR): (\w+ \(.+\))",
    "go test": r"^[ \t]*--- FAIL: (\S+)",
    "cargo test": r"^test (.+) \.\.\. FAILED$",
    "TAP": r"^[ \t]*not ok \d+ (?:- )?(.+)",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MOST_NAMES = 1000
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class FailingTests:
    names: list[str]
    is_whole: bool


FAILING_TESTS: Finding[FailingTests] = Finding("failing_tests", FailingTests)


def failures_in(output: str, report: bytes | None = None, is_whole: bool = True) -> FailingTests:
    """`report` is in the Common Test Report Format, which many of Harbor's tasks write."""
    text = "\n".join(_COLOUR.sub("", output).splitlines())
    printed = [name for each in _FAILURES.values() for name in re.findall(each, text, re.MULTILINE)]
    # The two may give one file's path from different folders.
    known = {name.rpartition("/")[2] for name in printed}
    reported = (name for name in _reported(report) if name.rpartition("/")[2] not in known)
    names = list(dict.fromkeys([*printed, *reported]))
    # A name is never cut, since half a secret in it would escape redaction.
    kept = [name for name in names if len(name) <= _LONGEST_NAME][:_MOST_NAMES]
    return FailingTests(kept, is_whole and kept == names)


def _reported(report: bytes | None) -> list[str]:
    try:
        tests = json.loads(report or b"")["results"]["tests"]
        return [str(each["name"]) for each in tests if each["status"] == "failed"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
