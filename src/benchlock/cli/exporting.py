"""Commands that write a record or a suite in another tool's format."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from benchlock.cli.arguments import Overrides
from benchlock.escaping import printable

export = Typer(help="Write other tools' formats.", no_args_is_help=True, rich_markup_mode=None)


@export.command()
def atif(
    overrides: Overrides = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("atif"),
    run: Annotated[
        str | None,
        Option(
            "--run",
            metavar="RUN",
            help="A model, a baseline or a run's id. By default, every model.",
        ),
    ] = None,
) -> None:
    """Write agents' traces as ATIF, the trajectory format of Harbor."""
    from benchlock.exchange.atif_export import export_atif
    from benchlock.experiment.job import Job

    count = export_atif(Job.from_arguments(overrides or []).store, run, out)
    print(printable(f"Wrote {count} trace(s) under {out}."))


@export.command()
def kaggle(
    overrides: Overrides = None,
    out: Annotated[
        Path | None,
        Option("--out", "--output", metavar="PATH", help="A .py file, or a folder to put it in."),
    ] = None,
    condition: Annotated[
        str | None, Option(metavar="NAME", help="Needed where the experiment has several.")
    ] = None,
    calls: Annotated[
        int | None, Option(min=1, help="The most calls in one execution, retries included.")
    ] = None,
) -> None:
    """Write a suite of single questions as one self-contained Kaggle Benchmarks task."""
    from benchlock.console import note
    from benchlock.exchange.kaggle.export import export_kaggle
    from benchlock.experiment.job import Job

    path, cap = export_kaggle(Job.from_arguments(overrides or []), out, condition, calls)
    print(printable(f"Wrote {path}."))
    note(
        "warning: building a task on Kaggle executes it again. Each execution has a fresh cap "
        f"of {cap} calls, which no allowance here limits."
    )
