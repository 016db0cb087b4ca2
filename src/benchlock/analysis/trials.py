"""Single trials with all that is known of them, for whoever asks why one failed."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.verdict import Check
from benchlock.store.derived import ANSWERS, CHECKS, FALSE_SUCCESS, MEASURES, VERDICTS
from benchlock.store.parquet import TableFormat, rows_of
from benchlock.store.records import ANSWERED
from benchlock.store.store import Store
from benchlock.suites.suite import Trace


@dataclass(frozen=True, kw_only=True)
class Trial:
    repeat: int
    status: str
    passed: bool | None
    cause: str | None
    """Why it failed, was lost or could not be scored."""
    text: str | None
    trace: Trace | None
    checks: list[Check]
    false_success: bool

    @property
    def result(self) -> str:
        if self.passed is None:
            return "unscored" if self.status == ANSWERED else self.status
        return "passed" if self.passed else "failed"


def read_trials(store: Store, run_id: str, scenario_ids: Collection[str]) -> dict[str, list[Trial]]:
    """By scenario, its repeats in order."""
    ids = pa.array(list(scenario_ids), pa.string())
    wanted = (pc.field("run_id") == run_id) & pc.field("scenario_id").isin(ids)

    def rows(table: TableFormat, *columns: str) -> list[tuple[Any, ...]]:
        batches = (batch.filter(wanted) for batch in table.batches(store.table(table)))
        return [row for each in batches for row in rows_of(each, "scenario_id", "repeat", *columns)]

    checks = defaultdict(list)
    for name, repeat, *check in rows(CHECKS, "name", "passed", "expected", "actual"):
        checks[name, repeat].append(Check(*check))
    boasts = {row[:2] for row in rows(MEASURES, "name", "value") if row[2:] == (FALSE_SUCCESS, 1)}
    answers = rows(ANSWERS, "status", "text", "trace", "loss")
    verdicts = (row[2:] for row in rows(VERDICTS, "passed", "cause", "scorer_fault"))
    trials: dict[str, list[Trial]] = {name: [] for name in scenario_ids}
    for answer, (passed, cause, fault) in zip(answers, verdicts, strict=True):
        name, repeat, status, text, trace, loss = answer
        trials[name].append(
            Trial(
                repeat=repeat,
                status=status,
                passed=passed,
                cause=cause or fault or loss,
                text=text,
                trace=json.loads(trace) if trace else None,
                checks=checks[name, repeat],
                false_success=(name, repeat) in boasts,
            )
        )
    return trials
