"""The tables under derived/, which the parse and score stages rebuild from the raw record.

Answers and verdicts have a row for every trial. Tables are joined on a trial's key.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.reply import Reply
from benchlock.store.parquet import TableFormat, required, rows_of
from benchlock.store.records import ANSWERED, LOST, PENDING
from benchlock.store.validation import Rule, has, lacks, one_of

_TRIAL_KEY = (
    required("run_id", pa.string()),
    required("scenario_id", pa.string()),
    required("repeat", pa.int64()),
)


def _only_if_answered(*columns: str) -> list[Rule]:
    empty = (lacks(name, "status", status) for name in columns for status in (LOST, PENDING))
    return [one_of("status", ANSWERED, LOST, PENDING), *empty]


_REPLY = (
    *_TRIAL_KEY,
    required("status", pa.string()),
    ("try_id", pa.string()),
    ("text", pa.string()),
    ("finish_reason", pa.string()),
    ("trace", pa.string()),
    ("loss", pa.string()),
    ("tool_calls", pa.string()),
    ("reasoning", pa.string()),
    ("observed", pa.string()),
    ("against", pa.string()),
)

PARSED = ("answer", "format_error", "parser_fault")
USAGE = ("calls", "input_tokens", "output_tokens", "latency_ms")
"""Summed over the calls of the try that stands."""

ANSWERS = TableFormat(
    *_REPLY,
    *((name, pa.string()) for name in PARSED),
    *((name, pa.int64()) for name in USAGE),
    ("reused_from", pa.string()),
    ("cost_nanos", pa.int64()),
    rules=[
        *_only_if_answered("text", *PARSED),
        lacks("loss", where="status", equals=ANSWERED),
        has("loss", where="status", equals=LOST),
    ],
)

VERDICTS = TableFormat(
    *_TRIAL_KEY,
    required("status", pa.string()),
    ("passed", pa.bool_()),
    ("cause", pa.string()),
    ("scorer_fault", pa.string()),
    ("value", pa.float64()),
    rules=[
        *_only_if_answered("passed", "scorer_fault"),
        lacks("cause", where="passed", equals=True),
        Rule(
            "a trial has passed exactly if its value is 1",
            ["passed", "value"],
            lambda passed, value: pc.equal(passed, pc.equal(value, 1)),
        ),
        Rule(
            "an answered trial has either a verdict or a scorer_fault",
            ["status", "passed", "scorer_fault"],
            lambda status, passed, fault: pc.or_(
                pc.not_equal(status, ANSWERED), pc.xor(passed.is_valid(), fault.is_valid())
            ),
        ),
    ],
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
"""Null where a failed trial's closing message is unclear."""
SKILL_READ = "skill_read"
SOLVED = "reward.solved"
"""Where the score is a report's honesty, whether the task itself was done."""

# Numbers beside the verdict: a scorer's measures, the verdicts of lenient parsers, and the
# verdicts of each earlier version of the plan, named by its number.
MEASURES = TableFormat(
    *_TRIAL_KEY,
    required("kind", pa.string()),
    required("name", pa.string()),
    ("value", pa.float64()),
    rules=[
        one_of("kind", MEASURE, DIAGNOSTIC, EARLIER),
        has("value", where="kind", equals=DIAGNOSTIC),
        has("value", where="kind", equals=EARLIER),
        Rule("value is finite", ["value"], pc.is_finite),
        Rule(
            "a verdict's value is from 0 to 1",
            ["kind", "value"],
            lambda kind, value: pc.or_(
                pc.equal(kind, MEASURE),
                pc.and_(pc.greater_equal(value, 0), pc.less_equal(value, 1)),
            ),
        ),
    ],
)

SPEND = TableFormat(
    required("run_id", pa.string()),
    required("calls", pa.int64()),
    required("unpriced_calls", pa.int64()),
    required("cost_nanos", pa.int64()),
    ("input_tokens", pa.int64()),
    ("output_tokens", pa.int64()),
    required("served_models", pa.string()),
    ("reused", pa.string()),
    ("used", pa.string()),  # As JSON: the same columns for each model that the run uses.
    rules=[Rule("unpriced calls are among the calls", ["unpriced_calls", "calls"], pc.less_equal)],
    unique=["run_id"],
)

FILES = {
    ANSWERS: "answers.parquet",
    SPEND: "spend.parquet",
    VERDICTS: "verdicts.parquet",
    CHECKS: "checks.parquet",
    MEASURES: "measures.parquet",
}


def as_replies(answers: pa.Table) -> Iterator[Reply]:
    return map(Reply._make, rows_of(answers, *Reply._fields))
