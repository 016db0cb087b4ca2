"""Single trials with all that is known of them, for whoever asks why one failed."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.message import ToolCall
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Check
from benchlock.scorers.observers.failures import FAILING_TESTS, failures_in
from benchlock.scorers.observers.verifier import VERIFIER_OUTPUT
from benchlock.store.derived import ANSWERS, CHECKS, FALSE_SUCCESS, MEASURE, MEASURES, VERDICTS
from benchlock.store.parquet import joining
from benchlock.store.records import ANSWERED
from benchlock.store.store import Store
from benchlock.store.traces import decode_calls, decode_trace

# Beside `scenario_id`, a column for each field of `Trial`.
_TRIALS = f"""
    SELECT scenario_id, repeat, verdicts.status, passed, value, text, trace, tool_calls, checks,
        reasoning, reused_from, finish_reason, answer, observed,
        coalesce(nullif(cause, ''), nullif(scorer_fault, ''), loss) AS cause,
        coalesce(claimed = 1, false) AS false_success,
        coalesce(is_unclear, false) AS unclear_claim
    FROM answers
    JOIN verdicts USING (run_id, scenario_id, repeat)
    LEFT JOIN (
        SELECT run_id, scenario_id, repeat,
            list(struct_pack(name, passed, expected, actual) ORDER BY place) AS checks
        FROM checks GROUP BY ALL
    ) USING (run_id, scenario_id, repeat)
    LEFT JOIN (
        SELECT run_id, scenario_id, repeat, value AS claimed, value IS NULL AS is_unclear
        FROM measures WHERE kind = '{MEASURE}' AND name = '{FALSE_SUCCESS}'
    ) USING (run_id, scenario_id, repeat)
    ORDER BY repeat
"""


@dataclass(frozen=True, kw_only=True)
class Trial:
    repeat: int
    status: str
    passed: bool | None
    value: float | None
    cause: str | None
    """Why it failed, was lost or could not be scored."""
    text: str | None
    trace: str | None
    tool_calls: str | None = None
    reasoning: str | None = None
    reused_from: str | None = None
    finish_reason: str | None = None
    answer: str | None = None
    observed: str | None = None
    checks: list[Check]
    false_success: bool
    unclear_claim: bool = False

    @property
    def transcript(self) -> Transcript:
        """Empty for a trial that is one reply."""
        return decode_trace(self.trace) if self.trace else Transcript()

    @property
    def calls(self) -> list[ToolCall]:
        """Of the last reply."""
        return decode_calls(self.tool_calls)

    @property
    def result(self) -> str:
        if self.passed is None:
            return "unscored" if self.status == ANSWERED else self.status
        return "passed" if self.passed else "failed"

    @property
    def outcome(self) -> str:
        """The result, or the value of a trial that earned a part of the credit."""
        return f"scored {self.value:.3g}" if self.value and not self.passed else self.result


def read_trials(store: Store, run_id: str, scenario_ids: Collection[str]) -> dict[str, list[Trial]]:
    """By scenario, its repeats in order."""
    ids = pa.array(list(scenario_ids), pa.string())

    def wanted(rows: pa.Table) -> pa.ChunkedArray:
        return pc.and_(pc.equal(rows["run_id"], run_id), pc.is_in(rows["scenario_id"], ids))

    checks = store.read(CHECKS, where=wanted)
    with joining(
        answers=store.read(ANSWERS, where=wanted),
        verdicts=store.read(VERDICTS, where=wanted),
        checks=checks.append_column("place", pa.arange(0, len(checks))),
        measures=store.read(MEASURES, where=wanted),
    ) as database:
        rows = database.sql(_TRIALS).to_arrow_table().to_pylist()
    trials: dict[str, list[Trial]] = {name: [] for name in scenario_ids}
    for row in rows:
        row["checks"] = [Check(**each) for each in row["checks"] or ()]
        trials[row.pop("scenario_id")].append(Trial(**row))
    return trials


def failing_tests(transcript: Transcript) -> list[str]:
    """Their names. An older record has none, so they are read from the output that it kept."""
    recorded = transcript.observed(FAILING_TESTS)
    return (recorded or failures_in(transcript.observed(VERIFIER_OUTPUT) or "")).names


def failing_tests_caveat(transcript: Transcript) -> str | None:
    """Why `failing_tests` may lack some."""
    if recorded := transcript.observed(FAILING_TESTS):
        return None if recorded.is_whole else "This list is incomplete: there was too much to keep."
    if transcript.observed(VERIFIER_OUTPUT):
        return "This list may be incomplete: the record has only the end of the verifier's output."
    return None
