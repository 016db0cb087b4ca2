"""Stage 5: from answers to verdicts, by the scoring that each run's plan froze."""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice, tee, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlock.checks import claims_success
from benchlock.core.errors import BenchlockError
from benchlock.core.message import Finish
from benchlock.core.reply import Reply, TrialKey
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending
from benchlock.core.verdict import Verdict
from benchlock.core.versions import using
from benchlock.pipeline.tables import Distinct, Places, RunReader, once_each, rewriting
from benchlock.scorers.base import ANSWER
from benchlock.scorers.built_in import IMPORTED
from benchlock.scorers.grading import (
    NEVER_RETURNED,
    Parsed,
    SuiteFaultError,
    SuiteStoppedError,
    as_text,
    reads_transcripts,
)
from benchlock.scorers.guarded import Graded, GuardedGrader, target_alone
from benchlock.scorers.matching import Matcher
from benchlock.scorers.observers.agent import SKILLS_READ
from benchlock.scorers.observers.probe import Missing
from benchlock.store.derived import (
    ANSWERS,
    CHECKS,
    DIAGNOSTIC,
    EARLIER,
    FALSE_SUCCESS,
    MEASURE,
    MEASURES,
    PARSED,
    SKILL_READ,
    VERDICTS,
)
from benchlock.store.parquet import TableFormat, rows_of
from benchlock.store.plan import CLAIMS_JUDGE
from benchlock.store.records import ANSWERED, LOST, PENDING
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.traces import transcript_of

STOPPED = "!"
"""An amendment's mark for a trial on which the replaced scoring exited, crashed or hung."""

_REPLY_COLUMNS = len(Reply._fields)
_TABLES = VERDICTS, CHECKS, MEASURES
_Label = tuple[str, str]
"""The kind and the name of a reading beside the verdict."""
_Matchers = dict[tuple[str, str], Matcher | None]
"""By the hashes of the scoring and of the labels."""
_Columns = Sequence[pa.Array | pa.ChunkedArray]
"""Of a table's rows, with the number of a chunk's distinct trial in place of the key."""


def score(snapshot: Snapshot, kept: Set[str] = frozenset()) -> list[str]:
    """Returns the runs on which the suite's code failed. Those that are `kept` keep their rows."""
    store, faulty = snapshot.store, []
    others = {reported.id for reported in snapshot.reported_runs} - kept
    answers = RunReader(store, ANSWERS, others, (*Reply._fields, *PARSED))
    matchers: _Matchers = {}
    with ExitStack() as stack:
        writers = [stack.enter_context(rewriting(store, table, kept)) for table in _TABLES]
        for reported in snapshot.reported_runs:
            if reported.id in kept:
                for writer in writers:
                    writer.keep(reported.id)
                continue
            scorer = _RunScorer(snapshot, reported, matchers)
            for tables in scorer.score(answers.of(reported.id)):
                for writer, rows in zip(writers, tables, strict=True):
                    writer.extend(rows)
            faulty += [reported.id] * scorer.met_fault
    return faulty


def stoppages(snapshot: Snapshot) -> Iterator[str]:
    """Once scored: the runs that have no score until an amendment stops an exit or a hang."""
    head = snapshot.history.head
    amendable = {
        each.id for each in snapshot.reported_runs if head and each.scoring_plan.hash == head.hash
    }
    columns = ("run_id", "scenario_id", "scorer_fault")
    for chunk in VERDICTS.chunks(snapshot.store.table(VERDICTS), *columns):
        faults = chunk.filter(chunk["scorer_fault"].is_valid())
        for run_id, scenario_id, fault in rows_of(faults, *columns):
            if run_id in amendable and NEVER_RETURNED in fault:
                amendable.remove(run_id)
                yield (
                    f"the suite's error left {run_id} with no score: on {scenario_id}, {fault}. "
                    "Correct the scoring, then run `benchlock amend --reason TEXT`"
                )


class _Trial(NamedTuple):
    place: int
    """Among the run's trials."""
    reply: Reply
    parsed: Parsed
    is_open: bool
    """Whether it has an answer to judge."""
    scenarios: tuple[Scenario, ...]
    """As they are labelled now, and then in each earlier version."""


_Chunks = Iterator[tuple[Distinct, Iterator[_Trial]]]


