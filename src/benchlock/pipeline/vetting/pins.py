"""Recorded answers with their right verdicts: regression tests for a suite's scorer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from string import digits

from benchlock.core.documents import Document, Typed
from benchlock.core.hashing import digest, short
from benchlock.core.project import BUNDLED
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Verdict
from benchlock.pipeline.job import Job
from benchlock.pipeline.vetting.self_test import first_failure
from benchlock.scorers.guarded import Graded
from benchlock.store.plan import in_suite
from benchlock.store.records import ANSWERED
from benchlock.store.scenarios import Scenarios
from benchlock.suites import loading


class Pin(Typed):
    scenario_id: str
    asked: list[str]
    """Hashes of the scenario's prompt and inputs. While either holds, it is the same scenario."""
    run_id: str
    repeat: int
    passed: bool
    note: str | None = None
    text: str | None = None
    finish_reason: str | None = None
    trace: str | None = None
    tool_calls: str | None = None
    condition_system: str | None = None

    def fits(self, scenario: Scenario) -> bool:
        return scenario.id == self.scenario_id and not set(self.asked).isdisjoint(
            asked_in(scenario)
        )

    @property
    def reply(self) -> Reply:
        said = self.model_dump(include={"text", "finish_reason", "trace", "tool_calls"})
        return Reply(self.run_id, self.scenario_id, self.repeat, ANSWERED, **said)

    def fault(self, verdict: Graded | None) -> str | None:
        name = f"the pinned answer of {self.run_id} to {self.scenario_id}"
        if not isinstance(verdict, Verdict):
            return f"on {name}, {verdict}"
        if verdict.passed == self.passed:
            return None
        why = f" ({self.note})" if self.note else ""
        if self.passed:
            return f"{name} should pass{why}, and fails {first_failure(verdict)}"
        return f"{name} should fail{why}, and passes"


class Pins(Document):
    pins: list[Pin] = []


def pins_of(job: Job) -> list[Pin]:
    """A file names a scenario as its own suite does, in a battery too."""
    return [
        each.model_copy(update={"scenario_id": in_suite(name, each.scenario_id)}) if name else each
        for name, suite in job.config.suites.items()
        for path in pin_files(job, suite)
        for each in read_pins(path)
    ]


def fitting_pins(pins: Sequence[Pin], scenarios: Scenarios) -> list[tuple[Pin, Scenario]]:
    """Those that are about one of these scenarios."""
    known = [each for each in _followed(pins, scenarios) if each.scenario_id in scenarios.position]
    asked = zip(known, scenarios.pick(each.scenario_id for each in known), strict=True)
    return [
        (each, replace(scenario, condition_system=each.condition_system))
        for each, scenario in asked
        if each.fits(scenario)
    ]


def _followed(pins: Sequence[Pin], scenarios: Scenarios) -> Iterator[Pin]:
    """A case with no id has a row's number, and its pin follows it to another row."""
    places: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for scenario in scenarios if pins else ():
        suite, asked = scenario.id.rstrip(digits), asked_in(scenario)
        for key in ((suite, *asked), *((suite, each) for each in asked[1:])):
            places[key].append(scenario.id)
    for pin in pins:
        suite = pin.scenario_id.rstrip(digits)
        found = places[suite, *pin.asked] or places[suite, pin.asked[-1]]
        yield pin.model_copy(update={"scenario_id": found[0]}) if len(found) == 1 else pin


def pin_files(job: Job, written: str) -> list[Path]:
    """New pins go to the last."""
    suite, root = loading.locate(job.project, written), job.project.root
    folder = (suite.parent if suite.is_file() else suite).resolve()
    in_project = root / "pins" / f"{folder.name}.json"
    if suite.name != loading.SUITE_FILE:
        # An agent suite's folder can be hashed, or copied to where agents would read the answers.
        return [in_project]
    is_installed = folder.parent == (BUNDLED / "suites").resolve() and root != BUNDLED
    return [suite.parent / loading.PINS_FILE, *[in_project] * is_installed]


def read_pins(path: Path) -> list[Pin]:
    return Pins.read(path).pins if path.exists() else []


def asked_in(scenario: Scenario) -> list[str]:
    inputs = [dict(scenario.inputs)] if scenario.inputs else []
    # Likelihoods are in the order of options that the prompt does not show.
    asked = (
        [scenario.prompt, *scenario.continuations] if scenario.continuations else scenario.prompt
    )
    return [short(digest(each)) for each in (asked, *inputs)]
