"""The `benchlock` command. Each command imports its work when called, so that help is instant."""

from collections.abc import Sequence
from typing import Annotated

import typer

from benchlock.cli import (
    auditing,
    correcting,
    exporting,
    gating,
    importing,
    inspecting,
    publishing,
    running,
    starting,
    viewing,
)
from benchlock.console import plain_errors
from benchlock.tuning import tune_process

COMMANDS = (
    starting.init,
    running.run,
    running.use,
    running.grant,
    running.check,
    publishing.freeze,
    importing.import_,
    viewing.view,
    inspecting.show,
    inspecting.compare,
    gating.gate,
    correcting.amend,
    correcting.fork,
    correcting.review,
    correcting.pin,
    auditing.verify,
    auditing.sql,
    publishing.publish,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(exporting.export, name="export")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"benchlock {version('benchlock')}")
        raise typer.Exit


@app.callback()
def _benchlock(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """A lock file for LLM benchmarks.

    Exit status: 0 done; 1 a gate, check or verification failed; 2 bad input or a refusal;
    3 a run is incomplete or past its loss limit.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    tune_process()
    with plain_errors():
        app(arguments, prog_name="benchlock")
