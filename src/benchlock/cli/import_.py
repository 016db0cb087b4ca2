"""Score outputs that were recorded elsewhere, as an unplanned run."""

import os
from collections.abc import Sequence
from pathlib import Path

from typer import Argument, Option

from benchlock.cli.arguments import Details, Overrides, experiments_in, job_of
from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.project import Project
from benchlock.core.wording import listed
from benchlock.exchange.importers import importer_of
from benchlock.exchange.imports import Options, Source, import_run
from benchlock.pipeline.job import Job
from benchlock.pipeline.rebuild import rebuild
from benchlock.pipeline.run import require_scores
from benchlock.report.pages.terminal import print_results
from benchlock.report.results import SCORED


def import_(
    file: Path = Argument(
        metavar="FILE",
        help="A table of outputs, an Inspect log, lm-eval's samples or a Harbor job. "
        "Further logs or jobs add repeats.",
    ),
    overrides: Overrides = None,
    model: str | None = Option(
        None, metavar="NAME", help="What to call the model. It needs no file. A table needs this."
    ),
    condition: str = Option(
        "default", metavar="NAME", help="The condition that the outputs were made under."
    ),
    output_column: str = Option(
        "output", metavar="COLUMN", help="A column, or a dotted path such as choices.0.text."
    ),
    id_column: str | None = Option(
        None, metavar="COLUMN", help="Where the ids are. By default, as in the suite."
    ),
    score: str | None = Option(
        None, metavar="NAME", help="The log's own score that a new suite keeps, if not the first."
    ),
    scorer: str | None = Option(
        None, metavar="NAME", help="A built-in scorer for a new suite, in place of the log's."
    ),
    details: Details = False,
) -> None:
    if not all(
        name.strip() and name.isprintable() for name in (model, condition) if name is not None
    ):
        raise BenchlockError("--model and --condition each need a name, on one line")
    options = Options(
        model=model and model.strip(),
        id_column=id_column,
        output_column=output_column,
        score=score,
        scorer=scorer,
    )
    more = [each for each in overrides or () if _is_like(file, Path(each))]
    sources = _sources([file, *map(Path, more)], options)
    job = _job(sources[0], [each for each in overrides or () if each not in more])
    runs = [import_run(job, source, condition.strip()) for source in sources]
    results = rebuild(job.store)
    print_results(results, details)
    ids = {run.id for run in runs}
    unscored = [each for each in results.runs if each.run_id in ids and each.status != SCORED]
    # No limit gives a score to a suite that lost most of its trials.
    absent = {x.suite for each in unscored for x in each.suites if 2 * x.lost > x.trials}
    if absent:
        note(
            f"A battery's mean needs all of its suites. Add the outputs for "
            f"{listed(sorted(absent))}, and import them all together."
        )
    elif lost := [each.lost for each in unscored if each.loss_limit < each.lost < each.trials]:
        note(
            f"To score the trials that are not lost, set `max_lost: {max(lost)}` in the "
            "experiment's file and run `benchlock amend`."
        )
    require_scores([each.run_id for each in unscored])


def _is_like(first: Path, other: Path) -> bool:
    """Whether an argument is one more file to import, and no override or suite."""
    if not os.path.lexists(other) or other.suffix in (".yaml", ".yml"):
        return False
    importer = importer_of(other)
    if importer and importer is not importer_of(first):
        raise BenchlockError(f"{shown(first)} and {shown(other)} differ in kind: import them apart")
    return importer is not None


def _sources(paths: Sequence[Path], options: Options) -> Sequence[Source]:
    if (importer := importer_of(paths[0])) is None:
        raise BenchlockError(
            f"{shown(paths[0])} is not a Harbor job: give the folder with result.json and the "
            "trials, or a log's own file"
        )
    # A file that is named twice must not count as two repeats.
    once = {path.resolve(): path for path in paths}
    sources = importer.sources(list(once.values()), options)
    if (options.score or options.scorer) and not sources[0].suite:
        raise BenchlockError("--score and --scorer are for a log, of which a suite can be made")
    return sources


def _job(source: Source, overrides: list[str]) -> Job:
    """A log goes to the experiment that is named, or else to its task's, which is made if new."""
    if not source.suite or any(map(os.path.lexists, overrides)):
        return job_of(overrides)
    name, *others = experiments_in(overrides) or [str(source.task)]
    if not others and not (project := Project.find()).experiment_file(name).exists():
        source.suite().add_to(project, name, overrides)
    return job_of([f"experiment={name}", *overrides])
