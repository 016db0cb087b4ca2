"""Commands that read what is recorded. None of them calls a model."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchlock.errors import BenchlockError, CheckFailedError
from benchlock.escaping import printable, spreadsheet
from benchlock.project import Project


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def verify(
    target: Annotated[
        str | None,
        Argument(
            metavar="[BUNDLE]", help="A bundle, or experiment=NAME. By default, every experiment."
        ),
    ] = None,
    rebuild: Annotated[
        bool,
        Option("--rebuild", help="Rebuild a bundle's numbers too. This runs its own Python."),
    ] = False,
) -> None:
    """Recheck every hash and rebuild every published number, offline.

    Of a bundle, only the hashes are checked unless --rebuild is given.
    """
    from benchlock.audit.verify import verifiable, verify

    project = Project.find()
    recorded = verifiable(project)
    if target and target not in recorded and not target.startswith("experiment="):
        _verify_bundle(Path(target), rebuild)
        return
    chosen = [target.removeprefix("experiment=")] if target else recorded
    if not chosen or not set(chosen) <= set(recorded):
        raise BenchlockError(f"nothing is recorded under data/{''.join(chosen)}")
    failed = []
    for name in chosen:
        faults = verify(project, name)
        failed += [name] * bool(faults)
        for line in [f"FAULT: {fault}" for fault in faults] or [f"{name}: verified"]:
            print(printable(line), flush=True)
    if failed:
        raise CheckFailedError(f"{', '.join(failed)} failed verification")


def _verify_bundle(bundle: Path, rebuild: bool) -> None:
    from benchlock.exchange.verify_bundle import verify_bundle

    if not bundle.is_file():
        raise BenchlockError(f"{bundle} is neither a bundle's file nor a recorded experiment")
    digest, faults = verify_bundle(bundle, rebuild)
    for fault in faults:
        print(printable(f"FAULT: {fault}"), flush=True)
    if faults:
        raise CheckFailedError(f"{bundle.name} failed verification")
    print(f"SHA-256: {digest}")
    if rebuild:
        print("The hashes are verified, and every number was rebuilt from the raw replies.")
    else:
        print("The hashes are verified. --rebuild also rescores, which runs the bundle's Python.")


def sql(
    query: Annotated[
        str, Argument(help="Over scenarios, calls, trials, checks, measures and leaderboard.")
    ],
    experiments: Annotated[
        list[str] | None,
        Argument(metavar="[experiment=NAME]...", help="Only these. By default, every experiment."),
    ] = None,
    form: Annotated[Format, Option("--format", case_sensitive=False)] = Format.TABLE,
) -> None:
    """Query every experiment with DuckDB."""
    from benchlock.actions.inspecting import sql
    from benchlock.report.json_rows import json_rows
    from benchlock.report.terminal import print_table

    if any(not each.startswith("experiment=") for each in experiments or ()):
        raise BenchlockError("put the whole query in quotes; only experiment=NAME may follow it")
    names = [each.removeprefix("experiment=") for each in experiments or ()]
    columns, rows = sql.query(Project.find(), query, names, as_json=form is Format.JSON)
    if form is Format.JSON:
        print(json_rows(columns, rows))
    elif form is Format.CSV:
        print(spreadsheet(columns, rows), end="")
    else:
        print_table(
            columns, (["NULL" if cell is None else str(cell) for cell in row] for row in rows)
        )
