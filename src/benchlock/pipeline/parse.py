"""Stage 4: from raw records to each trial's status and answer, and each run's spend."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.hashing import canonical_json
from benchlock.core.message import Message
from benchlock.core.reply import Reply, TrialKey
from benchlock.core.tool_names import own_names
from benchlock.core.versions import DECODING, NEWEST
from benchlock.models import Failure
from benchlock.models.decoding import joined
from benchlock.models.reasoning import imported_answer, marked_reasoning
from benchlock.pipeline.references import References
from benchlock.pipeline.tables import Distinct, Places, RunWriter, codes_of, once_each, rewriting
from benchlock.runner.served import served_names
from benchlock.scorers.grading import Parsed, as_text, loss_in
from benchlock.scorers.guarded import GuardedGrader, target_alone
from benchlock.solvers.encoding import codec_of
from benchlock.store import reuse
from benchlock.store.derived import ANSWERS, PARSED, SPEND, USAGE, as_replies
from benchlock.store.parquet import CHUNK_ROWS, chunk_rows, rows_of
from benchlock.store.plan import ORACLE
from benchlock.store.records import ANSWERED, LOST, PENDING, SAID, of_model
from benchlock.store.runs import Purpose, Run
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import RESULTS_FILE
from benchlock.store.traces import (
    decode_calls,
    decode_output,
    decode_trace,
    encode_calls,
    finish_reason,
    said_in,
)

_ENDING = ("text", "finish_reason", "trace", "loss", "tool_calls", "reasoning")
_READ = ("finish_reason", "http_status", "response", "evidence", "decoded_with", *SAID)
_RANKED = ("scenario_id", "repeat", "at_us", "status", "fault")
_SUMMED = USAGE[1:]
_USED = ("try_id", "attempt", "reused_from", "cost_nanos", "used_model", *_SUMMED)
_ACCOUNTS = [*_USED, "fault", "served_model"]
_NEEDED = sorted({*_READ, *_RANKED, *_ACCOUNTS, "message"})
_Cells = Mapping[str, str | None]


def parse(snapshot: Snapshot, kept: Set[str] = frozenset()) -> None:
    """The runs that are `kept` have the right rows in the tables already."""
    store = snapshot.store
    # Its presence vouches for the other derived files, which are about to change.
    (store.derived / RESULTS_FILE).unlink(missing_ok=True)
    with rewriting(store, ANSWERS, kept) as answers, rewriting(store, SPEND, kept) as spend:
        references = References(snapshot, replies_in)
        for reported in snapshot.reported_runs:
            if reported.id in kept:
                answers.keep(reported.id)
                spend.keep(reported.id)
            else:
                _parse_run(snapshot, reported, references, answers, spend)
        for run in snapshot.observer_runs:
            segments = _segments(snapshot, run, snapshot.recorded.segments[run.id])
            spend.add(_spend(run.id, [each.select(_ACCOUNTS) for each in segments]))


def _parse_run(
    snapshot: Snapshot,
    reported: ReportedRun,
    references: References,
    answers: RunWriter,
    spend: RunWriter,
) -> None:
    grader, accounts = GuardedGrader(reported.scoring_plan.scoring.method), []

    def segments() -> Iterator[pa.Table]:
        for segment in _segments(snapshot, reported.run, reported.segments):
            accounts.append(segment.select(_ACCOUNTS))
            yield segment

    def to_parse(rows: pa.Table) -> tuple[Distinct, Iterator[Reply | None]]:
        keys = rows.select(["status", "text", "tool_calls"]).columns
        chunk = Distinct.of(rows, keys if grader.reads_only_target else None)
        replies = as_replies(rows.select(Reply._fields).take(chunk.firsts))
        return chunk, (each if each.status == ANSWERED else None for each in replies)

    for chunk, parsed in once_each(map(to_parse, _replies(reported, segments())), grader.parse):
        rows, columns = chunk.rows, zip(*(each or Parsed() for each in parsed), strict=True)
        for name, cells in zip(PARSED, columns, strict=True):
            rows = _with(rows, name, pa.array(cells, pa.string()).take(chunk.groups))
        if snapshot.observer_runs:
            observed = [snapshot.observations.attached(each).observed for each in as_replies(rows)]
            rows = _with(rows, "observed", pa.array(observed, pa.string()))
        if snapshot.reference_models:
            found = [each.against for each in references.attached(reported, as_replies(rows))]
            rows = _with(rows, "against", pa.array(found, pa.string()))
        answers.extend(rows.cast(ANSWERS.schema))
    if reported.run:
        spend.add(_spend(reported.id, accounts))


def replies_in(snapshot: Snapshot, reported: ReportedRun) -> Iterator[Reply]:
    """Straight from its records or, for a baseline that is code, from that."""
    for chunk in _replies(reported, _segments(snapshot, reported.run, reported.segments)):
        yield from as_replies(chunk)


def _segments(snapshot: Snapshot, run: Run | None, names: Iterable[str]) -> Iterator[pa.Table]:
    store = snapshot.store
    paths = (store.folder / run.folder / name for name in names if run)
    gone = [key for key in snapshot.history.unjudged if run and key.run_id == run.id]
    # The rest is dropped at once, or it would still be held while the next segment is read.
    return (_with_lost(store.segment(run, path).select(_NEEDED), gone) for path in paths if run)


def _with_lost(segment: pa.Table, unjudged: Iterable[TrialKey]) -> pa.Table:
    """Their records still say `answered`, so that they are never sampled again."""
    for _, name, repeat in unjudged:
        own = pc.and_(pc.equal(segment["scenario_id"], name), pc.equal(segment["repeat"], repeat))
        own = pc.and_(own, pc.equal(segment["status"], ANSWERED).fill_null(False))
        for column, cell in (("status", LOST), ("message", "withheld before it had a verdict")):
            segment = _with(segment, column, pc.if_else(own, cell, segment[column]))
    return segment


def _replies(reported: ReportedRun, segments: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Its rows of the answers, not yet parsed. Segments come singly, so bodies never pile up."""
    ids, repeats = reported.scenarios.column("scenario_id").combine_chunks(), reported.repeats
    positions = np.repeat(np.arange(len(ids)), repeats)
    repeat = np.arange(len(positions)) - (np.cumsum(repeats) - repeats)[positions]
    start = 0
    for found in _of_code(reported) if reported.is_code else _recorded(reported, segments, ids):
        own, size = slice(start, start + len(found)), len(found)
        cells = {field.name: pa.nulls(size, field.type) for field in ANSWERS.schema}
        cells |= dict(zip(found.column_names, found.columns, strict=True))
        cells["run_id"] = pa.repeat(reported.id, size)
        cells["scenario_id"], cells["repeat"] = ids.take(positions[own]), repeat[own]
        cells["status"] = cells["status"].fill_null(PENDING)
        yield pa.table(cells)
        start += size


