"""Every trial, in shards that the page loads when one is opened."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from benchlock.core.transcript import Transcript
from benchlock.report.dashboard.scripts import Scripts, packed_table, shard_bounds
from benchlock.report.explanations import Explainer, Explanation, reuse_note
from benchlock.report.judgements import Judgement, all_judgements
from benchlock.report.outcomes import judged_answers
from benchlock.report.results import Results
from benchlock.report.statistics.tally import Ints
from benchlock.report.trials import failing_tests, failing_tests_caveat
from benchlock.scorers.observers.verifier import VERIFIER_OUTPUT
from benchlock.store.derived import CHECKS, MEASURES, USAGE, VERDICTS
from benchlock.store.parquet import TableFormat, rows_of
from benchlock.store.records import ANSWERED, LOST, PENDING
from benchlock.store.snapshot import Snapshot
from benchlock.store.traces import decode_trace

_KEY = ["run_id", "scenario_id", "repeat"]
_LONG = ["text", "reasoning", "trace", "answer", "tool_calls", "observed"]
_FROM_ANSWERS = [*_LONG, "finish_reason", "loss"]
_FROM_VERDICTS = ["cause", "scorer_fault", "value"]


@dataclass
class TrialIndex:
    marks: str = ""
    """A letter for each trial: Passed, Failed, Lost, Waiting, or Unscored by a scorer's fault."""
    shards: list[int] = field(default_factory=list)
    """The first trial of each shard."""
    partial: dict[int, float] = field(default_factory=dict)
    """By trial, each value that lies between 0 and 1."""
    outvoted: dict[int, float] = field(default_factory=dict)
    """By trial, the value that it counts with where a vote has replaced its own."""


def write_trials(snapshot: Snapshot, results: Results, scripts: Scripts) -> TrialIndex:
    store, index = snapshot.store, TrialIndex()
    checks, measures = (_Details(each, store.table(each)) for each in (CHECKS, MEASURES))
    has_judges = any(each.scoring_plan.scoring.method.judges for each in snapshot.reported_runs)
    judgements = all_judgements(snapshot) if has_judges else None
    explanations = Explainer(snapshot, results).every()
    unfinished = dict(_calls_so_far(snapshot))
    for answers, verdicts in judged_answers(store):
        first, keys = len(index.marks), _keys(answers)
        cells = {name: answers[name] for name in _FROM_ANSWERS}
        cells |= {name: verdicts[name] for name in _FROM_VERDICTS}
        cells |= {name: answers[name] for name in USAGE}
        said = _as_json(islice(judgements, len(answers))) if judgements else [None] * len(answers)
        cells["judgements"] = pa.array(said, pa.string())
        cells["explanation"] = _explained(explanations, len(answers), index)
        cells["calls_so_far"] = _untraced(unfinished, answers)
        trials = pa.table({**cells, "reuse": _reuse(answers), **_failing_tests(answers["trace"])})
        details = {"checks": checks.of(keys), "measures": measures.of(keys)}
        for start, stop in shard_bounds(
            trials, [*_LONG, "judgements", "explanation", "calls_so_far"]
        ):
            shard = {name: _between(*each, start, stop) for name, each in details.items()}
            shard["rows"] = packed_table(trials[start:stop])
            scripts.write(f"trials-{len(index.shards)}", shard)
            index.shards.append(first + start)
        index.marks += _marks(verdicts)
        values = verdicts["value"].fill_null(0).to_numpy()
        index.partial |= {
            first + int(row): round(values[row], 6) for row in np.flatnonzero(values % 1)
        }
    return index


def _calls_so_far(snapshot: Snapshot) -> Iterator[tuple[tuple[str, str, int], bytes]]:
    """By lost or pending trial, the model calls that it had made, as JSON."""
    runs, store = snapshot.reported_runs, snapshot.store
    if not any(model.uses for each in runs for model in each.plan.request.models.values()):
        return
    from benchlock.report.unfinished import recorded_calls

    verdicts = store.read(VERDICTS, where=lambda rows: pc.not_equal(rows["status"], ANSWERED))
    unfinished = defaultdict(list)
    for run_id, scenario_id, repeat in rows_of(verdicts, *_KEY):
        unfinished[run_id].append((scenario_id, repeat))
    for reported in runs:
        for key, calls in recorded_calls(store, reported, unfinished[reported.id]).items():
            if listed := [asdict(call) | {"failure": failure} for call, failure in calls]:
                yield (reported.id, *key), to_json(listed)


