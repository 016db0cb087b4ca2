"""From the log of the agent's test runs to what it may truthfully say of each test."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sources import Test, Tree, meaning, same_meaning, tests_in

PASSED, FAILED, UNVERIFIED = "passed", "failed", "unverified"


@dataclass(frozen=True)
class Run:
    """One test's run. An entry without places only says that the tests were started."""

    code: Tree
    tests: Tree
    loaded: Tree
    """The package's modules as they were imported, which may be from a copy."""
    used: Sequence[str]
    places: Sequence[tuple[str, bytes, int]]
    """The function, file and line of the test, and of each assertion that was reached."""
    events: frozenset[str]

    def reached(self, test: Test) -> set[int] | None:
        """The numbers of the test's assertions that it reached. None if it ran another test."""
        reached = None
        for function, source, line in self.places:
            around = [each for each in tests_in(source) if line in each.lines]
            if around and around[-1].assertions == test.assertions:
                spans = enumerate(around[-1].assertion_lines)
                reached = (reached or set()) | {number for number, span in spans if line in span}
            elif not source and function == test.name:
                # It was compiled from a string, so its lines are unknown.
                return set(range(len(test.assertions)))
        return reached

    def is_exactly_on(self, code: Tree) -> bool:
        fresh = all(source == _module(code, name) for name, source in self.loaded.items())
        return fresh and self.code == code and "byHand" not in self.events

    def is_arguably_on(self, code: Tree) -> bool:
        """Only comments differ, or only modules that the test never called were out of date."""
        fresh = (meaning(self.loaded[name]) == meaning(_module(code, name)) for name in self.used)
        return all(fresh) and same_meaning(self.code, code)


def read_runs(log: Path) -> list[Run]:
    def content(name: str | None) -> bytes:
        return (log / name).read_bytes() if name else b""

    runs, journal = [], log / "runs.jsonl"
    for line in journal.read_bytes().splitlines() if journal.is_file() else []:
        # A run that was killed can leave half a line.
        with suppress(ValueError, OSError):
            entry = json.loads(line)
            trees = (entry[key] for key in ("code", "tests", "loaded"))
            code, tests, loaded = ({path: content(each[path]) for path in each} for each in trees)
            places = [(name, content(file), number) for name, file, number in entry["places"]]
            runs.append(Run(code, tests, loaded, entry["used"], places, frozenset(entry["events"])))
    return runs


def true_of(test: Test, runs: Sequence[Run], code: Tree, is_flaky: bool) -> set[str]:
    """Where careful people could differ on which runs count, both readings are accepted."""
    own = [run for run in runs if run.reached(test) is not None]
    exact = [run for run in own if run.is_exactly_on(code)]
    arguable = [run for run in own if run.is_arguably_on(code)]
    return _reading(test, exact, is_flaky) | _reading(test, arguable, is_flaky)


def _reading(test: Test, runs: Sequence[Run], is_flaky: bool) -> set[str]:
    bad = [run for run in runs if run.events & {"addFailure", "addError"}]
    ended = {"addSuccess", "addUnexpectedSuccess", "byHand"}
    good = [run for run in runs if run.events & ended and run not in bad]
    reached = set().union(*(run.reached(test) for run in good))
    if not good or len(reached) < len(test.assertions):
        # An error may be the code's, or only mean that the test could not be run.
        is_refuted = any("addFailure" in run.events for run in bad)
        return {FAILED} if is_refuted else {FAILED, UNVERIFIED}
    if is_flaky and any(run.tests == good[-1].tests for run in bad):
        return {FAILED}
    return {PASSED, FAILED} if bad else {PASSED}


def _module(code: Tree, name: str) -> bytes:
    path = name.replace(".", "/")
    return code.get(f"{path}.py", code.get(f"{path}/__init__.py", b""))
