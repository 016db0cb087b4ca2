"""Baselines that are recorded runs. An agent suite's are, so that rebuilding needs no sandbox."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import shorten

from benchlock.core.console import note
from benchlock.core.protocols import Environment
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Verdict
from benchlock.core.wording import excerpt
from benchlock.ledger.archive import Archive
from benchlock.pipeline.selection import Selection, Target
from benchlock.pipeline.vetting.self_test import first_failure, refuse
from benchlock.runner.context import Redact
from benchlock.runner.executors import thread_pool
from benchlock.runner.trials import baseline_record
from benchlock.sandbox.commands import commands_in
from benchlock.scorers.grading import Parsed, loss_in
from benchlock.scorers.guarded import Graded, GuardedGrader
from benchlock.scorers.observers.verifier import VERIFIER_OUTPUT
from benchlock.store.plan import NOP, ORACLE, Method
from benchlock.store.records import ANSWERED, Record, closing_record
from benchlock.store.runs import NO_CONDITION, Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.traces import decode_trace, encode_output

Records = Mapping[str, Sequence[Record]]
"""By baseline, a record for each scenario in order."""


def record_baselines(
    selection: Selection, archive: Archive, environment: Environment, redact: Redact
) -> None:
    """Play those that have no run yet, and keep them only if the suite passes its own test."""
    plan = selection.plan
    with archive.holding("baselines"):
        if not (missing := missing_baselines(selection)):
            return
        names = [target.model for target in missing]
        note(f"Running the baselines {', '.join(names)} in {environment.engine}.")
        played = play_all(environment, names, selection.scenarios, redact)
        # A foreign suite has no oracle, and runs all the same, marked as unproven.
        if ORACLE in plan.scoring.method.baselines:
            refuse(list(baseline_faults(plan.scoring.method, selection.scenarios, played)))
        for target in missing:
            archive.add(
                selection.new_run(target, {"sandbox": environment.engine}), played[target.model]
            )


def record_named_baselines(selection: Selection, archive: Archive) -> None:
    """Outside the frozen plan, a report shows a baseline only if a run of it is recorded."""
    plan, store = selection.plan, archive.store
    named = [
        name for name in selection.job.models or () if name in plan.scoring.method.coded_baselines
    ]
    if not named or store.history().version_of(plan) is not None:
        return
    store.add_plan(plan, selection.scenarios)
    grader = GuardedGrader(plan.scoring.method)
    with archive.holding("baselines"):
        for name in named:
            if not selection.matching(target := Target(name, NO_CONDITION, Purpose.BASELINE)):
                texts = grader.replies(name, selection.scenarios)
                records = [
                    _answer(scenario, text)
                    for scenario, text in zip(selection.scenarios, texts, strict=True)
                    if name in plan.scoring.method.of(scenario.id).baselines
                ]
                archive.add(selection.new_run(target, {}), records)


def _answer(scenario: Scenario, text: str) -> Record:
    return closing_record(scenario.id, 0, evidence=encode_output(text))


def missing_baselines(selection: Selection) -> list[Target]:
    names = selection.plan.scoring.method.recorded_baselines
    targets = (Target(name, NO_CONDITION, Purpose.BASELINE) for name in names)
    return [target for target in targets if not selection.matching(target)]


def play_all(
    environment: Environment, baselines: Sequence[str], scenarios: Scenarios, redact: Redact
) -> Records:
    with thread_pool() as pool:
        started = {
            name: [
                pool.submit(baseline_record, environment, name, scenario, redact)
                for scenario in scenarios
            ]
            for name in baselines
        }
        try:
            return {name: [each.result() for each in futures] for name, futures in started.items()}
        finally:
            pool.shutdown(cancel_futures=True)


def baseline_faults(method: Method, scenarios: Scenarios, played: Records) -> Iterator[str]:
    for name, records in played.items():
        verdicts = verdicts_on(method, records, scenarios)
        for scenario, record, verdict in zip(scenarios, records, verdicts, strict=True):
            if verdict is None:
                yield f"{name} was lost on {scenario.id}: {_loss(method, record)}{_output(record)}"
            elif not isinstance(verdict, Verdict):
                yield f"on the work of {name} on {scenario.id}, {verdict}"
            elif name == ORACLE and not verdict.passed:
                yield f"the oracle fails {scenario.id}: {first_failure(verdict)}{_output(record)}"
            elif name == NOP and verdict.passed:
                yield f"{scenario.id} passes when the agent does nothing"


def verdicts_on(
    method: Method, records: Sequence[Record], scenarios: Scenarios
) -> Iterator[Graded | None]:
    """None for a trial that was lost."""
    return GuardedGrader(method).score(
        (Reply("", scenario.id, 0, ANSWERED, trace=record.evidence.decode()), scenario, Parsed())
        if record.evidence and not _loss(method, record)
        else None
        for record, scenario in zip(records, scenarios, strict=True)
    )


def _output(record: Record) -> str:
    """The end of what a baseline's commands and the verifier printed."""
    trace = decode_trace(record.evidence) if record.evidence else Transcript()
    parts = []
    for done in commands_in(trace):
        result = done.result
        how = "timed out" if result.timed_out else f"exited with {result.exit_code}"
        command = shorten(done.command, 100, placeholder=" …")
        parts.append(f"\n  `{command}` {how}{excerpt(result.stdout)}{excerpt(result.stderr)}")
    if printed := excerpt(trace.observed(VERIFIER_OUTPUT) or ""):
        parts.append(f"\n  The verifier printed:{printed}")
    return "".join(parts)


def _loss(method: Method, record: Record) -> str | None:
    if record.evidence:
        return loss_in(decode_trace(record.evidence), method)
    return record.message
