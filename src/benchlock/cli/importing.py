"""The command that scores outputs recorded elsewhere."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchlock.cli.arguments import Overrides
from benchlock.errors import BenchlockError, IncompleteError


def import_(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with id, output and, optionally, repeat.")
    ],
    model: Annotated[str, Option(metavar="NAME", help="What to call the model. It needs no file.")],
    overrides: Overrides = None,
    condition: Annotated[
        str, Option(metavar="NAME", help="The condition that the outputs were made under.")
    ] = "default",
    output_column: Annotated[
        str, Option(metavar="COLUMN", help="A column, or a dotted path into nested objects.")
    ] = "output",
) -> None:
    """Score outputs that were recorded elsewhere, as an unplanned run."""
    from benchlock.formats.terminal import print_results
    from benchlock.pipeline.imports import import_run, read_outputs
    from benchlock.pipeline.job import Job
    from benchlock.pipeline.rebuild import rebuild
    from benchlock.results.model import SCORED

    if not all(name.strip() and name.isprintable() for name in (model, condition)):
        raise BenchlockError("--model and --condition each need a name, on one line")
    job = Job.from_arguments(overrides or [])
    read = partial(read_outputs, file, output_column)
    run = import_run(job, model.strip(), condition.strip(), read)
    results = rebuild(job.store)
    print_results(results)
    if not any(each.run_id == run.id and each.status == SCORED for each in results.runs):
        raise IncompleteError(f"no score for {run.id}; the notes above say why")
