"""Commands that test a suite, allow spending and call models."""

import math
import sys
from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Argument, Option

from benchlock.cli.arguments import Filter, Overrides, names
from benchlock.console import note
from benchlock.errors import BenchlockError, CheckFailedError, IncompleteError
from benchlock.escaping import printable

# Far above any budget, and low enough for the ledger's integers.
_MOST_CALLS, _MOST_USD = 10**12, 10**9


def run(
    overrides: Overrides = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the messages and the worst-case cost.")
    ] = False,
    draft: Annotated[
        bool, Option("--draft", help="Run the files as they stand, and freeze nothing.")
    ] = False,
    dev: Annotated[bool, Option("--dev", help="A draft on the development cases.")] = False,
    only: Filter = None,
    models: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Only these models, with commas between.")
    ] = None,
    again: Annotated[
        str | None, Option(metavar="REASON", help="Repeat finished runs, as unplanned.")
    ] = None,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Where no allowance is granted, spend this once.")
    ] = False,
) -> None:
    """Freeze the plan, call what is missing, and report."""
    from benchlock.experiment.job import Job
    from benchlock.pipeline.run import run
    from benchlock.report.terminal import print_results

    if again is not None and not again.strip():
        raise BenchlockError("--again needs a reason, which the report will show")
    if (only and not names(only)) or (models and not names(models)):
        raise BenchlockError("--filter and --models each need at least one name")
    job = Job.from_arguments(overrides or [])
    job = replace(
        job,
        draft=draft or job.draft,
        dev=dev,
        only=names(only),
        models=names(models) or job.models,
        again=again,
    )
    if dry_run:
        from benchlock.actions.preparing.dry_run import dry_run as describe

        for line in describe(job):
            print(printable(line))
        return
    results, unscored = run(job, partial(_consents, yes))
    print_results(results)
    if unscored:
        raise IncompleteError(f"no score for {', '.join(unscored)}; the notes above say why")


def _consents(yes: bool, worst_case: object) -> bool:
    note(f"Worst case: {worst_case}.")
    if yes:
        return True
    print(
        "No allowance is granted. Go ahead this once? [y/N] ", end="", file=sys.stderr, flush=True
    )
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        note("")
    return answer.strip().lower() in ("y", "yes")


def use(name: Annotated[str, Argument(help="A file under conf/experiment/.")]) -> None:
    """Make an experiment the current one."""
    from benchlock.config.compose import make_current
    from benchlock.project import Project

    make_current(Project.find(), name)
    print(f"{name} is now the current experiment.")


def grant(
    overrides: Overrides = None,
    calls: Annotated[
        int | None, Option(min=0, max=_MOST_CALLS, help="The most calls, retries included.")
    ] = None,
    usd: Annotated[float | None, Option(min=0, max=_MOST_USD, help="The most US dollars.")] = None,
) -> None:
    """Set the experiment's allowance, or show it. What earlier grants spent still counts."""
    from benchlock.actions.preparing.grant import grant
    from benchlock.experiment.budget import describe
    from benchlock.experiment.job import Job

    if usd is not None and math.isnan(usd):
        raise BenchlockError("--usd must be a number")
    job = Job.from_arguments(overrides or [])
    if (allowance := grant(job, calls, usd)) is None:
        raise BenchlockError(f"{job.config.name} has no allowance: give --calls, --usd or both")
    print(f"The allowance of {job.config.name}: {describe(allowance)}.")


def check(overrides: Overrides = None, only: Filter = None) -> None:
    """Test a suite with no model: its oracle, baselines and known wrong answers."""
    from benchlock.actions.preparing.check import check
    from benchlock.experiment.job import Job

    faults = 0
    for finding in check(replace(Job.from_arguments(overrides or []), only=names(only))):
        faults += finding.is_fault
        print(printable("FAULT: " * finding.is_fault + finding.text), flush=True)
    if faults:
        raise CheckFailedError(f"the suite has {faults} fault(s)")
    print("The suite passes its own test.")
