"""Exporting an experiment's questions as a Kaggle Benchmarks task."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from benchlock.config.schema import Execution
from benchlock.core.errors import BenchlockError
from benchlock.core.files import write_file
from benchlock.core.versions import RUN_PYTHON
from benchlock.exchange.gated import refuse_gated
from benchlock.exchange.kaggle import playing
from benchlock.exchange.kaggle.excerpts import excerpts
from benchlock.models.encoding import without
from benchlock.pipeline.freeze import refuse_drift, vet
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.vetting.leaks import refuse_suite_leaks
from benchlock.solvers import solver_for
from benchlock.solvers.base import Question
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.scenarios import Scenarios

_MODEL = "kaggle"
_FEWEST_RETRIES = 10
_NOT_CARRIED = ("images", "tools", "follow_ups", "continuations", "generation")
_NOT_SCORED = ("assertions", "imported", "math", "tool_call")
# The first two are all that a suite's own code may import.
_MODULES = ("benchlock", "benchlock.checks", playing.__name__)


def export_kaggle(
    job: Job,
    output: Path | None,
    condition: str | None,
    calls: int | None,
    include_gated: bool = False,
) -> tuple[Path, int]:
    """The task's file, and the most calls that one execution of it makes."""
    generated = generate(job)
    plan, scenarios = generated.selected.plan, generated.selected.scenarios
    if plan.scoring.method.suites or plan.scoring.method.weights:
        raise BenchlockError("a Kaggle task cannot weigh suites or tasks: export one at a time")
    refuse_gated(plan.gated, include_gated)
    condition = _condition(plan, condition)
    scenarios = scenarios.under(condition)
    used = {*plan.request.sends, *(["images"] if scenarios.images else [])}
    if refused := [name for name in _NOT_CARRIED if name in used]:
        raise BenchlockError(f"a Kaggle task cannot carry the suite's {' or '.join(refused)}")
    # Kaggle chooses the model, and speaks Chat Completions to all of them.
    models = {_MODEL: PlannedModel(provider="openai", name=_MODEL)}
    request = plan.request.model_copy(update={"models": models})
    solver = solver_for(plan.model_copy(update={"request": request}), _MODEL, condition)
    if type(solver) is not Question:
        raise BenchlockError("only a suite of single questions can become a Kaggle task")
    if (scorer := plan.scoring.method.scorer.name) in _NOT_SCORED:
        raise BenchlockError(f"a Kaggle task cannot be scored by {scorer}")
    if plan.scoring.method.vote:
        raise BenchlockError("a Kaggle task cannot be scored by a vote")
    if (method := plan.scoring.method).is_observed:
        needed = method.scorer.name if method.scorer.observes else RUN_PYTHON
        raise BenchlockError(
            f"a Kaggle task cannot be scored by {needed}: it has no record of findings"
        )
    if not job.scope.is_draft and job.store.is_bound():
        refuse_drift(job.store, generated.written)
    trials = len(scenarios) * plan.request.repeats
    calls = calls or trials + max(_FEWEST_RETRIES, trials // 10)
    if calls < trials:
        raise BenchlockError(f"--calls {calls} can never finish: the task has {trials} trials")
    vet(generated.selected)
    refuse_suite_leaks(job, generated.selected)
    bodies = [json.loads(solver.first_request(scenario)) for scenario in scenarios]
    if plan.request.repeats > 1:  # A task has one set of settings, and one seed is one sample.
        bodies = [without(body, "seed") for body in bodies]
    name = f"{task_name(plan, condition)}.py"
    path = output if output and output.suffix == ".py" else (output or Path()) / name
    write_file(path, task_file(plan, condition, scenarios, bodies, job.config.execution, calls))
    return path, calls


def _condition(plan: Plan, chosen: str | None) -> str:
    known = list(plan.request.conditions)
    if chosen is None and len(known) == 1:
        return known[0]
    if chosen is None or chosen not in known:
        raise BenchlockError(f"a task has one condition: give --condition {' or '.join(known)}")
    return chosen


def task_name(plan: Plan, condition: str) -> str:
    """Kaggle wants the name to be the task's slug."""
    parts = [plan.experiment, condition] if len(plan.request.conditions) > 1 else [plan.experiment]
    return re.sub(r"[^a-z0-9]+", "-", "-".join(parts).lower()).strip("-")


def task_file(
    plan: Plan,
    condition: str,
    scenarios: Scenarios,
    bodies: Sequence[Mapping[str, Any]],
    execution: Execution,
    max_calls: int,
) -> str:
    """`bodies` are the scenarios' Chat Completions requests."""
    jinja = Environment(undefined=StrictUndefined, keep_trailing_newline=True)
    # One line of ASCII, so no text can end its string or pass for a notebook's cell marker.
    jinja.filters["literal"] = ascii
    pacing = execution.model_dump(include={"max_attempts", "backoff_s", "max_wait_s"})
    system = plan.request.conditions[condition].system
    return jinja.from_string(Path(__file__).with_name("task.py.jinja").read_text()).render(
        name=task_name(plan, condition),
        plan=plan.hash,
        condition=condition,
        repeats=plan.request.repeats,
        limits={"max_calls": max_calls, **pacing},
        timeout_s=execution.timeout_s,
        settings={key: bodies[0][key] for key in bodies[0] if key not in ("model", "messages")},
        scoring=plan.scoring.content(),
        cases=[
            (asdict(replace(each, fewshot=(), condition_system=system)), body["messages"])
            for each, body in zip(scenarios, bodies, strict=True)
        ],
        library=excerpts(_MODULES),
    )
