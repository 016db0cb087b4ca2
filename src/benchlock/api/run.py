"""Running an experiment."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.project import Project
from benchlock.core.variables import Variables, using
from benchlock.pipeline.job import Job, Scope
from benchlock.pipeline.run import require_scores, run_stages
from benchlock.report.results import Results

Names = str | int | Sequence[str | int] | None


def run(
    experiment: str,
    *overrides: str,
    project: str | Path | None = None,
    models: Names = None,
    only: Names = None,
    draft: bool = False,
    dev: bool = False,
    again: str | None = None,
    sample: int | None = None,
    yes: bool = False,
) -> Results:
    """Freeze the plan, call what is missing, and return the results, as `benchlock run` does.

    It spends from the experiment's allowance. Where none is granted, it calls only if `yes` is
    true. If a run that it was asked for ends with no score, it raises `IncompleteError`.
    """
    if strays := [each for each in overrides if "=" not in str(each) and str(each)[:1] != "~"]:
        raise BenchlockError(f"{strays[0]!r} is not an override such as 'repeats=3'")
    with using(Variables(found := Project.find(project))):
        job = Job.from_arguments([f"experiment={experiment}", *overrides], found)
        job = narrowed(
            job, models=models, only=only, draft=draft, dev=dev, again=again, sample=sample
        )
        results, _, unscored = run_stages(job, consent=lambda _worst_case: yes is True)
    require_scores(unscored)
    return results


def narrowed(
    job: Job,
    *,
    models: Names,
    only: Names,
    draft: bool,
    dev: bool,
    again: str | None,
    sample: int | None,
) -> Job:
    scope = Scope.of(
        draft=draft or job.bare, dev=dev, again=again, only=_listed(only), sample=sample
    )
    return replace(job, models=_listed(models) or job.models, scope=scope)


def _listed(names: Names) -> list[str]:
    """An empty choice is refused, since taking it for no choice would spend on everything."""
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    if not (found := list(dict.fromkeys(map(str, names)))):
        raise BenchlockError("--filter and --models each need at least one name")
    return found
