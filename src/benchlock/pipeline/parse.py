"""Stage 4: from raw records to each trial's status and answer, and each run's spend."""

from collections.abc import Iterable, Iterator
from itertools import tee

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.providers import CODECS, Failure
from benchlock.providers.reasoning import imported_answer
from benchlock.scorers.grading import Parsed, as_text, loss_in
from benchlock.scorers.guarded import GuardedGrader
from benchlock.store.derived import ANSWERS, SPEND, Reply
from benchlock.store.hashing import canonical_json
from benchlock.store.parquet import rows_of
from benchlock.store.records import ANSWERED, LOST, PENDING
from benchlock.store.runs import Purpose, Run
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import RESULTS_FILE
from benchlock.store.traces import decode_output, decode_trace, encode_calls, finish_reason

_ACCOUNTS = ["attempt", "cost_nanos", "input_tokens", "output_tokens", "served_model"]
_READ = ("scenario_id", "repeat", "at_us", "status", "try_id", "fault", "message")
_READ_BODY = ("finish_reason", "http_status", "response", "evidence")


def parse(snapshot: Snapshot) -> None:
    store = snapshot.store
    # Its presence vouches for the other derived files, which are about to change.
    (store.derived / RESULTS_FILE).unlink(missing_ok=True)
    with ANSWERS.writer(store.table(ANSWERS)) as answers, SPEND.writer(store.table(SPEND)) as spend:
        for reported in snapshot.reported_runs:
            grader = GuardedGrader(reported.scoring_plan.scoring.method)
            reader = _read(snapshot, reported)
            if reported.run:
                spend.add(_spend(reported.id, reader.accounts))
            replies, read = tee(
                _baseline_replies(reported, grader) if reported.is_code else reader.replies()
            )
            texts = (each if each.status == ANSWERED else None for each in read)
            for reply, parsed in zip(replies, grader.parse(texts), strict=True):
                answers.add((*snapshot.observations.attached(reply), *(parsed or Parsed())))
        for run in snapshot.observer_runs:
            segments = _segments(snapshot, run, snapshot.recorded.segments[run.id])
            spend.add(_spend(run.id, [each.select(_ACCOUNTS) for each in segments]))


def replies_in(snapshot: Snapshot, reported: ReportedRun) -> Iterator[Reply]:
    """A recorded run's, straight from its records."""
    return _read(snapshot, reported).replies()


def _read(snapshot: Snapshot, reported: ReportedRun) -> "_RunReader":
    reader = _RunReader(reported)
    for segment in _segments(snapshot, reported.run, reported.segments) if reported.run else ():
        reader.add(segment)
    return reader


def _segments(snapshot: Snapshot, run: Run, names: Iterable[str]) -> Iterator[pa.Table]:
    store = snapshot.store
    return (store.segment(run, store.folder / run.folder / name) for name in names)


def _baseline_replies(reported: ReportedRun, grader: GuardedGrader) -> Iterator[Reply]:
    texts = grader.replies(reported.model, reported.scenarios)
    for name, text in zip(reported.scenarios.position, texts, strict=True):
        yield Reply(reported.id, name, 0, ANSWERED, text=as_text(text))


class _RunReader:
    """Takes a run's segments in any order, one at a time, so that bodies never pile up."""

    def __init__(self, reported: ReportedRun) -> None:
        self._reported = reported
        model = reported.plan.request.models.get(reported.model)
        self._provider = CODECS[model.provider] if model else None
        self._line: dict[tuple[str, int], tuple[tuple[int, int], Reply]] = {}
        self.accounts: list[pa.Table] = []

    def add(self, segment: pa.Table) -> None:
        self.accounts.append(segment.select(_ACCOUNTS))
        run_id = self._reported.id
        for scenario_id, repeat, at_us, status, try_id, fault, message, *body in rows_of(
            segment, *_READ, *_READ_BODY
        ):
            # The first answer stands. Failing that, the last loss, or else the last fault.
            rank = (
                (3, -at_us) if status == ANSWERED else (2 if status == LOST else bool(fault), at_us)
            )
            held = self._line.get((scenario_id, repeat))
            if held is None or held[0] < rank:
                said = (
                    self._said(*body)
                    if status == ANSWERED
                    else (None, None, None, message or fault)
                )
                status = LOST if status == ANSWERED and said[3] else status or PENDING
                reply = Reply(run_id, scenario_id, repeat, status, try_id, *said)
                self._line[scenario_id, repeat] = rank, reply

    def _said(
        self, finish: str | None, http_status: int, response: bytes | None, evidence: bytes | None
    ) -> tuple[str | None, ...]:
        """The fields of a finished trial's `Reply`, from `text` on."""
        decoding = self._reported.scoring_plan.scoring.decoding
        if evidence and (output := decode_output(evidence)) is not None:
            return imported_answer(as_text(output), decoding), None, None, None
        if evidence:
            transcript = decode_trace(evidence)
            is_import = self._reported.purpose is Purpose.IMPORT
            # An amendment may replace a score that the import lacks for this trial.
            plan = self._reported.scoring_plan if is_import else self._reported.plan
            if loss := loss_in(transcript, plan.scoring.method):
                return None, None, None, loss
            turns = transcript.turns
            calls = encode_calls(turns[-1].reply.tool_calls if turns else ())
            finish = finish_reason(transcript.ending)
            text = imported_answer(transcript.answer, decoding) if is_import else transcript.answer
            return text, finish, evidence.decode(), None, calls
        if not (self._provider and response):
            return None, finish, None, None
        reply = self._provider.decode(http_status, response, decoding)
        # An upgraded decoding may find a failed call where the first reading saw an answer.
        if isinstance(reply, Failure):
            return None, None, None, reply.message
        said = reply.message
        return said.text, str(said.finish), None, None, encode_calls(said.tool_calls)

    def replies(self) -> Iterator[Reply]:
        reported = self._reported
        for scenario_id, repeats in zip(reported.scenarios.position, reported.repeats, strict=True):
            for repeat in range(repeats):
                held = self._line.pop((scenario_id, repeat), None)
                yield held[1] if held else Reply(reported.id, scenario_id, repeat, PENDING)


def _spend(run_id: str, accounts: list[pa.Table]) -> tuple[object, ...]:
    if not accounts:
        return run_id, 0, 0, 0, None, None, "[]"
    records = pa.concat_tables(accounts)
    calls = records.filter(records["attempt"].is_valid())
    return (
        run_id,
        len(calls),
        calls["cost_nanos"].null_count,
        pc.sum(calls["cost_nanos"]).as_py() or 0,
        pc.sum(calls["input_tokens"]).as_py(),
        pc.sum(calls["output_tokens"]).as_py(),
        canonical_json(sorted(calls["served_model"].drop_null().unique().to_pylist())),
    )
