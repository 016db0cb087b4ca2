"""Commands that read what is recorded. None of them calls a model."""

import json
import math
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from benchlock.errors import BenchlockError, CheckFailedError
from benchlock.formats.text import printable, spreadsheet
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
) -> None:
    """Recheck every hash and rebuild every published number, offline."""
    from benchlock.pipeline.verify import verify

    project = Project.find()
    recorded = project.recorded_experiments()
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


def sql(
    query: Annotated[
        str, Argument(help="Over scenarios, calls, trials, checks, measures and leaderboard.")
    ],
    form: Annotated[Format, Option("--format", case_sensitive=False)] = Format.TABLE,
) -> None:
    """Query every experiment with DuckDB."""
    from benchlock.formats.terminal import print_table
    from benchlock.pipeline import sql

    columns, rows = sql.query(Project.find(), query)
    if form is Format.JSON:
        print(
            json.dumps(
                [dict(zip(columns, map(_plain, row), strict=True)) for row in rows], default=str
            )
        )
    elif form is Format.CSV:
        print(spreadsheet(columns, rows), end="")
    else:
        print_table(
            columns, (["NULL" if cell is None else str(cell) for cell in row] for row in rows)
        )


def _plain(cell: Any) -> Any:
    """As JSON can hold it. DuckDB's sums arrive as decimals."""
    if isinstance(cell, Decimal):
        return int(cell) if cell == cell.to_integral_value() else float(cell)
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