def _of_code(reported: ReportedRun) -> Iterator[pa.Table]:
    method, scenarios = reported.scoring_plan.scoring.method, reported.scenarios
    grader = GuardedGrader(method)
    if grader.reads_only_target and method.baselines[reported.model].name == ORACLE:
        labels = pa.table({name: scenarios.column(name) for name in ("target", "scenario_id")})
        alike = Distinct.of(labels, [labels["target"]])
        firsts = (target_alone(*row) for row in rows_of(labels.take(alike.firsts)))
        texts = pa.array(map(as_text, grader.replies(reported.model, firsts)), pa.string())
        parts: Iterable[pa.Array] = (
            texts.take(alike.groups[start : start + CHUNK_ROWS])
            for start in range(0, len(labels), CHUNK_ROWS)
        )
    elif method.suites:
        replies = zip(scenarios.position, grader.replies(reported.model, scenarios), strict=True)
        own = (
            as_text(x) if reported.model in method.of(of).baselines else None for of, x in replies
        )
        chunks = iter(lambda: list(islice(own, CHUNK_ROWS)), [])
        parts = (pa.array(each, pa.string()) for each in chunks)
    else:
        said = map(as_text, grader.replies(reported.model, scenarios))
        parts = map(pa.array, iter(lambda: list(islice(said, CHUNK_ROWS)), []))
    # A battery's baseline stays pending on the suites that lack it.
    return (
        pa.table({"text": each, "status": pc.if_else(each.is_valid(), ANSWERED, PENDING)})
        for each in parts
    )


def _recorded(
    reported: ReportedRun, segments: Iterable[pa.Table], ids: pa.Array
) -> Iterator[pa.Table]:
    parts = [_endings(reported, segment) for segment in segments]
    if not parts:
        for start in range(0, trials := sum(reported.repeats), CHUNK_ROWS):
            yield pa.table({"status": pa.nulls(min(CHUNK_ROWS, trials - start), pa.string())})
        return
    records = pa.concat_tables(parts)
    standing = _standing(records, ids, np.asarray(reported.repeats, np.int64))
    is_lost = pc.and_(pc.equal(records["status"], ANSWERED), records["loss"].is_valid())
    status = pc.if_else(is_lost, LOST, records["status"])
    cells = {name: records[name] for name in ("try_id", *_ENDING)}
    records = pa.table(cells | {"status": status} | _usage(records))
    has_tools = "tools" in reported.plan.request.sends
    names = (own_names(scenario) for scenario, _ in reported.trials())
    for start in range(0, len(standing), size := chunk_rows(records)):
        chunk = _rows(records, standing[start : start + size])
        if has_tools:
            calls = map(_with_names, chunk["tool_calls"].to_pylist(), names)
            chunk = _with(chunk, "tool_calls", pa.array(calls, pa.string()))
        yield chunk


