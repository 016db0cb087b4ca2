"""Query every experiment with DuckDB."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Literal

import duckdb
from typer import Argument, Option

from benchlock.api.sql import answering
from benchlock.cli.arguments import IncludeGated
from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import spreadsheet
from benchlock.core.files import replacing, write_file
from benchlock.core.project import Project
from benchlock.exchange.gated import refuse_gated
from benchlock.report.pages.terminal import print_table
from benchlock.store.store import Store

_NUMBER = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
# DuckDB writes these numbers, and JSON has no word for them.
_STRING_OR_NOT_FINITE = re.compile(r'("(?>[^"\\]++|\\.)*+")|-?(?:nan|inf(?:inity)?)', re.IGNORECASE)
_NOT_ASCII = re.compile("[^\x00-\x7e]+")


def sql(
    query: str = Argument(help="Over views such as leaderboard, scenarios, trials and calls."),
    experiments: list[str] | None = Argument(
        None, metavar="[experiment=NAME]...", help="Only these. By default, every experiment."
    ),
    form: Literal["table", "csv", "json", "parquet"] | None = Option(
        None, "--format", case_sensitive=False, help="By default a table, or as --out ends."
    ),
    out: Path | None = Option(
        None, metavar="FILE", dir_okay=False, help="A .parquet, .csv or .json file to write."
    ),
    include_gated: IncludeGated = False,
) -> None:
    if any(not each.startswith("experiment=") for each in experiments or ()):
        raise BenchlockError("put the whole query in quotes; only experiment=NAME may follow it")
    names = [each.removeprefix("experiment=") for each in experiments or ()]
    chosen = _format_of(form, out)
    project = Project.find()
    for name in (names or project.recorded_experiments()) if out else ():
        refuse_gated(Store(project, name).gated(), include_gated)
    with answering(project, query, names) as answer:
        if out and chosen == "parquet":
            _write_parquet(answer, out)
            return
        columns, rows = ([], []) if answer is None else _fetch(answer, as_json=chosen == "json")
    if chosen == "table":
        print_table(
            columns, (["NULL" if cell is None else str(cell) for cell in row] for row in rows)
        )
        return
    text = _json_rows(columns, rows) + "\n" if chosen == "json" else spreadsheet(columns, rows)
    if out:
        write_file(out, text)
    else:
        print(text, end="")


def _format_of(named: str | None, out: Path | None) -> str:
    if out is None:
        if named == "parquet":
            raise BenchlockError("parquet is written to a file: add --out FILE")
        return named or "table"
    if (form := named or out.suffix.lower().removeprefix(".")) not in ("parquet", "csv", "json"):
        raise BenchlockError("--out needs a .parquet, .csv or .json file, or one of those formats")
    return form


def _write_parquet(answer: duckdb.DuckDBPyRelation | None, path: Path) -> None:
    if answer is None:
        raise BenchlockError("the statement gives no table to write")
    with replacing(path) as scratch:
        answer.write_parquet(str(scratch.absolute()), compression="zstd")


def _fetch(
    answer: duckdb.DuckDBPyRelation, as_json: bool
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Each cell is JSON text or, without `as_json`, a number or text as DuckDB spells it."""
    # By position, as two columns can have one name.
    cells = (
        f"to_json(#{place})" if as_json else _plain(f"#{place}", kind.id)
        for place, kind in enumerate(answer.types, start=1)
    )
    return answer.columns, answer.materialize().project(", ".join(cells)).fetchall()


def _plain(column: str, kind: str) -> str:
    return column if _NUMBER.fullmatch(kind) else f"{column}::VARCHAR"


def _json_rows(columns: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    """Each cell is JSON text already. It is never parsed, so no depth is too great."""
    keys = [json.dumps(name) for name in _distinct(columns)]
    objects = (
        ", ".join(f"{key}: {_finite(cell)}" for key, cell in zip(keys, row, strict=True))
        for row in rows
    )
    text = "[" + ",\n ".join(f"{{{members}}}" for members in objects) + "]"
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)


def _finite(cell: str | None) -> str:
    return _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or "null", cell or "null")


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number, since an object holds each key once."""
    chosen: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        spare = next(each for each in numbered if each not in (*names, *chosen))
        chosen.append(spare if name in chosen else name)
    return chosen
