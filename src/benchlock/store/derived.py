"""The tables under derived/, which the parse and score stages rebuild from the raw record.

Answers and verdicts hold every trial, in the roster's order: by run, scenario and repeat.
"""

from typing import NamedTuple

import pyarrow as pa

from benchlock.store.parquet import TableFormat, required
from benchlock.store.records import ANSWERED, LOST, PENDING

_TRIAL_KEY = (
    required("run_id", pa.string()),
    required("scenario_id", pa.string()),
    required("repeat", pa.int64()),
)
_STATUS = {"status": [ANSWERED, LOST, PENDING]}


class TrialKey(NamedTuple):
    run_id: str
    scenario_id: str
    repeat: int


class Reply(NamedTuple):
    """How a trial ended, before any suite's code has seen it."""

    run_id: str
    scenario_id: str
    repeat: int
    status: str
    try_id: str | None = None
    text: str | None = None
    finish_reason: str | None = None
    trace: str | None = None
    loss: str | None = None

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.run_id, self.scenario_id, self.repeat)


_REPLY = (
    *_TRIAL_KEY,
    required("status", pa.string()),
    ("try_id", pa.string()),
    ("text", pa.string()),
    ("finish_reason", pa.string()),
    ("trace", pa.string()),
    ("loss", pa.string()),
)

ANSWERS = TableFormat(
    *_REPLY,
    ("answer", pa.string()),
    ("format_error", pa.string()),
    ("parser_fault", pa.string()),
    allowed=_STATUS,
)

VERDICTS = TableFormat(
    *_TRIAL_KEY,
    required("status", pa.string()),
    ("passed", pa.bool_()),
    ("cause", pa.string()),
    ("scorer_fault", pa.string()),
    allowed=_STATUS,
)

CHECKS = TableFormat(
    *_TRIAL_KEY,
    required("name", pa.string()),
    required("passed", pa.bool_()),
    ("expected", pa.string()),
    ("actual", pa.string()),
)

MEASURE, DIAGNOSTIC, EARLIER = "measure", "diagnostic", "earlier"
FALSE_SUCCESS = "false_success"

# Numbers beside the verdict: a scorer's measures, the verdicts of lenient parsers, and the
# verdicts of each earlier version of the plan, named by its number.
MEASURES = TableFormat(
    *_TRIAL_KEY,
    required("kind", pa.string()),
    required("name", pa.string()),
    required("value", pa.float64()),
    allowed={"kind": [MEASURE, DIAGNOSTIC, EARLIER]},
)

SPEND = TableFormat(
    required("run_id", pa.string()),
    required("calls", pa.int64()),
    required("unpriced_calls", pa.int64()),
    required("cost_nanos", pa.int64()),
    ("input_tokens", pa.int64()),
    ("output_tokens", pa.int64()),
    required("served_models", pa.string()),
    unique=["run_id"],
)

FILES = {
    ANSWERS: "answers.parquet",
    SPEND: "spend.parquet",
    VERDICTS: "verdicts.parquet",
    CHECKS: "checks.parquet",
    MEASURES: "measures.parquet",
}
