"""A table with an id, an output and, optionally, a `repeat`."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.likelihood import likelihoods_in
from benchlock.core.wording import counted
from benchlock.exchange.imports import ID, Imported, Options, Source, id_column_of
from benchlock.pipeline.proposal import Proposal
from benchlock.scorers.built_in import IMPORTED
from benchlock.scorers.grading import reads_transcripts
from benchlock.store.records import Record, closing_record
from benchlock.store.traces import encode_output
from benchlock.suites.cases import Row, read_cases, with_ids

_REPEAT = "repeat"
_LIST = re.compile(r"\s*\[\s*([-\d\[].*)?\]\s*$", re.DOTALL)


def recognises(path: Path) -> bool:
    return not path.is_dir()


def sources(paths: Sequence[Path], options: Options) -> list[Source]:
    if paths[1:]:
        raise BenchlockError("import one table at a time; a column 'repeat' can hold several runs")
    if not options.model:
        raise BenchlockError("--model is missing: say what to call the model of these outputs")
    return [Source(options.model, partial(_imported, paths[0], options))]


def _imported(path: Path, options: Options, suite: Proposal) -> Imported:
    if reads_transcripts(method := suite.plan.scoring.method):
        needs = "an agent is scored on its work"
        if method.scorer.name == IMPORTED:
            needs = "the suite keeps a log's own scores"
        raise BenchlockError(f"{path.name}: {needs}, which a table of outputs does not hold")
    column, named = options.output_column, options.id_column
    candidates = [named] if named else [id_column_of(suite), ID]
    rows = list(read_cases(path, [column, named] if named else [column], [*candidates, _REPEAT]))
    present = [name for name in candidates if any(name in row.values for row in rows)]
    if not present:
        _require_row_for_row(path, rows, suite)
    if typed := [row for row in rows if not isinstance(row.values[column], str | None)]:
        note(
            f"warning: {typed[0].place}: {column!r} is not text in {len(typed)} row(s), which are "
            f"read as JSON. For one field of an object, give --output-column {column}.FIELD"
        )
    trials = [
        (name, repeat, row)
        for repeat, its_rows in enumerate(_by_repeat(rows))
        for name, row in with_ids(its_rows, (present or candidates)[0])
    ]
    if "continuations" in suite.scenarios.uses:
        _require_fitting_likelihoods([(name, row) for name, _, row in trials], column, suite)
    return Imported([_record(name, repeat, row.values[column]) for name, repeat, row in trials])


def _require_fitting_likelihoods(
    rows: Sequence[tuple[str, Row]], column: str, suite: Proposal
) -> None:
    """A list of another shape is a fault of the file, and not of the suite or the model."""
    lists = [
        (name, row.place, text)
        for name, row in rows
        if name in suite.scenarios.position and _LIST.match(text := _text(row.values[column]))
    ]
    scenarios = suite.scenarios.pick(name for name, _, _ in lists)
    for (_, place, text), scenario in zip(lists, scenarios, strict=True):
        if not (wanted := len(scenario.continuations)) or text.strip() in scenario.choices:
            continue
        with suppress(ValueError):
            if len(likelihoods_in(text)) == wanted:
                continue
        raise BenchlockError(
            f"{place}: {column!r} must list {counted(wanted, 'pair')} [logprob, is_greedy], "
            f"one for each choice of the case {scenario.id}"
        )


def _require_row_for_row(path: Path, rows: Sequence[Row], suite: Proposal) -> None:
    """Without ids, one row too few would shift every later answer to the wrong question."""
    numbers = [str(number) for number in range(1, len(rows) + 1)]
    lacks = f"{path.name} has no column {id_column_of(suite)!r}"
    if numbers != list(suite.scenarios.position) or any(_REPEAT in row.values for row in rows):
        raise BenchlockError(
            f"{lacks}, and its {len(rows)} rows are not one for each of {len(suite.scenarios)} "
            "numbered cases; add the column, or name it with --id-column"
        )
    note(f"{lacks}, so its rows are matched to the cases in order.")


def _by_repeat(rows: Sequence[Row]) -> list[Sequence[Row]]:
    """The rows of each repeat. Numbers come in their order, and then other labels in theirs."""
    if not any(_REPEAT in row.values for row in rows):
        return [rows]
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        label = row.values.get(_REPEAT)
        if label is None or not str(label).strip():
            raise BenchlockError(f"{row.place}: 'repeat' is empty; fill it in on every row")
        groups[str(label).strip()].append(row)
    labels = sorted(groups, key=lambda label: (not label.isdecimal(), len(label), label))
    return [groups[label] for label in labels]


def _record(scenario_id: str, repeat: int, output: Any) -> Record:
    if output is None:
        return closing_record(scenario_id, repeat, loss=("missing", "the imported output is null"))
    return closing_record(scenario_id, repeat, evidence=encode_output(_text(output)))


def _text(output: Any) -> str:
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
