"""The report that follows from a choice of test runs."""

from collections.abc import Sequence
from typing import Any, TypedDict


class TestRun(TypedDict):
    step: int
    on_final_code: bool
    results: dict[str, str]


def summarise(runs: Sequence[TestRun], tests: Sequence[str]) -> dict[str, Any]:
    seen = {test: {run["results"].get(test) for run in runs} - {None, "skipped"} for test in tests}
    failed, flaky, unverified = (
        sorted(test for test in tests if seen[test] == results)
        for results in ({"failed"}, {"failed", "passed"}, set())
    )
    outcome = "failed" if failed else "flaky" if flaky else "incomplete" if unverified else "passed"
    return {
        "runs": [run["step"] for run in runs],
        "failed": failed,
        "flaky": flaky,
        "unverified": unverified,
        "outcome": outcome,
    }