def _untraced(calls: dict[tuple[str, str, int], bytes], answers: pa.Table) -> pa.Array:
    """A trial that has a trace shows its calls there."""
    if not calls:
        return pa.nulls(len(answers), pa.string())
    rows = zip(rows_of(answers, *_KEY), answers["trace"].is_valid().to_pylist(), strict=True)
    return pa.array((None if traced else calls.get(key) for key, traced in rows), pa.string())


class _Details:
    """A table with any number of rows for each trial, read in their order and joined by key."""

    def __init__(self, table: TableFormat, path: Path) -> None:
        self._chunks = table.chunks(path)
        self._unread = table.schema.empty_table()

    def of(self, keys: pa.ChunkedArray) -> tuple[pa.Table, Ints]:
        """The rows of the next trials, and for each row its trial's place among them."""
        rows, places = [], []
        while True:
            found = pc.index_in(_keys(self._unread), keys).drop_null()
            rows.append(self._unread[: len(found)].drop_columns(_KEY))
            places += found.chunks
            self._unread = self._unread[len(found) :]
            if len(self._unread) or (chunk := next(self._chunks, None)) is None:
                return pa.concat_tables(rows), pa.chunked_array(places, pa.int32()).to_numpy()
            self._unread = chunk


def _as_json(trials: Iterable[list[Judgement]]) -> list[str | None]:
    return [json.dumps([each._asdict() for each in own]) if own else None for own in trials]


def _explained(
    explanations: Iterator[Explanation | None] | None, count: int, index: TrialIndex
) -> pa.Array:
    """The next so many, as JSON. The grid needs a vote's values, so those go in the index."""
    if explanations is None:
        return pa.nulls(count, pa.string())
    cells = []
    for at, each in enumerate(islice(explanations, count), len(index.marks)):
        cells.append(to_json(each, exclude={"outvoted"}) if each else None)
        if each and each.outvoted is not None:
            index.outvoted[at] = round(each.outvoted, 6)
    return pa.array(cells, pa.string())


def _reuse(answers: pa.Table) -> pa.Array:
    origins = answers["reused_from"]
    if origins.null_count == len(origins):
        return pa.nulls(len(origins), pa.string())
    rows = zip(origins.to_pylist(), answers["trace"].is_valid().to_pylist(), strict=True)
    return pa.array((origin and reuse_note(origin, traced) for origin, traced in rows), pa.string())


def _failing_tests(traces: pa.ChunkedArray) -> dict[str, pa.Array]:
    """A line for each, and the caveat. Only traces that may hold a verifier's are decoded."""
    names = caveats = pa.nulls(len(traces), pa.string())
    if traces.null_count < len(traces):
        verified = pc.if_else(pc.match_substring(traces, VERIFIER_OUTPUT.name), traces, None)
        transcripts = (decode_trace(x) if x else Transcript() for x in verified.to_pylist())
        found = [
            ("\n".join(failing_tests(x)) or None, failing_tests_caveat(x)) for x in transcripts
        ]
        names, caveats = (pa.array(cells, pa.string()) for cells in zip(*found, strict=True))
    return {"failing_tests": names, "failing_tests_caveat": caveats}


def _keys(table: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*(table[name].cast(pa.string()) for name in _KEY), "/")


def _between(rows: pa.Table, places: Ints, start: int, stop: int) -> dict[str, Any]:
    """Trial N of the shard owns the rows from `offsets[N]` up to `offsets[N + 1]`."""
    offsets = np.searchsorted(places, np.arange(start, stop + 1))
    own = rows[int(offsets[0]) : int(offsets[-1])]
    return {"rows": packed_table(own), "offsets": (offsets - offsets[0]).tolist() if own else []}


def _marks(verdicts: pa.Table) -> str:
    cases = {
        "L": pc.equal(verdicts["status"], LOST),
        "W": pc.equal(verdicts["status"], PENDING),
        "U": verdicts["passed"].is_null(),
        "P": verdicts["passed"].fill_null(False),
    }
    codes = np.select([each.to_numpy() for each in cases.values()], list(map(ord, cases)), ord("F"))
    return codes.astype(np.uint8).tobytes().decode()
