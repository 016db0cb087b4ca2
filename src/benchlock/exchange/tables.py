"""A bundle's tables/: each SQL view as a parquet file, which DuckDB reads with no Benchlock."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchlock.exchange.bundle import files_under
from benchlock.report.results import Results
from benchlock.report.sql import connect
from benchlock.store.snapshot import Snapshot

TABLES_FOLDER = "tables"

_LONG = 1000
_FORMAT = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '16MB'"
_BODIES = ", ".join(
    f"{body}{form}" for body in ("request", "response") for form in ("", "_json", "_bytes")
)
_INPUTS = f"""* REPLACE (
    CASE WHEN length(inputs) > {_LONG} THEN _unrepeated(inputs, prompt)::JSON ELSE inputs END
    AS inputs
)"""
# By view, its columns, less the long bodies that data/ or another column holds already.
_COLUMNS = {
    "leaderboard": "*",
    "suite_scores": "*",
    "comparisons": "*",
    "pass_at_k": "*",
    "scenarios": _INPUTS,
    "wordings": _INPUTS,
    "images": "* EXCLUDE data",
    "trials": "*",
    "checks": "*",
    "measures": "*",
    "metrics": "*",
    "observations": "*",
    "labels": "*",
    "calls": f"* EXCLUDE ({_BODIES})",
}


def write_tables(snapshot: Snapshot, results: Results, bundle: Path) -> None:
    (bundle / TABLES_FOLDER).mkdir()
    with _opened(snapshot, results) as database:
        # On one thread, rows come in a fixed order, so a file has the same bytes each time.
        database.execute("SET threads = 1; SET preserve_insertion_order = false")
        for view, columns in _COLUMNS.items():
            # Scenarios come from one file, in order, and a sort would hold all their prompts.
            order = "" if columns is _INPUTS else "ORDER BY ALL"
            query = f"COPY (SELECT {columns} FROM {view} {order}) TO ? ({_FORMAT})"
            database.execute(query, [str(bundle / _file(view))])


def table_faults(snapshot: Snapshot, results: Results, bundle: Path) -> Iterator[str]:
    """The bundles of earlier releases have no tables."""
    found = {f"{TABLES_FOLDER}/{name}" for name in files_under(bundle / TABLES_FOLDER)}
    if not found:
        return
    for name in sorted(found - set(map(_file, _COLUMNS))):
        yield f"{name} is not the table of any view"
    with _opened(snapshot, results) as database:
        for view in _COLUMNS:
            if (name := _file(view)) not in found:
                yield f"{name} is missing"
            elif difference := _difference(database, view, bundle / name):
                yield f"{name} does not match the raw record: {difference}"


def _difference(database: duckdb.DuckDBPyConnection, view: str, path: Path) -> str | None:
    """A table may lack the columns that a later release added to its view."""
    rebuilt = database.sql(f"SELECT {_COLUMNS[view]} FROM {view}")
    known = dict(zip(rebuilt.columns, rebuilt.types, strict=True))
    try:
        stored = database.read_parquet(str(path), hive_partitioning=False)
        for name, kind in zip(stored.columns, stored.types, strict=True):
            if name not in known or known[name] != kind:
                return f"the view has no column {name!r:.100} of the type {kind!s:.100}"
        if (count := len(stored)) != len(rebuilt):
            return f"it has {count} row(s), not {len(rebuilt)}"
        # A fraction's last bits may differ between machines.
        cells = ", ".join(
            f'round("{name}", 9)' if known[name] == "DOUBLE" else f'"{name}"'
            for name in stored.columns
        )
        was, now = (
            each.select(f"sha256(row({cells})::VARCHAR) AS digest")
            .aggregate("sha256(string_agg(digest, '' ORDER BY digest))")
            .fetchall()
            for each in (stored, rebuilt)
        )
    except duckdb.Error as error:
        return str(error).partition("\n")[0]
    return None if was == now else "a row differs"


@contextmanager
def _opened(snapshot: Snapshot, results: Results) -> Iterator[duckdb.DuckDBPyConnection]:
    with TemporaryDirectory() as scratch, connect([(snapshot, results)]) as database:
        # A large sort would otherwise spill into the working folder.
        database.execute("SET temp_directory = ?", [scratch])
        database.create_function("_unrepeated", _unrepeated)
        yield database


def _unrepeated(inputs: str, prompt: str) -> str:
    """The inputs, but for each long one that the prompt holds word for word."""
    kept = {
        name: value
        for name, value in json.loads(inputs).items()
        if not (isinstance(value, str) and len(value) > _LONG and value in prompt)
    }
    return json.dumps(kept, ensure_ascii=False, separators=(",", ":"))


def _file(view: str) -> str:
    return f"{TABLES_FOLDER}/{view}.parquet"
