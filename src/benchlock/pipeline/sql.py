"""DuckDB over every experiment in a project."""

from collections.abc import Iterable, Sequence
from functools import reduce
from importlib.resources import files
from operator import and_
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.dataset import FileSystemDataset, ParquetFileFormat
from pyarrow.fs import LocalFileSystem

from benchlock.errors import BenchlockError
from benchlock.pipeline.rebuild import derived
from benchlock.plan.roster import Roster
from benchlock.plan.store import Store
from benchlock.project import Project
from benchlock.results.model import Results
from benchlock.tables.derived import FILES
from benchlock.tables.parquet import TableFormat
from benchlock.tables.records import RECORDS
from benchlock.tables.scenarios import SCENARIOS

# Left alone, DuckDB would download an extension that a query happens to need.
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}

_RUNS = pa.schema(
    [
        (name, pa.string())
        for name in ("experiment", "run_id", "model", "condition", "kind", "status")
    ]
    + [(name, pa.int64()) for name in ("trials", "passed", "lost")]
    + [(name, pa.float64()) for name in ("score", "low", "high")]
    + [(name, pa.int64()) for name in ("answered", "pending", "calls")]
    + [("cost_usd", pa.float64()), ("baseline", pa.bool_())]
    + [(name, pa.string()) for name in ("purpose", "reason", "cause", "group", "plan")]
)


def query(project: Project, statement: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of the columns, and the rows."""
    with connect(
        derived(Store(project, name)) for name in project.recorded_experiments()
    ) as database:
        try:
            answer = database.sql(statement)
            # Through Arrow, which needs no further package for times with a zone.
            table = pa.table({}) if answer is None else answer.to_arrow_table()
        except duckdb.Error as error:
            raise BenchlockError(" ".join(str(error).partition("\n\nLINE")[0].split())) from None
    return table.column_names, list(
        zip(*(column.to_pylist() for column in table.columns), strict=True)
    )


def connect(experiments: Iterable[tuple[Roster, Results]]) -> duckdb.DuckDBPyConnection:
    """The views of views.sql, over files that `derived` has checked."""
    database = duckdb.connect(config=_OFFLINE)
    database.execute("SET TimeZone = 'UTC'")
    sources: dict[TableFormat, dict[str, dict[str, str]]] = {
        table: {} for table in (*FILES, RECORDS, SCENARIOS)
    }
    runs = []
    for roster, results in experiments:
        store, keys = roster.store, {"experiment": results.experiment}
        for table in FILES:
            sources[table][str(store.table(table))] = keys
        if roster.plan:
            sources[SCENARIOS][str(store.folder / "scenarios" / roster.plan.scenarios_name)] = keys
        for run in results.runs:
            runs.append(keys | run.model_dump(exclude={"findings"}) | run.spend.model_dump())
            for name in run.segments:
                sources[RECORDS][str(store.folder / name)] = keys | {"run_id": run.run_id}
    database.register("_runs", pa.Table.from_pylist(runs, _RUNS))
    for table, name in FILES.items():
        _expose(database, name.removesuffix(".parquet"), table, sources[table], ["experiment"])
    _expose(database, "records", RECORDS, sources[RECORDS], ["experiment", "run_id"])
    _expose(database, "scenarios", SCENARIOS, sources[SCENARIOS], ["experiment"])
    database.execute(files(__package__).joinpath("views.sql").read_text())
    return database


def _expose(
    database: duckdb.DuckDBPyConnection,
    name: str,
    table: TableFormat,
    keys_by_file: dict[str, dict[str, str]],
    keys: Sequence[str],
) -> None:
    """Many files as the one table `_name`, each with the keys that its place gives it."""
    schema = pa.schema([*((key, pa.string()) for key in keys), *table.schema])
    partitions = [
        reduce(and_, (pc.field(key) == value for key, value in own.items()))
        for own in keys_by_file.values()
    ]
    dataset = FileSystemDataset.from_paths(
        list(keys_by_file), schema, ParquetFileFormat(), LocalFileSystem(), partitions
    )
    database.register(f"_{name}", dataset)
