"""DuckDB over every experiment in a project."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from importlib.resources import files
from operator import and_
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.dataset import FileSystemDataset, ParquetFileFormat
from pyarrow.fs import LocalFileSystem

from benchlock.analysis.results import Results
from benchlock.errors import BenchlockError
from benchlock.pipeline.rebuild import derived
from benchlock.project import Project
from benchlock.store.derived import FILES
from benchlock.store.parquet import TableFormat
from benchlock.store.records import RECORDS
from benchlock.store.scenarios import SCENARIOS
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store

# Left alone, DuckDB would download an extension that a query happens to need.
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_NUMBER = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
_JSON_HINT = " To read text that may not be JSON, use response_json or as_json(text)."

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

T = TypeVar("T")
Answer = tuple[list[str], list[tuple[Any, ...]]]
"""The names of the columns, and the rows."""


def query(project: Project, statement: str, experiments: Sequence[str], as_json: bool) -> Answer:
    """Each cell is JSON text or, without `as_json`, a number or text as DuckDB spells it."""
    if not statement.strip():
        raise BenchlockError("the query is empty; try `FROM leaderboard`")
    with connect(_read_each(project, experiments, derived)) as database:
        try:
            if (answer := database.sql(statement)) is None:
                return [], []
            # By position, as two columns can have one name.
            cells = (
                f"to_json(#{place})" if as_json else _plain(f"#{place}", kind.id)
                for place, kind in enumerate(answer.types, start=1)
            )
            return answer.columns, answer.materialize().project(", ".join(cells)).fetchall()
        except duckdb.Error as error:
            fault = " ".join(str(error).partition("\n\nLINE")[0].split())
            if "reading the stream" in fault:
                _read_each(project, experiments, _find_damage)
            raise BenchlockError(fault + _JSON_HINT * ("Malformed JSON" in fault)) from None


def _plain(column: str, kind: str) -> str:
    return column if _NUMBER.fullmatch(kind) else f"{column}::VARCHAR"


def _read_each(project: Project, wanted: Sequence[str], read: Callable[[Store], T]) -> list[T]:
    recorded, found = project.recorded_experiments(), []
    for name in dict.fromkeys(wanted or recorded):
        if name not in recorded:
            raise BenchlockError(f"nothing is recorded under data/{name}")
        try:
            found.append(read(Store(project, name)))
        except BenchlockError as error:
            others = "; to query another alone, add experiment=NAME" * (len(recorded) > 1)
            raise BenchlockError(f"experiment {name} cannot be read: {error}{others}") from None
    return found


def _find_damage(store: Store) -> None:
    """Too slow to do before every query, but it names the file that DuckDB stumbled on."""
    for name in store.permanent_files():
        store.check(name)
    for table in FILES:
        table.read(store.table(table))


def connect(experiments: Iterable[tuple[Snapshot, Results]]) -> duckdb.DuckDBPyConnection:
    """The views of views.sql, over files that `derived` has checked."""
    database = duckdb.connect(config=_OFFLINE)
    database.execute("SET TimeZone = 'UTC'")
    sources: dict[TableFormat, dict[str, dict[str, str]]] = {
        table: {} for table in (*FILES, RECORDS, SCENARIOS)
    }
    runs = []
    for snapshot, results in experiments:
        store, keys = snapshot.store, {"experiment": results.experiment}
        for table in FILES:
            sources[table][str(store.table(table))] = keys
        if snapshot.plan:
            sources[SCENARIOS][str(store.folder / "scenarios" / snapshot.plan.scenarios_name)] = (
                keys
            )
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
        list(keys_by_file),
        schema,
        ParquetFileFormat(page_checksum_verification=True),
        LocalFileSystem(),
        partitions,
    )
    database.register(f"_{name}", dataset)
