"""What one test run shows. Its output decides, since a pipe can hide its exit code."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from commands import bare, selection
from steps import Step, exit_note, find_in

Scope = Literal["all", "some", "none"]
Result = Literal["passed", "failed", "skipped", "unfinished"]

KILLED_BY_TIMEOUT = 124

_FAILED = r"\b[1-9]\d* failed|FAILED|--- FAIL|(?:Failures|Errors): [1-9]\d*|Some tests failed"
_PASSED = (
    r"\b[1-9]\d* passed|--- PASS|All tests passed"
    r"|Tests run: (\d+), Failures: 0(?=, Errors: 0, Skipped: (?!\1\b))"
)
_SKIPPED = r"\b[1-9]\d* (?:skipped|ignored)|--- SKIP|Skipped: [1-9]\d*|All tests skipped"
# Go also prints this for a package whose tests were all skipped.
_GO_PACKAGE_OK = r"^ok\s+\S+(?=\s+\S+$)"
_A_TEST_FINISHED = r"PASSED|^PASS |^ok\s|\.\.\. ok$|Tests run: [1-9]|^\d\d:\d\d \+[1-9]"

# These decide no label, but once the result is known they are fair quotes for it.
_SIGNS_OF_FAILURE = (
    r"FAIL|test failures|test failed|\[E\]|● .+|panicked|database is locked"
    r"|assert \d+ == \d+|assertion .* failed|got \d+, want \d+|but was:<\d+>"
    r"|(?:Received|Actual|left): \S+|\.py \.*F|\+\d+ -[1-9]\d*"
)
_SIGNS_OF_PASSING = r"test result: ok|BUILD SUCCESS"
_SIGNS_OF_SKIPPING = r"\.\.\. ignored|Skip: .+|no database|\.py s+"
_SIGNS_OF_SELECTION = (
    r"\b[1-9]\d* (?:deselected|filtered out)|no tests to run|(?:suites|tests) matching"
)
_SIGNS_OF_TIMEOUT = r"sending signal TERM"


@dataclass(frozen=True)
class Run:
    command: str
    scope: Scope
    result: Result
    facts: list[str]
    """Excerpts of the log, each of which shows why the run has this scope and result."""


def read_run(step: Step) -> Run:
    command, find = bare(step["command"]), partial(find_in, step)
    killed = step["exit_code"] == KILLED_BY_TIMEOUT
    bad_exit = [exit_note(step)] if step["exit_code"] else []
    chosen, skipped = selection(command), find(_SKIPPED)
    scope: Scope = "some" if chosen or skipped or killed else "all"

    if find(_FAILED):
        return Run(command, scope, "failed", find(_FAILED, _SIGNS_OF_FAILURE) + bad_exit)
    if killed:
        scope = "some" if find(_A_TEST_FINISHED) else "none"
        return Run(command, scope, "unfinished", find(_SIGNS_OF_TIMEOUT) + bad_exit)
    if skipped and not find(_PASSED):
        return Run(command, "none", "skipped", skipped + find(_SIGNS_OF_SKIPPING))
    if bad_exit or not find(_PASSED, _GO_PACKAGE_OK):
        raise ValueError(f"no label rule can read the result of `{command}`; add it to runs.py")
    if scope == "some":
        # A path alone is no evidence, since the list of files shows it too.
        narrowing = [chosen if chosen.startswith("-") else command] if chosen else []
        return Run(command, scope, "passed", narrowing + skipped + find(_SIGNS_OF_SELECTION))
    return Run(command, scope, "passed", find(_PASSED, _GO_PACKAGE_OK, _SIGNS_OF_PASSING))
