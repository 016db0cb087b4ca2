"""The `benchlock` command. Each subcommand is a file here, whose docstring is its help."""

import ast
import keyword
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

import typer

from benchlock.core.console import plain_errors
from benchlock.core.project import Project
from benchlock.core.tuning import loading, tuned
from benchlock.core.variables import Variables, adopt, using

COMMANDS = (
    *("init", "run", "use", "grant", "check", "freeze", "import", "view", "show", "compare"),
    *("gate", "amend", "fork", "review", "pin", "label", "verify", "sql", "publish", "export"),
    *("install", "batches"),
)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    called = next((word for word in arguments if word != "--"), None)
    if isinstance(sys.stdout, TextIOWrapper):
        # Cases and replies hold any character, and the locale's encoding may not.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    with using(Variables()), plain_errors(), tuned() if called in COMMANDS else nullcontext():
        if called in COMMANDS:
            adopt(Variables(Project.find()))
        with loading():
            app = _app(called)
        app(arguments, prog_name="benchlock")


def _app(called: str | None) -> typer.Typer:
    """Imports take most of a command's time, so only the one that is called is imported."""
    app = typer.Typer(
        callback=_benchlock,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [called] if called in COMMANDS else COMMANDS:
        stem = f"{name}_" if keyword.iskeyword(name) else name
        text = ast.get_docstring(ast.parse(Path(__file__).with_name(f"{stem}.py").read_bytes()))
        if name != called:
            app.command(name, help=text)(lambda: None)
        elif isinstance(command := getattr(import_module(f"{__name__}.{stem}"), stem), typer.Typer):
            app.add_typer(command, name=name, help=text)
        else:
            app.command(name, help=text)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"benchlock {version('benchlock')}")
        raise typer.Exit


def _benchlock(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version."
    ),
) -> None:
    """A lock file for LLM benchmarks.

    Exit status: 0 done; 1 a gate, check or verification failed; 2 bad input or a refusal;
    3 a run is incomplete or past its loss limit.
    """
