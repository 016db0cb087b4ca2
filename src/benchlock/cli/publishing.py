"""Commands that make an experiment ready to be shown to others. None of them calls a model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchlock.cli.arguments import Overrides, names
from benchlock.errors import BenchlockError
from benchlock.escaping import printable


def freeze(overrides: Overrides = None) -> None:
    """Freeze the plan and call nothing, so that it can be pushed before the first call."""
    from benchlock.experiment.job import Job
    from benchlock.experiment.ledgers import reconciled
    from benchlock.pipeline.freeze import freeze
    from benchlock.pipeline.generate import generate

    job = Job.from_arguments(overrides or [])
    if job.bare:
        raise BenchlockError("a plan needs an experiment's file: name it with experiment=NAME")
    with reconciled(job.store, job.config.execution.ledger) as archive:
        generated = generate(job)
        freeze(job, generated, archive.is_bound())
    print(f"{job.config.name}: plan {generated.written.plan.hash}")


def publish(
    overrides: Overrides = None,
    output: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="By default bundles/, which git ignores."),
    ] = None,
    allow: Annotated[
        list[str] | None, Option(metavar="NAME", help="A finding of the scan to publish anyway.")
    ] = None,
) -> None:
    """Scan the experiment for leaks, and write it as one content-addressed bundle."""
    from benchlock.exchange.publish import publish
    from benchlock.experiment.job import Job
    from benchlock.store.files import shown

    bundle, digest = publish(Job.from_arguments(overrides or []), output, names(allow))
    print(printable(f"{shown(bundle)}\nSHA-256: {digest}"))