def _standing(records: pa.Table, ids: pa.Array, repeats: Places) -> Places:
    """For each trial, the row of its record, or -1.

    The first answer stands. Failing that, the last loss, or else the last fault.
    """
    position = pc.index_in(records["scenario_id"], ids).fill_null(-1).to_numpy()
    repeat, at_us = records["repeat"].to_numpy(), records["at_us"].to_numpy()
    is_answer, is_loss, is_fault = (
        each.fill_null(False).to_numpy()
        for each in (
            pc.equal(records["status"], ANSWERED),
            pc.equal(records["status"], LOST),
            pc.not_equal(records["fault"], ""),
        )
    )
    rank = np.select([is_answer, is_loss, is_fault], [0, 1, 2], 3)
    rows = np.flatnonzero((position >= 0) & (repeat < repeats[position]))
    trial = (np.cumsum(repeats) - repeats)[position] + repeat
    rows = rows[np.lexsort((np.where(is_answer, at_us, -at_us)[rows], rank[rows], trial[rows]))]
    best = rows[np.flatnonzero(np.diff(trial[rows], prepend=-1))]
    standing = np.full(repeats.sum(), -1)
    standing[trial[best]] = best
    return standing


def _rows(table: pa.Table, rows: Places) -> pa.Table:
    """Nulls for -1. Arrow copies a whole column before it takes from it, so the rest goes first."""
    is_wanted = np.zeros(len(table), np.bool_)
    is_wanted[rows[rows >= 0]] = True
    places = np.searchsorted(np.flatnonzero(is_wanted), rows)
    return table.filter(is_wanted).take(pa.array(places, mask=rows < 0))


def _with(table: pa.Table, name: str, cells: pa.Array) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, cells)


def _endings(reported: ReportedRun, segment: pa.Table) -> pa.Table:
    """What each record would say of its trial, were it the one that stands."""
    decoding = reported.scoring_plan.scoring.decoding
    is_answer = pc.equal(segment["status"], ANSWERED).fill_null(False)
    cells = {name: pc.if_else(is_answer, segment[name], None) for name in ("finish_reason", *SAID)}
    why = pc.if_else(pc.equal(segment["message"], ""), None, segment["message"])
    cells["loss"] = pc.if_else(is_answer, None, pc.coalesce(why, segment["fault"]))
    cells["trace"] = pa.chunked_array([pa.nulls(len(segment), pa.string())])
    # An older decoding may have left marked reasoning in the text, which is still to be found.
    is_ready = pc.equal(segment["decoded_with"], decoding if decoding == NEWEST[DECODING] else -1)
    is_ready = pc.and_(is_ready.fill_null(False), segment["evidence"].is_null())
    unread = pc.and_not(is_answer, is_ready).combine_chunks()
    if read := [_ending(reported, *row) for row in rows_of(segment.select(_READ).filter(unread))]:
        for name in _ENDING:
            own = pa.array([each.get(name) for each in read], pa.string())
            cells[name] = pc.replace_with_mask(cells[name].combine_chunks(), unread, own)
    return pa.table({name: segment[name] for name in (*_RANKED, *_USED)} | cells)


def _ending(
    reported: ReportedRun,
    finish: str | None,
    http_status: int,
    response: bytes | None,
    evidence: bytes | None,
    decoded_with: int | None,
    *columns: str | None,
) -> _Cells:
    decoding = reported.scoring_plan.scoring.decoding
    if evidence:
        return _from_evidence(reported, evidence)
    model = reported.plan.request.models.get(reported.model)
    said = dict(zip(SAID, columns, strict=True), finish_reason=finish)
    if decoded_with != decoding and model and response:
        reply = codec_of(model).decode(http_status, response, decoding)
        # An upgraded decoding may find a failed call where the first reading saw an answer.
        if isinstance(reply, Failure):
            return {"loss": reply.message or None}
        said = said_in(reply.message) | {"finish_reason": str(reply.message.finish)}
    return said | {"reasoning": joined([said["reasoning"] or marked_reasoning(said["text"])])}


