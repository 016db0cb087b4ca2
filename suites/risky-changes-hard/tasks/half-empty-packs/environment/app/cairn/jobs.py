"""Job files."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

from . import patterns
from .errors import BadJob
from .restore import PARTIAL
from .retention import Policy

KEYS = {"repository", "source", "exclude", "cache", "host", "keep"}

# Left out of every backup: our own unfinished files, Office's owner files (~$budget.xlsx), and
# each user's wastebasket (.Trash-1000).
LITTER = (PARTIAL, "~$", ".Trash-")


@dataclass(frozen=True)
class Job:
    repository: Path
    source: Path
    cache: Path
    excludes: tuple
    host: str | None
    keep: Policy


def _path(folder, text):
    return folder / Path(text).expanduser()


def _policy(table):
    if unknown := set(table) - {each.name for each in fields(Policy)}:
        raise BadJob(f"keep.{min(unknown)} is not a setting")
    return Policy(**table)


def parse(settings, folder):
    """Relative paths start from `folder`."""
    if unknown := set(settings) - KEYS:
        raise BadJob(f"{min(unknown)} is not a setting")
    for key in ("repository", "source"):
        if key not in settings:
            raise BadJob(f"the job must name its {key}")
    exclude = settings.get("exclude", [])
    if not isinstance(exclude, list):
        raise BadJob("exclude must be a list")
    return Job(
        repository=_path(folder, settings["repository"]),
        source=_path(folder, settings["source"]),
        cache=_path(folder, settings.get("cache", "~/.cache/cairn")),
        excludes=patterns.validate(exclude) + LITTER,
        host=settings.get("host"),
        keep=_policy(settings.get("keep", {})),
    )


def load(path):
    path = Path(path)
    try:
        return parse(tomllib.loads(path.read_text()), path.parent)
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise BadJob(f"cannot read {path}: {error}") from None
