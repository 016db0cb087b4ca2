"""The SQL views, in DuckDB, over the derived results of any number of experiments."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from importlib.resources import files
from operator import and_
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from duckdb.func import FunctionNullHandling
from pyarrow.dataset import FileSystemDataset, ParquetFileFormat
from pyarrow.fs import LocalFileSystem

from benchlock.core.scenario import Scenario
from benchlock.models import APIS, OTHER_APIS, PROVIDERS, streams
from benchlock.report.results import Results, RunResult
from benchlock.store.derived import FILES
from benchlock.store.labels import standing
from benchlock.store.parquet import TableFormat, hide_progress_bar
from benchlock.store.records import RECORDS
from benchlock.store.runs import PLANNED, Run
from benchlock.store.scenarios import SCENARIOS
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store
from benchlock.store.texts import with_quotes, with_texts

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
    + [("rank", pa.int64()), ("unplanned_group", pa.string()), ("judge", pa.string())]
    + [("cut_off", pa.int64()), ("reused", pa.int64()), ("label", pa.string())]
)
_SUITES = pa.schema(
    [(name, pa.string()) for name in ("experiment", "run_id", "suite")]
    + [(name, pa.int64()) for name in ("trials", "answered", "passed", "lost")]
    + [(name, pa.float64()) for name in ("score", "low", "high", "weight")]
    + [(name, pa.string()) for name in ("group", "judge")]
)
_GAPS = pa.schema(
    [(name, pa.string()) for name in ("experiment", "a", "b")]
    + [(name, pa.float64()) for name in ("difference", "low", "high", "p", "p_holm")]
    + [(name, pa.int64()) for name in ("wins", "losses", "scenarios")]
)
_BY_K = pa.schema(
    [("experiment", pa.string()), ("run_id", pa.string()), ("k", pa.int64())]
    + [(name, pa.float64()) for name in ("pass_at_k", "pass_all_k")]
)
_METRICS = pa.schema(
    [(name, pa.string()) for name in ("experiment", "run_id", "suite", "task", "name")]
    + [("value", pa.float64()), ("is_score", pa.bool_())]
)
_LABELS = pa.schema(
    [(name, pa.string()) for name in ("experiment", "run_id", "scenario_id", "item", "by", "at")]
    + [("repeat", pa.int64()), ("value", pa.float64()), ("judge_value", pa.float64())]
)
_OBSERVERS = pa.schema(
    [(name, pa.string()) for name in ("experiment", "run_id", "model", "observer")]
)
_PROVIDERS = pa.schema(
    [(name, pa.string()) for name in ("experiment", "run_id", "asked", "provider")]
).append(pa.field("decoding", pa.int64()))


def connect(experiments: Iterable[tuple[Snapshot, Results]]) -> duckdb.DuckDBPyConnection:
    """The views of views.sql, over files that `derived` has checked."""
    # Left alone, DuckDB would download an extension that a query happens to need.
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = 'UTC'")
    hide_progress_bar(database)
    sources: dict[TableFormat, dict[str, dict[str, str]]] = {
        table: {} for table in (*FILES, RECORDS, SCENARIOS)
    }
    runs, gaps, asked = [], list[dict[str, Any]](), {}
    observers, providers, suites = [], list[dict[str, Any]](), list[dict[str, Any]]()
    by_k: list[dict[str, Any]] = []
    metrics: list[dict[str, Any]] = []
    labels: list[dict[str, Any]] = []
    sources_of_runs: dict[tuple[str, str], tuple[Store, Run]] = {}
    for snapshot, results in experiments:
        store, keys = snapshot.store, {"experiment": results.experiment}
        sources_of_runs |= {(results.experiment, run.id): (store, run) for run in snapshot.runs}
        for table in FILES:
            sources[table][str(store.table(table))] = keys
        if snapshot.plan:
            scenarios = store.folder / "scenarios" / snapshot.plan.scenarios_name
            sources[SCENARIOS][str(scenarios)] = keys
        for name in {run.scoring_plan.scenarios_name for run in snapshot.reported_runs}:
            asked[str(store.folder / "scenarios" / name)] = keys
        for run in results.runs:
            runs.append(keys | _leaderboard_row(run))
            if repeats := run.findings and run.findings.reliability:
                by_k += (keys | {"run_id": run.run_id} | at.model_dump() for at in repeats.by_k)
            suites += (keys | {"run_id": run.run_id} | each.model_dump() for each in run.suites)
            figures = run.findings.metrics if run.findings else ()
            metrics += (keys | {"run_id": run.run_id} | each.model_dump() for each in figures)
            for name in run.segments:
                sources[RECORDS][str(store.folder / name)] = keys | {"run_id": run.run_id}
        gaps += (keys | gap.model_dump() for gap in results.gaps)
        labels += (keys | each for each in _labels(snapshot, results))
        providers += (keys | each for each in _providers(snapshot))
        for each in results.observers:
            observers.append(keys | each.model_dump())
            for name in each.segments:
                sources[RECORDS][str(store.folder / name)] = keys | {"run_id": each.run_id}
    database.register("_observers", pa.Table.from_pylist(observers, _OBSERVERS))
    database.register("_providers", pa.Table.from_pylist(providers, _PROVIDERS))
    database.create_function("_assembled", _assembled, null_handling=FunctionNullHandling.SPECIAL)
    database.create_function(
        "_with_quotes", with_quotes, ["VARCHAR"] * 4, null_handling=FunctionNullHandling.SPECIAL
    )
    database.create_function("_with_texts", _restorer(sources_of_runs))
    database.register("_runs", pa.Table.from_pylist(runs, _RUNS))
    database.register("_suites", pa.Table.from_pylist(suites, _SUITES))
    database.register("_by_k", pa.Table.from_pylist(by_k, _BY_K))
    database.register("_metrics", pa.Table.from_pylist(metrics, _METRICS))
    database.register("_labels", pa.Table.from_pylist(labels, _LABELS))
    database.register("_gaps", pa.Table.from_pylist(gaps, _GAPS))
    for table, name in FILES.items():
        _expose(database, name.removesuffix(".parquet"), table, sources[table], ["experiment"])
    _expose(database, "records", RECORDS, sources[RECORDS], ["experiment", "run_id"])
    _expose(database, "scenarios", SCENARIOS, sources[SCENARIOS], ["experiment"])
    _expose(database, "every_scenario", SCENARIOS, asked, ["experiment"])
    database.execute(files(__package__).joinpath("views.sql").read_text())
    return database


def _restorer(
    runs: Mapping[tuple[str, str], tuple[Store, Run]],
) -> Callable[[str, str, str, bytes], bytes]:
    """Puts the long texts back into a recorded request."""

    @lru_cache(2)
    def asked(experiment: str, run_id: str) -> dict[str, Scenario]:
        store, run = runs[experiment, run_id]
        scenarios = store.scenarios(store.plan(run.plan)).under(run.condition)
        return {each.id: each for each in scenarios}

    def restored(experiment: str, run_id: str, scenario_id: str, request: bytes) -> bytes:
        return with_texts(request, asked(experiment, run_id)[scenario_id])

    return restored


def _labels(snapshot: Snapshot, results: Results) -> Iterator[dict[str, Any]]:
    runs = results.labels.runs if results.labels else []
    judged = {(run.run_id, each.item): each.judge for run in runs for each in run.items}
    # A label that a fork took over names its predecessor's run, and goes under one of its own.
    own = {run.run_id for run in results.runs}
    heirs = {
        each.item: {"run_id": run.run_id, "scenario_id": each.scenario_id, "repeat": each.repeat}
        for run in reversed(runs)
        for each in run.items
    }
    for file, label in standing(snapshot.labels):
        heir = {} if label.run_id in own else heirs.get(label.item, {})
        row: dict[str, Any] = label.model_dump() | heir
        verdict = judged.get((row["run_id"], label.item))
        yield row | {"by": file.by, "at": file.at, "judge_value": verdict}


def _providers(snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    """The wire format of each run that called a model, and the version that reads it."""
    runs = [(r.id, r.plan, r.plan.request.models.get(r.model)) for r in snapshot.reported_runs]
    for run in snapshot.observer_runs:
        plan = snapshot.store.plan(run.plan)
        runs.append((run.id, plan, plan.scoring.method.judges.get(run.model)))
    for name, plan, model in runs:
        for asked, each in {"": model, **model.uses}.items() if model else ():
            keys = {"run_id": name, "asked": asked}
            yield keys | {"provider": each.provider, "decoding": plan.scoring.decoding}


def _assembled(provider: str, decoding: int, body: bytes) -> str | None:
    """A stream as the JSON that would have come whole. None for one that broke off."""
    if provider not in PROVIDERS or not (body and streams.is_stream(body)):
        return None
    # An application may speak another of its model's APIs.
    for api in (provider, *OTHER_APIS.get(provider, ())):
        reply, _, ended = APIS[api].join(streams.events(body), decoding)
        if ended or reply.get("error"):
            return json.dumps(reply)
    return None


def _leaderboard_row(run: RunResult) -> dict[str, Any]:
    """`group` is for planned runs alone, so that grouping by it never pools the two kinds."""
    group = {"group" if run.kind == PLANNED else "unplanned_group": run.group}
    columns = run.model_dump(exclude={"findings", "group"}) | run.spend.model_dump()
    reused = run.spend.reused.answers if run.spend.reused else 0
    return columns | group | {"cut_off": run.cut_off, "reused": reused, "label": run.label}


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
