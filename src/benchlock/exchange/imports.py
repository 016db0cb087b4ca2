"""Outputs that were recorded elsewhere, kept and scored as an unplanned run."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchlock.console import note
from benchlock.errors import BenchlockError
from benchlock.experiment.job import Job
from benchlock.experiment.ledgers import reconciled
from benchlock.experiment.proposal import Proposal
from benchlock.ledger.archive import Archive
from benchlock.pipeline.freeze import freeze
from benchlock.pipeline.generate import generate
from benchlock.scorers.grading import reads_transcripts
from benchlock.store.hashing import digest
from benchlock.store.plan import Condition, Plan
from benchlock.store.records import Record, closing_record, hash_bodies
from benchlock.store.runs import Purpose, Run, new_batch
from benchlock.store.traces import encode_output
from benchlock.suites.cases import Row, read_cases, with_ids
from benchlock.wording import listed

_ID, _REPEAT = "id", "repeat"
_CONTENT = "imported_sha256"
_MOST_NAMED = 20


@dataclass(frozen=True)
class Imported:
    records: Sequence[Record]
    """At most one closing record for each scenario and repeat. Repeats count from 0."""
    notes: Mapping[str, Any] = field(default_factory=dict)


def import_run(job: Job, model: str, condition: str, read: Callable[[Proposal], Imported]) -> Run:
    """Keep what `read` finds as an unplanned run, unless the very same is already kept."""
    # The imported model has no file, and the experiment's own are not called.
    job = replace(job, models=())
    with reconciled(job.store, job.config.execution.ledger) as archive:
        generated = generate(job)
        selected = generated.selected
        if model in selected.plan.scoring.method.baselines:
            raise BenchlockError(f"--model: a baseline is named {model}; choose another name")
        imported = _known(read(selected), selected)
        freeze(job, generated, archive.is_bound())
        fitted = replace(selected, plan=_fitted(selected.plan, condition, imported.records))
        records = [*imported.records, *_missing(imported.records, fitted)]
        run = Run(
            model=model,
            condition=condition,
            purpose=Purpose.IMPORT,
            plan=fitted.plan.hash,
            batch=new_batch(),
            before_freeze=not job.store.is_bound(),
            notes={**imported.notes, _CONTENT: _content_hash(records)},
        )
        return _keep(archive, run, fitted, records)


def _known(imported: Imported, suite: Proposal) -> Imported:
    ids = suite.scenarios.position
    records = [record for record in imported.records if record.scenario_id in ids]
    names = dict.fromkeys(record.scenario_id for record in imported.records)
    if not (unknown := [repr(name) for name in names if name not in ids]):
        return imported
    if not records:
        raise BenchlockError(
            f"none of the ids ({listed(unknown)}) is in the suite, which has {listed(list(ids))}; "
            "correct them, or name another experiment"
        )
    named = listed(unknown, _MOST_NAMED)
    note(f"warning: {len(unknown)} id(s) unknown to the suite, and left out: {named}")
    return Imported(records, {**imported.notes, "unknown_ids": named})


def _fitted(plan: Plan, condition: str, records: Sequence[Record]) -> Plan:
    """It keeps the scenarios and the scoring, and so the experiment's amendments apply to it."""
    fitting = {
        "models": {},
        "repeats": 1 + max(record.repeat for record in records),
        "conditions": {condition: plan.request.conditions.get(condition, Condition())},
    }
    # Not `model_copy`, which would carry the cached hashes over.
    return Plan.model_validate(
        {**plan.model_dump(), "request": plan.request.model_copy(update=fitting)}
    )


def _missing(records: Sequence[Record], fitted: Proposal) -> list[Record]:
    present = {(record.scenario_id, record.repeat) for record in records}
    counts = zip(fitted.scenarios.position, fitted.plan.repeats(fitted.scenarios), strict=True)
    missing = [
        closing_record(name, repeat, loss=("missing", "missing from the import"))
        for name, repeats in counts
        for repeat in range(repeats)
        if (name, repeat) not in present
    ]
    if missing:
        ids = listed(list(dict.fromkeys(record.scenario_id for record in missing)), _MOST_NAMED)
        note(f"warning: {len(missing)} trial(s) missing, and counted as lost: id {ids}")
    return missing


def _content_hash(records: Sequence[Record]) -> str:
    return digest(
        sorted((each.scenario_id, each.repeat, hash_bodies(each.evidence)) for each in records)
    )


def _keep(archive: Archive, run: Run, fitted: Proposal, records: Sequence[Record]) -> Run:
    store = archive.store
    history = store.history()

    def identity(run: Run, plan: Plan) -> tuple[object, ...]:
        judged = plan.request.scenarios, history.scoring_plan_of(plan).scoring_hash
        return run.purpose, run.model, run.condition, run.notes.get(_CONTENT), judged

    with archive.holding(Purpose.IMPORT):
        for earlier in store.runs():
            if identity(earlier, store.plan(earlier.plan)) == identity(run, fitted.plan):
                note(f"These outputs are already imported, as {earlier.id}.")
                return earlier
        store.add_plan(fitted.plan, fitted.scenarios)
        archive.add(run, records)
    note(f"Imported {len(records)} trial(s) as {run.id}.")
    return run


def read_outputs(path: Path, column: str, suite: Proposal) -> Imported:
    """A table with an `id`, the output's column and, optionally, a `repeat`."""
    if reads_transcripts(suite.plan.scoring.method):
        raise BenchlockError(
            f"{path.name}: an agent is scored on its work, which a table of outputs does not hold"
        )
    rows = read_cases(path, [column], [_ID, _REPEAT])
    if not any(_ID in row.values for row in rows):
        _require_row_for_row(path, rows, suite)
    if typed := [row for row in rows if not isinstance(row.values[column], str | None)]:
        note(
            f"warning: {typed[0].place}: {column!r} is not text in {len(typed)} row(s), which are "
            f"read as JSON. For one field of an object, give --output-column {column}.FIELD"
        )
    return Imported(
        [
            _record(name, repeat, row.values[column])
            for repeat, its_rows in enumerate(_by_repeat(rows))
            for name, row in with_ids(its_rows, _ID)
        ]
    )


def _require_row_for_row(path: Path, rows: Sequence[Row], suite: Proposal) -> None:
    """Without ids, one row too few would shift every later answer to the wrong question."""
    numbers = [str(number) for number in range(1, len(rows) + 1)]
    if numbers != list(suite.scenarios.position) or any(_REPEAT in row.values for row in rows):
        raise BenchlockError(
            f"{path.name} has no column 'id', and its {len(rows)} rows are not one for each of "
            f"{len(suite.scenarios)} numbered cases; add the column"
        )
    note(f"{path.name} has no column 'id', so its rows are matched to the cases in order.")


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
    text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
    return closing_record(scenario_id, repeat, evidence=encode_output(text))