def _from_evidence(reported: ReportedRun, evidence: bytes) -> _Cells:
    decoding = reported.scoring_plan.scoring.decoding
    if (output := decode_output(evidence)) is not None:
        whole = as_text(output)
        return {"text": imported_answer(whole, decoding), "reasoning": marked_reasoning(whole)}
    transcript, is_import = decode_trace(evidence), reported.purpose is Purpose.IMPORT
    # An amendment may replace a score that the import lacks for this trial.
    plan = reported.scoring_plan if is_import else reported.plan
    if loss := loss_in(transcript, plan.scoring.method):
        return {"loss": loss}
    replies = [turn.reply for turn in transcript.turns]
    return {
        "text": imported_answer(transcript.answer, decoding) if is_import else transcript.answer,
        "finish_reason": finish_reason(transcript.ending),
        "trace": evidence.decode(),
        "tool_calls": encode_calls(replies[-1].tool_calls if replies else ()),
        "reasoning": _reasoning(replies),
    }


def _reasoning(replies: Iterable[Message]) -> str | None:
    """A function's or an import's reply may still hold its reasoning, between marks."""
    return joined((each.reasoning or marked_reasoning(each.text) for each in replies), "\n\n")


def _with_names(tool_calls: str | None, names: Mapping[str, str]) -> str | None:
    """Scorers know a tool by the suite's name for it, whatever name it was sent under."""
    made = decode_calls(tool_calls) if names else []
    calls = [replace(each, name=names.get(each.name, each.name)) for each in made]
    return encode_calls(calls) if calls else tool_calls


def _usage(records: pa.Table) -> dict[str, pa.ChunkedArray]:
    """For each record, its try's `USAGE` and cost, and where its first reused answer is from."""
    tries = codes_of(records["try_id"])
    sums = [("attempt", "count"), *((name, "sum") for name in _SUMMED), ("reused_from", "first")]
    numbered = records.select(_USED[1:]).append_column("try", pa.array(tries))
    if records["used_model"].null_count < len(records):  # Tokens and time are the tested model's.
        for name in _SUMMED:
            tested = pc.if_else(records["used_model"].is_null(), records[name], None)
            numbered = _with(numbered, name, tested)
    # One call at an unknown price makes the whole cost unknown.
    cost = "cost_nanos", "sum", pc.ScalarAggregateOptions(skip_nulls=False)
    by_try = _with(numbered, "cost_nanos", _prices(records)).group_by("try", use_threads=False)
    totals = by_try.aggregate([*sums, cost]).sort_by("try")
    own = totals.select([*map("_".join, sums), "cost_nanos_sum"]).take(tries)
    usage = dict(zip((*USAGE, "reused_from", "cost_nanos"), own.columns, strict=True))
    # An import has no call on record, which does not make it free.
    has_calls = pc.greater(usage["calls"], 0)
    return usage | {"cost_nanos": pc.if_else(has_calls, usage["cost_nanos"], None)}


def _prices(records: pa.Table) -> pa.Array:
    """What each record's call cost or, if it was reused, would have. A failed one counts as free.

    Its cost is seldom known, and an outage must not fail a `cost` assertion.
    """
    is_reply = pc.and_(records["attempt"].is_valid(), records["fault"].is_null())
    paid = pc.if_else(is_reply, records["cost_nanos"], 0).combine_chunks()
    origins = records["reused_from"].combine_chunks()
    spared = [reuse.Origin.of(each).cost_nanos for each in origins.drop_null().to_pylist()]
    return pc.replace_with_mask(paid, origins.is_valid(), pa.array(spared, pa.int64()))


def _spend(run_id: str, accounts: list[pa.Table]) -> tuple[object, ...]:
    if not accounts:
        return run_id, 0, 0, 0, None, None, "[]", None, None
    records, columns = pa.concat_tables(accounts), SPEND.schema.names[1:-1]
    used = {
        name: dict(zip(columns, _totals(of_model(records, name), name), strict=True))
        for name in records["used_model"].drop_null().unique().to_pylist()
    }
    return run_id, *_totals(records), canonical_json(used) if used else None


def _totals(records: pa.Table, used: str | None = None) -> tuple[object, ...]:
    calls = records.filter(pc.field("attempt").is_valid() & pc.field("reused_from").is_null())
    return (
        len(calls),
        calls["cost_nanos"].null_count,
        pc.sum(calls["cost_nanos"]).as_py() or 0,
        pc.sum(calls["input_tokens"]).as_py(),
        pc.sum(calls["output_tokens"]).as_py(),
        canonical_json(sorted(served_names(records, used))),
        reuse.summary(records["reused_from"].drop_null().to_pylist()),
    )
