"""Writing the task's file. All that comes from a suite enters it as a Python literal."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from benchlock.config.schema import Execution
from benchlock.exchange.kaggle import playing
from benchlock.exchange.kaggle.excerpts import excerpts
from benchlock.store.plan import Plan
from benchlock.store.scenarios import Scenarios

# The first two are all that a suite's own code may import.
_MODULES = ("benchlock", "benchlock.checks", playing.__name__)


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
            (asdict(replace(each, fewshot=())), body["messages"])
            for each, body in zip(scenarios, bodies, strict=True)
        ],
        library=excerpts(_MODULES),
    )
