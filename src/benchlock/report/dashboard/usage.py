"""What each trial used, which only the raw records know."""

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.store.derived import ANSWERS
from benchlock.store.records import RECORDS
from benchlock.store.snapshot import Snapshot

_SUMMED = ("input_tokens", "output_tokens", "latency_ms")
_READ = ["try_id", "attempt", *_SUMMED]


def usage_by_trial(snapshot: Snapshot) -> pa.Table:
    """A row for every trial, in the roster's order, over the calls of the go that stands."""
    store = snapshot.store
    segments = (
        batch
        for run in snapshot.runs
        for name in snapshot.recorded.segments[run.id]
        for batch in RECORDS.batches(store.folder / run.folder / name, *_READ)
    )
    records = pa.concat_tables([RECORDS.schema.empty_table().select(_READ), *segments])
    goes = records.group_by("try_id", use_threads=False).aggregate(
        [("attempt", "count"), *((name, "sum") for name in _SUMMED)]
    )
    standing = ANSWERS.read(store.table(ANSWERS), "try_id")["try_id"]
    totals = {"calls": goes["attempt_count"], **{name: goes[f"{name}_sum"] for name in _SUMMED}}
    return pa.table(totals).take(pc.index_in(standing, goes["try_id"]))
