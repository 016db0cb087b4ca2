"""Commands that find and correct a benchmark's own mistakes. None of them calls a model."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from benchlock.cli.arguments import Overrides
from benchlock.console import note
from benchlock.errors import BenchlockError
from benchlock.escaping import printable

if TYPE_CHECKING:
    from benchlock.experiment.job import Job


class Deserved(StrEnum):
    PASS = "pass"
    FAIL = "fail"


def amend(
    overrides: Overrides = None,
    *,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. The report will show it.")],
    withhold: Annotated[
        list[str] | None,
        Option(
            metavar="RUN:SCENARIO[:REPEAT]",
            help="Instead, remove a leaked trial's bodies, and keep its hashes and verdict.",
        ),
    ] = None,
    merge: Annotated[
        bool, Option("--merge", help="Join amendments that were made in two clones or branches.")
    ] = False,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Move to the newest versions of the built-in scoring.")
    ] = False,
) -> None:
    """Record a change to the labels, the scoring or the models of a plan that binds."""
    from benchlock.corrections import amend as amending
    from benchlock.corrections import withhold as withholding
    from benchlock.report.terminal import print_results

    if not (reason := _storable(reason).strip()):
        raise BenchlockError("--reason cannot be empty: the report will show it")
    if withhold and (merge or upgrade):
        raise BenchlockError("--withhold changes no scoring: give --merge or --upgrade apart")
    job = replace(_experiment(overrides), upgrade=upgrade, merge=merge)
    if not withhold:
        print_results(amending.amend(job, reason))
        return
    print_results(withholding.withhold(job, withhold, reason))
    note(
        "The bodies are gone from data/ and the ledger. If they were committed, git history still "
        "has them, as does any DVC cache or remote, bundle, site or pin made earlier. "
        "Revoke a leaked secret."
    )


def fork(
    name: Annotated[str, Argument(help="The successor's name.")], overrides: Overrides = None
) -> None:
    """Start a successor experiment, to change what models are sent. Overrides are written in."""
    from benchlock.corrections.fork import fork

    job = _experiment(overrides)
    fork(job, name, overrides or [])
    print(
        f"conf/experiment/{name}.yaml succeeds {job.written.name}, and is now the current "
        "experiment. It binds from its first planned call, and has no allowance yet."
    )


def review(
    overrides: Overrides = None,
    top: Annotated[int, Option(min=1, help="How many scenarios to show.")] = 10,
) -> None:
    """List the labels most likely to be wrong: those that most models fail, and fail alike."""
    from benchlock.corrections.review import evidence, review

    suspects = review(_experiment(overrides, needs_file=False).store)
    rest = f" These are the first {top}; --top shows more." * (len(suspects) > top)
    print(f"Most models fail {len(suspects)} scenario(s).{rest}")
    print("Baselines, broken formats, unfinished replies and lost trials are not counted.")
    for rank, suspect in enumerate(suspects[:top], start=1):
        print(printable(f"\n{rank}. " + "\n".join(evidence(suspect))))


def pin(
    run: Annotated[str, Argument(help="A model's name, a run's id, or that id's ending.")],
    scenario: Annotated[str, Argument(help="A scenario's id.")],
    overrides: Overrides = None,
    *,
    verdict: Annotated[Deserved, Option(case_sensitive=False, help="What the answer deserves.")],
    repeat: Annotated[int | None, Option(min=0, help="Which repeat, from 0.")] = None,
    why: Annotated[str | None, Option("--note", metavar="TEXT", help="Kept with the pin.")] = None,
) -> None:
    """Keep a recorded answer with its right verdict, for `check` to test the scorer on."""
    from benchlock.corrections.pins import pin
    from benchlock.store.files import shown

    job = _experiment(overrides, needs_file=False)
    path = pin(job, run, scenario, repeat, verdict is Deserved.PASS, why and _storable(why))
    print(printable(f"Pinned in {shown(path)}. `benchlock check` now needs it to {verdict}."))


def _experiment(overrides: list[str] | None, needs_file: bool = True) -> "Job":
    from benchlock.experiment.job import Job

    job = Job.from_arguments(overrides or [])
    if needs_file and job.bare:
        raise BenchlockError("a suite's path has no plan: name an experiment with experiment=NAME")
    if needs_file and job.config.name != job.written.name:
        raise BenchlockError("`name` cannot be overridden: choose one with experiment=NAME")
    return job


def _storable(text: str) -> str:
    """A shell can pass bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()
