"""Score outputs that were recorded elsewhere, as an unplanned run."""

from functools import partial
from pathlib import Path

from typer import Argument, Option

from benchlock.analysis.results import SCORED
from benchlock.cli.arguments import Details, Overrides, job_of
from benchlock.errors import BenchlockError
from benchlock.exchange.harbor_jobs import import_job
from benchlock.exchange.imports import import_run, read_outputs
from benchlock.pipeline.rebuild import rebuild
from benchlock.pipeline.run import require_scores
from benchlock.report.terminal import print_results


def import_(
    file: Path = Argument(
        metavar="FILE",
        help="A table with id, output and, optionally, repeat; or a Harbor job's folder.",
    ),
    overrides: Overrides = None,
    model: str | None = Option(
        None, metavar="NAME", help="What to call the model. It needs no file. A table needs this."
    ),
    condition: str = Option(
        "default", metavar="NAME", help="The condition that the outputs were made under."
    ),
    output_column: str = Option(
        "output", metavar="COLUMN", help="A column, or a dotted path into nested objects."
    ),
    details: Details = False,
) -> None:
    if not all(
        name.strip() and name.isprintable() for name in (model, condition) if name is not None
    ):
        raise BenchlockError("--model and --condition each need a name, on one line")
    job = job_of(overrides)
    model, condition = model and model.strip(), condition.strip()
    if file.is_dir():
        runs = import_job(job, file, model, condition)
    elif model:
        runs = [import_run(job, model, condition, partial(read_outputs, file, output_column))]
    else:
        raise BenchlockError("--model is missing: say what to call the model of these outputs")
    results = rebuild(job.store)
    print_results(results, details)
    scored = {each.run_id for each in results.runs if each.status == SCORED}
    require_scores([run.id for run in runs if run.id not in scored])