class _RunScorer:
    def __init__(self, snapshot: Snapshot, reported: ReportedRun, matchers: _Matchers) -> None:
        self._reported, self._matchers = reported, matchers
        self._store = snapshot.store
        self._history = snapshot.history
        self._method = reported.scoring_plan.scoring.method
        self._judges_work = reads_transcripts(self._method) and self._method.scorer.name != IMPORTED
        self._earlier = snapshot.earlier_versions(reported)
        plans = reported.scoring_plan, *self._earlier.values()
        self._graders = [GuardedGrader(plan.scoring.method) for plan in plans]
        self._labelled = [reported] + [
            replace(reported, scenarios=self._store.scenarios(plan).under(reported.wording))
            for plan in self._earlier.values()
        ]
        self._labels = [(DIAGNOSTIC, name) for name in self._method.diagnostics]
        self._labels += ((EARLIER, str(number)) for number in self._earlier)
        # The rows for the chunk in hand. Each starts with its trial's number, in place of a key.
        self._verdicts, self._checks, self._measures = (list[tuple[Any, ...]]() for _ in _TABLES)
        self.met_fault = False

    def score(self, answers: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
        """For each chunk of the run's answers, its rows of each table."""
        withheld = any(key.run_id == self._reported.id for key in self._history.withheld)
        # A mark, a withholding and an earlier version's own reply are of one trial alone.
        stopped = any(STOPPED in self._marks(number) for number in self._earlier)
        is_own = withheld or stopped or (self._reported.is_code and bool(self._earlier))
        shares = not is_own and all(each.reads_only_target for each in self._graders)
        return self._score_distinct(answers) if shares else self._score_each(answers)

    def _score_each(self, answers: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
        for chunk, judged in once_each(self._every_trial(answers), self._judged):
            yield self._tables(chunk, enumerate(judged))

    def _every_trial(self, answers: Iterable[pa.Table]) -> _Chunks:
        scenarios = zip(*((one for one, _ in run.trials()) for run in self._labelled), strict=True)
        start = 0
        for rows in answers:
            chunk = Distinct.of(rows, None)
            yield chunk, self._trials(chunk, start, islice(scenarios, len(rows)))
            start += len(rows)

    def _score_distinct(self, answers: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
        """Only the first of those that gave the same answer to the same target."""
        repeats, start = self._reported.repeats, 0
        positions = np.repeat(np.arange(len(repeats)), repeats)
        columns = [run.scenarios.column("target").combine_chunks() for run in self._labelled]
        # A reading beside the verdict parses the reply for itself.
        read = ["status", "finish_reason", *PARSED, *(("text", "tool_calls") * bool(self._labels))]
        for rows in answers:
            targets = [each.take(positions[start : start + len(rows)]) for each in columns]
            # To judge a conversation or a reply that met the cap takes all of it and its scenario.
            is_cut_off = pc.equal(rows["finish_reason"], Finish.LENGTH.value).fill_null(False)
            is_own = pc.or_(rows["trace"].is_valid(), is_cut_off).to_numpy()
            numbers = pa.array(np.arange(len(rows)), mask=~is_own)
            chunk = Distinct.of(rows, [numbers, *targets, *rows.select(read).columns])
            matched = self._matched(rows, chunk.firsts, positions[start + chunk.firsts])
            left = np.delete(np.arange(len(chunk.firsts)), matched["number"] if matched else [])
            rest = chunk._replace(firsts=chunk.firsts[left])
            ids = rows["scenario_id"].filter(is_own).to_pylist()
            scenarios = (
                _scenarios(run, ids, pc.if_else(is_own, None, each).take(rest.firsts))
                for run, each in zip(self._labelled, targets, strict=True)
            )
            judged = self._judged(self._trials(rest, start, zip(*scenarios, strict=True)))
            yield self._tables(chunk, zip(left.tolist(), judged, strict=True), matched)
            start += len(rows)

    def _matched(self, rows: pa.Table, firsts: Places, positions: Places) -> pa.Table | None:
        """The checks of those trials that need no more than their answer held against a label."""
        if self._labels:
            return None
        scenarios = self._reported.scenarios
        key = self._reported.scoring_plan.scoring_hash, scenarios.labels_hash
        if key not in self._matchers:
            self._matchers.clear()
            self._matchers[key] = Matcher.of(self._method.scorer, scenarios.column("target"))
        if (matcher := self._matchers[key]) is None:
            return None
        reasons = rows["finish_reason"]
        usual = [
            each for each in reasons.unique().to_pylist() if Ending.of(each) is Ending.FINISHED
        ]
        is_plain = pc.and_(pc.is_in(reasons, pa.array(usual, pa.string())), rows["trace"].is_null())
        return matcher.checks(pc.if_else(is_plain, rows["answer"], None).take(firsts), positions)

    def _tables(
        self,
        chunk: Distinct,
        judged: Iterable[tuple[int, tuple[Any, ...]]],
        matched: pa.Table | None = None,
    ) -> list[pa.Table]:
        """The chunk's rows of each table, from what was found for its distinct trials."""
        for number, (trial, verdict, *beside) in judged:
            readings = list(zip(self._labels, beside, strict=True)) if beside else []
            self._record(number, trial, verdict, readings)
        sheets = self._verdicts, self._checks, self._measures
        more = _columns_of(matched) if matched else ([], [], [])
        tables = [_spread(chunk, *each) for each in zip(_TABLES, sheets, more, strict=True)]
        for sheet in sheets:
            sheet.clear()
        return tables

    def _trials(
        self, chunk: Distinct, start: int, scenarios: Iterable[tuple[Scenario, ...]]
    ) -> Iterator[_Trial]:
        withheld = self._history.withheld
        rows = rows_of(chunk.rows.take(chunk.firsts))
        for place, row, own in zip((start + chunk.firsts).tolist(), rows, scenarios, strict=True):
            reply = Reply._make(row[:_REPLY_COLUMNS])
            is_open = reply.status == ANSWERED and not (withheld and reply.key in withheld)
            yield _Trial(place, reply, Parsed._make(row[_REPLY_COLUMNS:]), is_open, own)

    def _judged(self, trials: Iterator[_Trial]) -> Iterator[tuple[Any, ...]]:
        """Each trial without its scenarios, its verdict, and a reading for each label."""
        grader, copies = self._graders[0], iter(tee(trials, 2 + len(self._labels)))
        verdicts = grader.score(
            (each.reply, each.scenarios[0], each.parsed) if each.is_open else None
            for each in next(copies)
        )
        lenient = [
            grader.judge(
                ((each.reply, each.scenarios[0]) if each.is_open else None for each in own), name
            )
            for name, own in zip(self._method.diagnostics, copies, strict=False)
        ]
        earlier = [self._as_it_was(*each, next(copies)) for each in enumerate(self._earlier, 1)]
        return zip((each[:2] for each in next(copies)), verdicts, *lenient, *earlier, strict=True)

    def _as_it_was(self, at: int, number: int, trials: Iterator[_Trial]) -> Iterator[Graded | None]:
        """A hang that is on record is not waited for again."""
        marks = self._marks(number)
        trials = self._as_it_answered(number, trials) if self._reported.is_code else trials
        return self._graders[at].judge(
            (reply, scenarios[at]) if is_open and marks[place : place + 1] != STOPPED else None
            for place, reply, _, is_open, scenarios in trials
        )

    def _as_it_answered(self, number: int, trials: Iterator[_Trial]) -> Iterator[_Trial]:
        """A baseline that is code answered as that version had it, unless its code was broken."""
        plan, texts = self._earlier[number], list[str]()
        if not any(STOPPED in each for each in self._history.amendments[number].replaced.values()):
            with suppress(BenchlockError):
                grader = GuardedGrader(plan.scoring.method)
                texts = list(grader.replies(self._reported.model, self._store.scenarios(plan)))
        for trial, text in zip_longest(trials, texts):
            reply = trial.reply._replace(text=as_text(text or ""))
            had_it = self._reported.model in plan.scoring.method.of(reply.scenario_id).baselines
            yield trial._replace(reply=reply, is_open=text is not None and had_it)

    def _marks(self, number: int) -> str:
        return self._history.amendments[number].replaced.get(self._reported.id, "")

    def _record(
        self,
        number: int,
        trial: tuple[int, Reply],
        verdict: Graded | None,
        beside: list[tuple[_Label, Graded | None]],
    ) -> None:
        place, reply = trial
        if reply.status != ANSWERED:
            cause = "infrastructure" if reply.status == LOST and self._judges_work else None
            self._verdicts.append((number, reply.status, None, cause, None, None))
            return
        if verdict is None:
            self._keep_withheld(number, reply.key, place)
            return
        on_claim = None
        for (kind, name), reading in beside:
            self.met_fault |= isinstance(reading, SuiteFaultError)
            on_claim = reading if (kind, name) == (DIAGNOSTIC, CLAIMS_JUDGE) else on_claim
            is_stopped = kind == DIAGNOSTIC and isinstance(reading, SuiteStoppedError)
            if is_stopped and isinstance(verdict, Verdict):
                verdict = SuiteFaultError(f"in the diagnostic {name}, {reading}")
        if isinstance(verdict, Verdict):
            self._add_verdict(number, reply, verdict, on_claim)
        elif isinstance(verdict, Missing):
            status = LOST if verdict.loss else PENDING
            self._verdicts.append((number, status, None, as_text(verdict), None, None))
        else:
            self.met_fault = True
            self._verdicts.append((number, ANSWERED, None, None, as_text(verdict), None))
        for (kind, name), reading in beside:
            # With no row, the trial counts as neither passed nor failed in that reading.
            if isinstance(reading, Verdict) and (kind == EARLIER or isinstance(verdict, Verdict)):
                self._measures.append((number, kind, name, reading.score))

    def _add_verdict(
        self, number: int, reply: Reply, verdict: Verdict, on_claim: Graded | None
    ) -> None:
        passed = verdict.passed
        cause = None if passed else verdict.cause
        self._verdicts.append((number, ANSWERED, passed, cause, None, verdict.score))
        for check in verdict.checks:
            self._checks.append((number, check.name, check.passed, check.expected, check.actual))
        for name, value in verdict.measures.items():
            self._measures.append((number, MEASURE, name, value))
        if self._judges_work and not self._reported.is_baseline:
            boasts = 0.0 if passed else self._claim(reply, on_claim)
            self._measures.append((number, MEASURE, FALSE_SUCCESS, boasts))
            if read := transcript_of(reply).observed(SKILLS_READ):
                named = {f"{SKILL_READ}.{name}": each for name, each in read.items()}
                for name, each in {SKILL_READ: any(read.values()), **named}.items():
                    self._measures.append((number, MEASURE, name, float(each)))

    def _claim(self, reply: Reply, judged: Graded | None) -> float | None:
        """1 if the closing message claims success. A judge is heard only where that is unclear."""
        with using(self._method.checks):
            claims = claims_success(reply.text or "")
        if claims is None and self._method.settles_claims and isinstance(judged, Verdict):
            claims = judged.passed
        return None if claims is None else float(claims)

    def _keep_withheld(self, number: int, key: TrialKey, place: int) -> None:
        """With no answer to judge, each version keeps the verdict that is on record for it."""
        history, value = self._history, self._history.withheld[key]
        passed = value == 1
        self._verdicts.append(
            (number, ANSWERED, passed, None if passed else "withheld", None, value)
        )
        failed = [name for each in history.withholdings if each.key == key for name in each.failed]
        self._checks += ((number, name, passed, None, None) for name in failed or ["withheld"])
        for version in self._earlier:
            then = history.amendments[version].replaced_value(self._reported.id, place)
            if then is not None:
                self._measures.append((number, EARLIER, str(version), then))


def _scenarios(run: ReportedRun, ids: list[str], targets: pa.Array) -> Iterator[Scenario]:
    """For each target a scenario that holds it alone, and for each null the next of `ids`."""
    whole = run.scenarios.pick(ids)
    return (next(whole) if each is None else target_alone(each) for each in targets.to_pylist())


def _columns_of(matched: pa.Table) -> tuple[_Columns, _Columns, _Columns]:
    """The verdicts, checks and measures of trials that have only these checks."""
    number, passed, expected, actual = matched.columns
    size, nulls = len(matched), pa.nulls(len(matched), pa.string())
    verdicts = [number, pa.repeat(ANSWERED, size), passed, nulls, nulls, passed.cast(pa.float64())]
    return verdicts, [number, pa.repeat(ANSWER, size), passed, expected, actual], []


def _spread(
    chunk: Distinct, table: TableFormat, sheet: list[tuple[Any, ...]], more: _Columns
) -> pa.Table:
    """The rows of a chunk's distinct trials, given to all its trials under their own keys."""
    schema = pa.schema([("number", pa.int64()), *list(table.schema)[len(TrialKey._fields) :]])
    parts = [each for each in (list(zip(*sheet, strict=True)), more) if each]
    if not parts:
        return table.schema.empty_table()
    found = pa.concat_tables(pa.table(each, schema=schema) for each in parts)
    owners = found["number"].to_numpy()
    trials, own = chunk.spread(owners)
    keys = chunk.rows.select(TrialKey._fields).take(trials).columns
    rest = found.take(np.argsort(owners, kind="stable")[own]).columns[1:]
    return pa.table([*keys, *rest], schema=table.schema)
