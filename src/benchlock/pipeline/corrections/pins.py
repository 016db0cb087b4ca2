"""Pinning a recorded answer to its right verdict."""

from pathlib import Path

from filelock import FileLock

from benchlock.core.errors import BenchlockError
from benchlock.core.reply import TrialKey
from benchlock.pipeline.corrections.rescoring import recorded_replies
from benchlock.pipeline.job import Job
from benchlock.pipeline.rebuild import derived
from benchlock.pipeline.vetting.pins import Pin, Pins, asked_in, pin_files, read_pins
from benchlock.store.ignoring import hide_gated
from benchlock.store.plan import own_name, suite_of
from benchlock.store.records import ANSWERED
from benchlock.store.snapshot import chosen_repeat, find_run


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
    suite = suite_of(scenario_id) if reported.scoring_plan.scoring.method.suites else None
    if suite not in job.config.suites:
        raise BenchlockError(f"the experiment no longer has the suite of {scenario_id}")
    key = key._replace(scenario_id=own_name(scenario_id) if suite else scenario_id)
    new = Pin(
        scenario_id=key.scenario_id,
        asked=asked_in(next(reported.scenarios.pick([scenario_id]))),
        run_id=reported.id,
        repeat=reply.repeat,
        passed=passed,
        note=note,
        text=reply.text,
        finish_reason=reply.finish_reason,
        trace=reply.trace,
        tool_calls=reply.tool_calls,
        condition_system=reported.condition_system,
    )
    path = pin_files(job, job.config.suites[suite])[-1]
    if reported.plan.gated:
        hide_gated(job.project, path)
    with FileLock(job.store.derived / ".pinning"):
        kept = [
            each for each in read_pins(path) if (each.run_id, each.scenario_id, each.repeat) != key
        ]
        Pins(pins=[*kept, new]).write(path)
    return path
