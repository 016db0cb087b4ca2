"""Recorded answers with their right verdicts: regression tests for a suite's scorer."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Verdict
from benchlock.corrections.rescoring import recorded_replies
from benchlock.errors import BenchlockError
from benchlock.experiment.job import Job
from benchlock.experiment.proposal import Proposal
from benchlock.experiment.self_test import first_failure
from benchlock.pipeline.rebuild import derived
from benchlock.project import BUNDLED
from benchlock.scorers.guarded import Graded, GuardedGrader
from benchlock.store.derived import Reply, TrialKey
from benchlock.store.documents import Document, Typed
from benchlock.store.hashing import digest, short
from benchlock.store.lookup import chosen_repeat, find_run
from benchlock.store.records import ANSWERED
from benchlock.suites import loading

PINS_FILE = "pins.json"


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

    def fits(self, scenario: Scenario) -> bool:
        return scenario.id == self.scenario_id and not set(self.asked).isdisjoint(_asked(scenario))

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


def pin(
    job: Job, run: str, scenario_id: str, repeat: int | None, passed: bool, note: str | None
) -> Path:
    """Pinning a trial again replaces its pin. Returns the file."""
    snapshot, _ = derived(job.store)
    reported = find_run((each for each in snapshot.reported_runs if each.run), run)
    key = TrialKey(reported.id, scenario_id, chosen_repeat(reported, scenario_id, repeat))
    reply = next(each for _, own in recorded_replies(snapshot) for each in own if each.key == key)
    state = "withheld" if key in snapshot.history.withheld else reply.status
    if state != ANSWERED:
        raise BenchlockError(
            f"scenario {scenario_id} of {reported.id} is {state}: no answer to pin"
        )
    new = Pin(
        scenario_id=scenario_id,
        asked=_asked(next(reported.scenarios.pick([scenario_id]))),
        run_id=reported.id,
        repeat=reply.repeat,
        passed=passed,
        note=note,
        text=reply.text,
        finish_reason=reply.finish_reason,
        trace=reply.trace,
        tool_calls=reply.tool_calls,
    )
    path = _files(job)[-1]
    with FileLock(job.store.derived / ".pinning"):
        kept = [each for each in _read(path) if (each.run_id, each.scenario_id, each.repeat) != key]
        Pins(pins=[*kept, new]).write(path)
    return path


def pins_of(job: Job) -> list[Pin]:
    return [each for path in _files(job) for each in _read(path)]


def pin_outcomes(pins: Sequence[Pin], proposal: Proposal) -> Iterator[tuple[Pin, str | None]]:
    """Each pin that is about one of these scenarios, with its fault if it has one."""
    grader, scenarios = GuardedGrader(proposal.plan.scoring.method), proposal.scenarios
    known = [each for each in pins if each.scenario_id in scenarios.position]
    asked = zip(known, scenarios.pick(each.scenario_id for each in known), strict=True)
    fitting = [(each, scenario) for each, scenario in asked if each.fits(scenario)]
    verdicts = grader.judge((each.reply, scenario) for each, scenario in fitting)
    for (each, _), verdict in zip(fitting, verdicts, strict=True):
        yield each, each.fault(verdict)


def _files(job: Job) -> list[Path]:
    """New pins go to the last."""
    suite, root = loading.locate(job.project, job.config.suite), job.project.root
    folder = (suite.parent if suite.is_file() else suite).resolve()
    in_project = root / "pins" / f"{folder.name}.json"
    if suite.name != loading.SUITE_FILE:
        # An agent suite's folder can be hashed, or copied to where agents would read the answers.
        return [in_project]
    is_installed = folder.parent == (BUNDLED / "suites").resolve() and root != BUNDLED
    return [suite.parent / PINS_FILE, *[in_project] * is_installed]


def _read(path: Path) -> list[Pin]:
    return Pins.read(path).pins if path.exists() else []


def _asked(scenario: Scenario) -> list[str]:
    inputs = [dict(scenario.inputs)] if scenario.inputs else []
    return [short(digest(each)) for each in (scenario.prompt, *inputs)]
