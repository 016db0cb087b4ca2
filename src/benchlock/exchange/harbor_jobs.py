"""A finished Harbor job, kept and scored as one unplanned run for each agent and model."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from benchlock.console import note
from benchlock.core.task import HarborTask
from benchlock.core.transcript import Ending, Event, Transcript
from benchlock.errors import BenchlockError
from benchlock.exchange.atif import events_from_atif
from benchlock.exchange.imports import Imported, import_run
from benchlock.experiment.job import Job
from benchlock.experiment.proposal import Proposal
from benchlock.observers.verifier import REWARDS
from benchlock.store.documents import read_text, validated
from benchlock.store.files import shown
from benchlock.store.records import Record, closing_record
from benchlock.store.runs import Run
from benchlock.store.traces import encode_trace
from benchlock.wording import listed

_RESULT = "result.json"
# Harbor grades these trials all the same. Here they are the model's failures, as in any run.
_ENDINGS = {
    "AgentTimeoutError": Ending.OUT_OF_TIME,
    "NonZeroAgentExitCodeError": Ending.CRASHED,
    "ContextWindowExceededError": Ending.OUT_OF_CONTEXT,
    "ContextLengthExceededError": Ending.OUT_OF_CONTEXT,
    "OutputTokenExceededError": Ending.CUT_OFF,
    "OutputLengthExceededError": Ending.CUT_OFF,
    "AgentSafetyRefusalError": Ending.REFUSAL,
    "ContentPolicyViolationError": Ending.REFUSAL,
}


class _Model(BaseModel):
    name: str


class _Agent(BaseModel):
    name: str
    version: str
    model_info: _Model | None = None

    @property
    def label(self) -> str:
        model = [self.model_info.name] if self.model_info else []
        return "-".join(["harbor", self.name, *model])


class _Verifier(BaseModel):
    rewards: dict[str, FiniteFloat] | None = None


class _Exception(BaseModel):
    exception_type: str


class _Result(BaseModel):
    task_name: str
    agent_info: _Agent
    started_at: str | None = None
    verifier_result: _Verifier | None = None
    exception_info: _Exception | None = None
    reward_valid: bool | None = None


class _LockedTask(BaseModel):
    digest: str


class _Lock(BaseModel):
    task: _LockedTask | None = None


@dataclass(frozen=True)
class _JobTrial:
    folder: Path
    result: _Result
    lock: _Lock


def import_job(job: Job, folder: Path, model: str | None, condition: str) -> list[Run]:
    """`model` names the run of a job that has one agent, and picks one of a job that has more."""
    agents: dict[str, list[_JobTrial]] = defaultdict(list)
    for trial in _trials(folder):
        agents[trial.result.agent_info.label].append(trial)
    if model and len(agents) > 1 and model not in agents:
        raise BenchlockError(f"--model: leave it out, or give one of {listed(sorted(agents), 10)}")
    if model:
        agents = {model: agents.get(model) or next(iter(agents.values()))}
    return [
        import_run(job, name, condition, partial(_imported, trials))
        for name, trials in sorted(agents.items())
    ]


def _trials(folder: Path) -> list[_JobTrial]:
    files = sorted(folder.glob(f"*/{_RESULT}"))
    if not (files and (folder / _RESULT).is_file()):
        raise BenchlockError(
            f"{shown(folder)} is not a Harbor job: give the folder with {_RESULT} and the trials"
        )
    if not _json(folder / _RESULT).get("finished_at"):
        raise BenchlockError(f"the job {shown(folder)} has not finished: let Harbor finish it")
    trials = []
    for file in files:
        lock = file.with_name("lock.json")
        locked = validated(_Lock, _json(lock) if lock.exists() else {}, shown(lock))
        trials.append(_JobTrial(file.parent, validated(_Result, _json(file), shown(file)), locked))
    # Repeats are numbered in the order in which they began.
    return sorted(trials, key=lambda trial: trial.result.started_at or "")


def _imported(trials: Sequence[_JobTrial], suite: Proposal) -> Imported:
    tasks = {each.id: each.task for each in suite.scenarios if isinstance(each.task, HarborTask)}
    if not tasks:
        raise BenchlockError(
            f"{suite.plan.experiment} is not a suite of Harbor tasks: name the experiment "
            "that holds the job's tasks, with experiment=NAME"
        )
    by_version = {(task.name, task.digest): name for name, task in tasks.items()}
    by_name = {task.name: name for name, task in tasks.items()}
    records, repeats = [], Counter[str]()
    for trial in trials:
        theirs, locked = trial.result.task_name, trial.lock.task
        name = by_name.get(theirs, theirs)
        if locked and name in tasks:
            name = by_version.get((theirs, locked.digest)) or _other_version(trial)
        records.append(_record(trial, name, repeats[name]))
        repeats[name] += 1
    agent = trials[0].result.agent_info
    notes: dict[str, Any] = {"agent": agent.name, "agent_version": agent.version}
    if unlocked := sum(trial.lock.task is None for trial in trials):
        note(f"warning: {unlocked} trial(s) have no lock.json, and are matched by name alone")
        notes["unchecked_digests"] = unlocked
    return Imported(records, notes)


def _other_version(trial: _JobTrial) -> str:
    raise BenchlockError(
        f"{shown(trial.folder)} ran another version of {trial.result.task_name}, as its digest "
        "differs: point `suite` at the tasks that the job ran"
    )


def _record(trial: _JobTrial, scenario_id: str, repeat: int) -> Record:
    result = trial.result
    error = result.exception_info.exception_type if result.exception_info else None
    rewards = result.verifier_result.rewards if result.verifier_result else None
    # Older releases of Harbor do not say whether a reward is valid.
    is_valid = error in (None, *_ENDINGS) if result.reward_valid is None else result.reward_valid
    if not (rewards and is_valid):
        # The exception's message is left out, as it often holds paths of another machine.
        loss = "harbor", f"Harbor has no valid reward: {error or 'none was written'}"
        return closing_record(scenario_id, repeat, loss=loss)
    events = _events(trial.folder / "agent" / "trajectory.json")
    ending = _ENDINGS.get(error, Ending.CRASHED) if error else Ending.FINISHED
    transcript = Transcript([*events, REWARDS.of(rewards)], ending)
    return closing_record(scenario_id, repeat, evidence=encode_trace(transcript))


def _events(path: Path) -> list[Event]:
    try:
        return events_from_atif(_json(path)) if path.exists() else []
    except (BenchlockError, LookupError, TypeError, AttributeError):
        note(f"warning: {shown(path)} is not valid ATIF, so only the trial's rewards are kept")
        return []


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError):
        raise BenchlockError(f"{shown(path)} is not a JSON object: copy the job again") from None
