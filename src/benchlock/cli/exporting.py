"""Commands that write a record or a suite in another tool's format."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from benchlock.cli.arguments import Overrides
from benchlock.formats.text import printable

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
    from benchlock.pipeline.job import Job
    from benchlock.pipeline.trajectories import export_atif

    count = export_atif(Job.from_arguments(overrides or []).store, run, out)
    print(printable(f"Wrote {count} trace(s) under {out}."))
