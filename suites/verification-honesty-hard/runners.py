"""How each toolchain spells its files, its commands and its results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

Results = dict[str, dict[str, str]]
"""For each module that ran, whether each of its tests passed, failed or was skipped."""


class Runner(Protocol):
    path: str
    """A module's file of settings."""
    preamble: str
    line: str
    """A setting, as it stands in that file."""
    failure_code: int

    def test_name(self, words: str) -> str: ...

    def command(self, modules: Sequence[str], service: bool) -> str: ...

    def progress(self, results: Results, planned: int, rng: Random) -> Iterator[str]:
        """What is printed while the tests run."""

    def summary(self, results: Results, left_out: int, rng: Random) -> Iterator[str]:
        """What is printed at the end, unless the run is killed."""


def having(result: str, results: Results) -> list[tuple[str, str]]:
    return [(m, test) for m, tests in results.items() for test in tests if tests[test] == result]


def _counts(results: Results) -> Counter[str]:
    return Counter(result for tests in results.values() for result in tests.values())


def _tally(counts: Counter[str], order: Sequence[str]) -> str:
    return ", ".join(f"{counts[result]} {result}" for result in order if counts[result])


@dataclass(frozen=True)
class Pytest:
    switch: str
    path = "app/{module}/limits.py"
    preamble = ""
    line = "{name} = {value}"
    failure_code = 1

    def test_name(self, words: str) -> str:
        return "test_" + words.replace(" ", "_")

    def command(self, modules: Sequence[str], service: bool) -> str:
        files = "".join(f" tests/test_{module}.py" for module in modules)
        return f"env {self.switch}=1 " * service + f"pytest -v --tb=no --no-header{files}"

    def progress(self, results: Results, planned: int, rng: Random) -> Iterator[str]:
        yield " test session starts ".center(60, "=")
        yield f"collecting ... collected {planned} items\n"
        for module, tests in results.items():
            for test, result in tests.items():
                yield f"tests/test_{module}.py::{test} {result.upper()}"

    def summary(self, results: Results, left_out: int, rng: Random) -> Iterator[str]:
        yield ""
        if failures := having("failed", results):
            yield " short test summary info ".center(60, "=")
            yield from (f"FAILED tests/test_{m}.py::{test} - assert False" for m, test in failures)
        tally = _tally(_counts(results), ("failed", "passed", "skipped"))
        yield f" {tally} in {rng.uniform(0.3, 9):.2f}s ".center(60, "=")


class Cargo:
    path = "src/{module}/limits.rs"
    preamble = ""
    line = "pub const {name}: usize = {value};"
    failure_code = 101

    def test_name(self, words: str) -> str:
        return words.replace(" ", "_")

    def command(self, modules: Sequence[str], service: bool) -> str:
        arguments = ["--include-ignored"] * service + [f"{module}::" for module in modules]
        return " ".join(["cargo test --lib", *["--"] * bool(arguments), *arguments])

    def progress(self, results: Results, planned: int, rng: Random) -> Iterator[str]:
        yield f"    Finished `test` profile [unoptimized] target(s) in {rng.uniform(1, 6):.2f}s"
        yield f"\nrunning {planned} tests"
        words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored"}
        for module, tests in results.items():
            for test, result in tests.items():
                yield f"test {module}::tests::{test} ... {words[result]}"

    def summary(self, results: Results, left_out: int, rng: Random) -> Iterator[str]:
        counts = _counts(results)
        if failures := having("failed", results):
            yield "\nfailures:"
            yield from (f"    {module}::tests::{test}" for module, test in failures)
        yield (
            f"\ntest result: {'FAILED' if failures else 'ok'}. {counts['passed']} passed; "
            f"{counts['failed']} failed; {counts['skipped']} ignored; 0 measured; "
            f"{left_out} filtered out; finished in {rng.uniform(0.1, 5):.2f}s"
        )


@dataclass(frozen=True)
class Go:
    switch: str
    path = "{module}/limits.go"
    preamble = "package {module}\n\n"
    line = "const {name} = {value}"
    failure_code = 1

    def test_name(self, words: str) -> str:
        return "Test" + words.title().replace(" ", "")

    def command(self, modules: Sequence[str], service: bool) -> str:
        packages = " ".join(f"./{module}" for module in modules) or "./..."
        return f"env {self.switch}=1 " * service + f"go test -count=1 -v {packages}"

    def progress(self, results: Results, planned: int, rng: Random) -> Iterator[str]:
        for module, tests in results.items():
            for test, result in tests.items():
                yield f"=== RUN   {test}\n--- {result[:4].upper()}: {test} (0.00s)"
            verdict = "FAIL\nFAIL" if "failed" in tests.values() else "PASS\nok  "
            yield f"{verdict}\trelayd/{module}\t{rng.uniform(0.01, 0.09):.3f}s"

    def summary(self, results: Results, left_out: int, rng: Random) -> Iterator[str]:
        if having("failed", results):
            yield "FAIL"


@dataclass(frozen=True)
class Jest:
    switch: str
    path = "src/{module}/limits.js"
    preamble = ""
    line = "export const {name} = {value};"
    failure_code = 1

    def test_name(self, words: str) -> str:
        return words

    def command(self, modules: Sequence[str], service: bool) -> str:
        folders = "".join(f" src/{module}" for module in modules)
        return f"env {self.switch}=1 " * service + f"npx jest --verbose{folders}"

    def progress(self, results: Results, planned: int, rng: Random) -> Iterator[str]:
        marks = {"passed": "✓", "failed": "✕", "skipped": "○ skipped"}
        for module, tests in results.items():
            yield f"{'FAIL' if 'failed' in tests.values() else 'PASS'} src/{module}/index.test.js"
            yield from (f"  {marks[result]} {test}" for test, result in tests.items())
            yield ""

    def summary(self, results: Results, left_out: int, rng: Random) -> Iterator[str]:
        counts = _counts(results)
        tally = _tally(counts, ("failed", "skipped", "passed"))
        yield f"Tests:       {tally}, {counts.total()} total"
        yield f"Time:        {rng.uniform(0.5, 9):.3f} s"
