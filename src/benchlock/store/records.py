"""The raw record of a run: a row for each call, and for each trial that ended without one."""

import hashlib
import secrets
import time
from collections import deque
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.hashing import digest, short
from benchlock.core.variables import variables
from benchlock.store.digests import digest_columns
from benchlock.store.parquet import TableFormat, in_chunks, reading, required, rows_of
from benchlock.store.validation import has, lacks, one_of

ANSWERED, LOST, PENDING = "answered", "lost", "pending"

# Money is counted in whole billionths of a dollar, so that sums and caps are exact.
NANOS_PER_USD = 10**9
# To be hashed, bodies are copied three times.
_HASHED_ROWS = 2_000
_SMALL_BYTES = 2**17


class Record(NamedTuple):
    record_id: str
    scenario_id: str
    repeat: int
    try_id: str
    """Shared by the records of one go at a trial. A crash or a loss leads to another."""
    at_us: int
    status: str | None = None
    """Set on the record that ends the trial."""
    turn: int | None = None
    attempt: int | None = None
    http_status: int | None = None
    fault: str | None = None
    message: str | None = None
    finish_reason: str | None = None
    served_model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_nanos: int | None = None
    charged_nanos: int | None = None
    """What counts against the allowance: the cost or, where that is unknown, the reservation."""
    latency_ms: int | None = None
    requested: str | None = None
    sent: str | None = None
    reported: str | None = None
    request_sha256: str | None = None
    """Of the exact bytes that were sent, less what asks for a stream."""
    reused_from: str | None = None
    """For an answer that was not bought again: where its first record is."""
    used_model: str | None = None
    """For a call that is not to the model under test: which of those that the run `uses`."""
    decoded_with: int | None = None
    """The version of the decoding that read the next three out of `response`, if any did."""
    text: str | None = None
    reasoning: str | None = None
    tool_calls: str | None = None
    """A JSON list of names and arguments."""
    request: bytes | None = None
    response: bytes | None = None
    evidence: bytes | None = None
    """JSON: an agent's trace, or an output that was recorded elsewhere."""


BODIES = ("request", "response", "evidence")

SAID = ("text", "reasoning", "tool_calls")
"""The decoded reply. It is hashed and withheld together with the bodies."""

LATER = ("request_sha256", "reused_from", "used_model", "decoded_with", *SAID)
"""The columns that format 1 lacks. One that is wholly null is in no hash."""

RECORDS = TableFormat(
    required("record_id", pa.string()),
    required("scenario_id", pa.string()),
    required("repeat", pa.int64()),
    required("try_id", pa.string()),
    required("at_us", pa.int64()),
    ("status", pa.string()),
    ("turn", pa.int64()),
    ("attempt", pa.int64()),
    ("http_status", pa.int64()),
    ("fault", pa.string()),
    ("message", pa.string()),
    ("finish_reason", pa.string()),
    ("served_model", pa.string()),
    ("input_tokens", pa.int64()),
    ("output_tokens", pa.int64()),
    ("cached_tokens", pa.int64()),
    ("reasoning_tokens", pa.int64()),
    ("cost_nanos", pa.int64()),
    ("charged_nanos", pa.int64()),
    ("latency_ms", pa.int64()),
    ("requested", pa.string()),
    ("sent", pa.string()),
    ("reported", pa.string()),
    ("request_sha256", pa.string()),
    ("reused_from", pa.string()),
    ("used_model", pa.string()),
    ("decoded_with", pa.int64()),
    *((name, pa.string()) for name in SAID),
    *((name, pa.binary()) for name in BODIES),
    required("bodies_sha256", pa.string()),
    version=2,
    later=LATER,
    rules=[
        one_of("status", ANSWERED, LOST),
        lacks("fault", where="status", equals=ANSWERED),
        has("fault", where="status", equals=LOST),
    ],
    # An agent's request repeats its last one. From this level zstd looks 2 MB back, and finds it.
    compression_level=3,
)


def of_model(records: pa.Table, used: str | None) -> pa.Table:
    """The records of one of the models that a run uses or, given None, all the others."""
    names = records["used_model"]
    if used:
        return records.filter(pc.equal(names, used))
    return records if names.null_count == len(records) else records.filter(names.is_null())


