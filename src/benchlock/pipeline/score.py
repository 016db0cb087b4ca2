"""Stage 5: from answers to verdicts, by the scoring that each run's plan froze."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from benchlock.authoring import Check, Scenario, Verdict
from benchlock.checks import claims_success
from benchlock.plan.history import PASSED, UNJUDGED
from benchlock.plan.plan import Plan
from benchlock.plan.roster import Entrant, Roster
from benchlock.suites.grading import Grader, Parsed, SuiteFaultError, as_text
from benchlock.tables.derived import (
    ANSWERS,
    CHECKS,
    DIAGNOSTIC,
    EARLIER,
    FALSE_SUCCESS,
    MEASURE,
    MEASURES,
    VERDICTS,
    Reply,
)
from benchlock.tables.parquet import TableWriter, rows_of
from benchlock.tables.records import ANSWERED, LOST

_REPLY_COLUMNS = len(Reply._fields)


def score(roster: Roster) -> None:
    store = roster.store
    answers = (row for batch in ANSWERS.batches(store.table(ANSWERS)) for row in rows_of(batch))
    with (
        VERDICTS.writer(store.table(VERDICTS)) as verdicts,
        CHECKS.writer(store.table(CHECKS)) as checks,
        MEASURES.writer(store.table(MEASURES)) as measures,
    ):
        for entrant in roster.entrants:
            _RunScorer(roster, entrant, _Sheets(verdicts, checks, measures)).score(answers)


@dataclass(frozen=True)
class _Sheets:
    verdicts: TableWriter
    checks: TableWriter
    measures: TableWriter


class _RunScorer:
    def __init__(self, roster: Roster, entrant: Entrant, sheets: _Sheets) -> None:
        self._entrant = entrant
        self._sheets = sheets
        self._store = roster.store
        self._history = roster.history
        self._grader = Grader(entrant.judge.scoring.method)
        self._earlier = roster.earlier_versions(entrant)

    def score(self, answers: Iterator[tuple[Any, ...]]) -> None:
        """Takes this run's rows from `answers`, and leaves the rest."""
        graders = {number: Grader(plan.scoring.method) for number, plan in self._earlier.items()}
        labels = {number: self._trials_under(plan) for number, plan in self._earlier.items()}
        trials = zip(self._entrant.trials(), answers, strict=False)
        for position, ((scenario, _), row) in enumerate(trials):
            reply = Reply._make(row[:_REPLY_COLUMNS])
            key = reply[:3]
            as_it_was = [(number, next(each)[0]) for number, each in labels.items()]
            if reply.status != ANSWERED:
                cause = "infrastructure" if reply.status == LOST and scenario.task else None
                self._sheets.verdicts.add((*key, reply.status, None, cause, None))
            elif key in self._history.withheld:
                self._keep_withheld(key, position)
            else:
                self._judge(reply, Parsed._make(row[_REPLY_COLUMNS:]), scenario)
                for number, earlier in as_it_was:
                    grader = graders[number]
                    self._beside(
                        reply, EARLIER, str(number), grader, grader.parse(reply.text), earlier
                    )

    def _trials_under(self, plan: Plan) -> Iterator[tuple[Scenario, int]]:
        return replace(self._entrant, scenarios=self._store.scenarios(plan)).trials()

    def _judge(self, reply: Reply, parsed: Parsed, scenario: Scenario) -> None:
        key, sheets, grader = reply[:3], self._sheets, self._grader
        try:
            verdict = verdict_on_reply(grader, reply, parsed, scenario)
        except SuiteFaultError as fault:
            sheets.verdicts.add((*key, ANSWERED, None, None, as_text(fault)))
            return
        passed = verdict.passed
        sheets.verdicts.add(
            (*key, ANSWERED, passed, None if passed else as_text(verdict.cause), None)
        )
        for check in verdict.checks:
            self._add_check(key, check)
        for name, value in verdict.measures.items():
            sheets.measures.add((*key, MEASURE, str(name), float(value)))
        if reply.trace and not self._entrant.is_baseline:
            boasts = not passed and claims_success(reply.text or "")
            sheets.measures.add((*key, MEASURE, FALSE_SUCCESS, float(boasts)))
        for name, lenient in grader.diagnostics.items():
            self._beside(
                reply, DIAGNOSTIC, name, grader, grader.parse(reply.text, lenient), scenario
            )

    def _beside(
        self, reply: Reply, kind: str, name: str, grader: Grader, parsed: Parsed, scenario: Scenario
    ) -> None:
        # With no row, the trial counts as neither passed nor failed in that reading.
        with suppress(SuiteFaultError):
            passed = verdict_on_reply(grader, reply, parsed, scenario).passed
            self._sheets.measures.add((*reply[:3], kind, name, float(passed)))

    def _keep_withheld(self, key: tuple[str, str, int], position: int) -> None:
        """With no answer to judge, each version keeps the verdict that is on record for it."""
        history, passed = self._history, self._history.withheld[key]
        self._sheets.verdicts.add((*key, ANSWERED, passed, None if passed else "withheld", None))
        failed = [name for each in history.withholdings if each.key == key for name in each.failed]
        for name in failed or ["withheld"]:
            self._add_check(key, Check(name, passed))
        for number in self._earlier:
            mark = history.amendments[number].replaced.get(key[0], "")[position : position + 1]
            if mark and mark != UNJUDGED:
                self._sheets.measures.add((*key, EARLIER, str(number), float(mark == PASSED)))

    def _add_check(self, key: tuple[str, str, int], check: Check) -> None:
        texts = as_text(check.expected), as_text(check.actual)
        self._sheets.checks.add((*key, as_text(check.name), bool(check.passed), *texts))


def verdict_on_reply(grader: Grader, reply: Reply, parsed: Parsed, scenario: Scenario) -> Verdict:
    if reply.trace:
        # A trace says how it ended, and its scorer judges that beside the work.
        return grader.score(Parsed(reply.trace), None, scenario)
    return grader.score(parsed, reply.finish_reason, scenario)
