"""Arguments that several commands share."""

import re
from typing import Annotated

from typer import Argument, Option

from benchlock.core.errors import BenchlockError
from benchlock.pipeline.job import Job

RUN_HELP = "A run's label, a model, model/condition, or a run's id or its ending."

Overrides = Annotated[
    list[str] | None,
    Argument(
        metavar="[OVERRIDE]...",
        help="Hydra overrides, such as experiment=NAME or repeats=3, or the path of a suite.",
    ),
]
Filter = Annotated[
    list[str] | None,
    Option(
        "--filter",
        metavar="IDS",
        help=r"Only these scenarios, with commas between. Write \, for a comma in an id.",
    ),
]
Details = Annotated[
    bool, Option("--details", help="Also print the comparisons, the failures and the cost.")
]
IncludeGated = Annotated[
    bool, Option("--include-gated", help="You have the right to hand on a gated data set's rows.")
]
Models = Annotated[
    list[str] | None, Option(metavar="NAMES", help="Only these models, with commas between.")
]


def names(lists: list[str] | None) -> list[str]:
    """From an option that may be repeated, and may hold commas. `\\,` is a comma within a name."""
    parts = (part for each in lists or () for part in re.split(r"(?<!\\),", each))
    found = (part.replace("\\,", ",").strip() for part in parts)
    return list(dict.fromkeys(filter(None, found)))


def experiments_in(overrides: list[str]) -> list[str]:
    named = (each.partition("=")[2] for each in overrides if each.startswith("experiment="))
    return list(dict.fromkeys(named))


def job_of(overrides: list[str] | None) -> Job:
    return Job.from_arguments(overrides or [])


def planned_job(overrides: list[str] | None) -> Job:
    """For a command that changes an experiment's own plan."""
    job = job_of(overrides)
    if job.bare:
        raise BenchlockError("a suite's path has no plan: name an experiment with experiment=NAME")
    if job.config.name != job.written.name:
        raise BenchlockError("`name` cannot be overridden: choose one with experiment=NAME")
    return job


def storable(text: str) -> str:
    """A shell can pass bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()
