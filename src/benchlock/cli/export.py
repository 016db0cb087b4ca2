"""Write a leaderboard for a paper, or other tools' formats."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from benchlock.cli.arguments import IncludeGated, Overrides, experiments_in, job_of
from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import printable
from benchlock.core.files import write_file
from benchlock.exchange.atif import export_atif
from benchlock.exchange.gated import refuse_gated
from benchlock.exchange.kaggle.export import export_kaggle
from benchlock.exchange.leaderboard import export_figure, export_latex
from benchlock.suites.harbor.assembly import export_tasks
from benchlock.suites.loading import locate

export = Typer(no_args_is_help=True, rich_markup_mode=None)


Unplanned = Annotated[
    bool, Option("--unplanned", help="The unplanned runs, though there are planned ones.")
]


@export.command()
def figure(
    overrides: Overrides = None,
    out: Path = Option(
        Path("leaderboard.svg"), metavar="FILE", dir_okay=False, help="Ends in .svg, .pdf or .png."
    ),
    unplanned: Unplanned = False,
    curve: bool | None = Option(
        None, "--curve/--no-curve", help="By default, a curve if every model is on one."
    ),
    suite: str | None = Option(None, metavar="NAME", help="The curve on one suite of a battery."),
) -> None:
    """Draw the leaderboard with its intervals and groups, or the curve over checkpoints."""
    export_figure(job_of(overrides).store, out, unplanned, curve, suite)
    print(printable(f"Wrote {out}."))


@export.command()
def latex(
    overrides: Overrides = None,
    out: Path | None = Option(
        None, metavar="FILE", dir_okay=False, help="By default, standard output."
    ),
    unplanned: Unplanned = False,
) -> None:
    """Write the leaderboard as a LaTeX table, one for each experiment that is named."""
    chosen = [[f"experiment={name}"] for name in experiments_in(overrides or [])]
    rest = [each for each in overrides or () if [each] not in chosen]
    jobs = [job_of([*each, *rest]) for each in chosen or [[]]]
    table = "\n".join(export_latex(job.store, unplanned) for job in jobs)
    if out:
        write_file(out, table)
    print(printable(f"Wrote {out}.") if out else table.rstrip())


@export.command()
def atif(
    overrides: Overrides = None,
    out: Path = Option(Path("atif"), metavar="DIR", help="Where to write."),
    run: str | None = Option(
        None,
        "--run",
        metavar="RUN",
        help="A model, a baseline, or a run's label or id. By default, every model.",
    ),
    include_gated: IncludeGated = False,
) -> None:
    """Write agents' traces as ATIF, the trajectory format of Harbor."""
    store = job_of(overrides).store
    refuse_gated(store.gated(), include_gated)
    count = export_atif(store, run, out)
    print(printable(f"Wrote {count} trace(s) under {out}."))


@export.command()
def harbor(
    overrides: Overrides = None,
    out: Path = Option(Path("harbor"), metavar="DIR", file_okay=False, help="Where to write."),
) -> None:
    """Write a suite whose tasks share their files as whole folders, which Harbor can run."""
    job = job_of(overrides)
    if not isinstance(job.config.suite, str):
        raise BenchlockError("a battery holds no Harbor tasks")
    count = export_tasks(locate(job.project, job.config.suite), out)
    print(printable(f"Wrote {count} task(s) under {out}."))


@export.command()
def kaggle(
    overrides: Overrides = None,
    out: Path | None = Option(
        None, "--out", "--output", metavar="PATH", help="A .py file, or a folder to put it in."
    ),
    condition: str | None = Option(
        None, metavar="NAME", help="Needed where the experiment has several."
    ),
    calls: int | None = Option(
        None, min=1, help="The most calls in one execution, retries included."
    ),
    include_gated: IncludeGated = False,
) -> None:
    """Write a suite of single questions as one self-contained Kaggle Benchmarks task."""
    path, cap = export_kaggle(job_of(overrides), out, condition, calls, include_gated)
    print(printable(f"Wrote {path}."))
    note(
        "warning: building a task on Kaggle executes it again. Each execution has a fresh cap "
        f"of {cap} calls, which no allowance here limits."
    )