def new_id() -> str:
    """Ids sort by time, which keeps additions to the ledger's index cheap."""
    return f"{now_us():x}{secrets.token_hex(4)}"


def now_us() -> int:
    return time.time_ns() // 1000


def closing_record(
    scenario_id: str,
    repeat: int,
    *,
    try_id: str | None = None,
    evidence: bytes | None = None,
    loss: tuple[str, str] | None = None,
) -> Record:
    """End a trial with its evidence, or with the fault and message that lost it.

    All text but a call's enters the record here, and so this is where it loses its secrets.
    """
    fault, message = loss or (None, None)
    known = variables().secrets
    return Record(
        new_id(),
        scenario_id,
        repeat,
        try_id or new_id(),
        now_us(),
        LOST if loss else ANSWERED,
        fault=fault,
        message=message and known.redact(message),
        evidence=evidence and known.redact_bytes(evidence),
    )


def hash_bodies(*bodies: bytes | None) -> str:
    parts = [b"-" if body is None else b"%d:%b" % (len(body), body) for body in bodies]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def body_hashes(table: pa.Table) -> list[str]:
    """What each row's `bodies_sha256` must be."""
    hashes: list[str] = []
    for chunk in in_chunks(table, _HASHED_ROWS):
        bodies, said = ([_framed(chunk[name]) for name in names] for names in (BODIES, SAID))
        is_decoded = reduce(pc.or_, (chunk[name].is_valid() for name in SAID))
        last = pc.if_else(is_decoded, pc.binary_join_element_wise(*said, b""), b"")
        rows = pc.binary_join_element_wise(*bodies, last, b"").to_pylist()
        hashes += [hashlib.sha256(each).hexdigest() for each in rows]
    return hashes


def _framed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As `hash_bodies` writes each body."""
    lengths = pc.binary_length(cells).cast(pa.string()).cast(pa.binary())
    return pc.binary_join_element_wise(lengths, cells.cast(pa.binary()), b":").fill_null(b"-")


def segment_table(records: Sequence[Record]) -> pa.Table:
    table = RECORDS.table([(*each, "") for each in records])
    place = table.column_names.index("bodies_sha256")
    return table.set_column(place, table.field(place), pa.array(body_hashes(table), pa.string()))


def segment_name(run_hash: str, table: pa.Table) -> str:
    """A hash of the run and the rows. It takes each body's hash, so a body can be withheld."""
    return _name(run_hash, _hash_rows(table))


def _name(run_hash: str, rows_hash: str) -> str:
    return f"{short(digest([run_hash, rows_hash]))}.parquet"


class HashedSegment(NamedTuple):
    table: pa.Table
    rows_hash: str
    altered: pa.Table
    """The rows whose bodies do not match their hash."""

    def name_in(self, run_hash: str) -> str:
        return _name(run_hash, self.rows_hash)


# By their file's bytes. A command reads one several times, at a cost that hardly falls with size.
_small_segments: deque[tuple[bytes, HashedSegment]] = deque(maxlen=64)


def read_segment(path: Path) -> HashedSegment:
    with reading(path):
        content = path.read_bytes() if path.stat().st_size <= _SMALL_BYTES else None
    for known, found in tuple(_small_segments):
        if known == content:
            return found
    table = RECORDS.read(path)
    differs = pc.not_equal(table["bodies_sha256"], pa.array(body_hashes(table), pa.string()))
    found = HashedSegment(table, _hash_rows(table), table.filter(differs))
    if content and table.nbytes <= _SMALL_BYTES:
        _small_segments.appendleft((content, found))
    return found


def hash_apart_from_messages(run_hash: str, table: pa.Table, removed: Mapping[str, str]) -> str:
    """The same whichever error messages are gone, given the hashes of those by record."""
    hashes = [
        removed.get(record_id) if message is None else digest(message)
        for record_id, message in rows_of(table, "record_id", "message")
    ]
    place = table.column_names.index("message")
    table = table.set_column(place, "message", pa.array(hashes, pa.string()))
    return digest([run_hash, _hash_rows(table)])


def _hash_rows(table: pa.Table) -> str:
    left_out = {*BODIES, *SAID, *(name for name in LATER if table[name].null_count == len(table))}
    return digest_columns(table, (name for name in table.column_names if name not in left_out))
