"""Outputs that were recorded elsewhere, kept and scored as an unplanned run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest
from benchlock.core.message import Usage
from benchlock.core.versions import ASSERTIONS
from benchlock.core.wording import listed
from benchlock.exchange.new_suite import NewSuite
from benchlock.ledger.archive import Archive
from benchlock.pipeline.freeze import freeze
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.proposal import Proposal
from benchlock.pipeline.rebuild import recording
from benchlock.scorers.assertions.assertion import COST, LATENCY, assertions_in, flattened
from benchlock.store.plan import Condition, Plan
from benchlock.store.records import ANSWERED, Record, closing_record, hash_bodies
from benchlock.store.runs import SPENT_ELSEWHERE, Purpose, Run, new_invocation

ID = "id"
SUBJECT = "subject"
"""The note with a hash of the model and the settings that a log states."""
_CONTENT = "imported_sha256"
_MOST_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command's flags."""

    model: str | None = None
    id_column: str | None = None
    output_column: str = "output"
    score: str | None = None
    scorer: str | None = None


@dataclass(frozen=True)
class Imported:
    records: Sequence[Record]
    """At most one closing record for each scenario and repeat. Repeats count from 0."""
    notes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    """One run that waits to be imported."""

    model: str
    read: Callable[[Proposal], Imported]
    task: str | None = None
    """The name of the experiment that it belongs to, where its file says."""
    suite: Callable[[], NewSuite] | None = None
    """For a project that lacks that experiment."""


def id_column_of(suite: Proposal) -> str:
    return suite.suite.id_column if suite.suite else ID


def spend_notes(usages: Sequence[Usage]) -> dict[str, float | None]:
    """What the trials cost elsewhere. A total is unknown unless all of its parts are known."""

    def total(name: str) -> float | None:
        parts = [getattr(each, name) for each in usages]
        return None if None in parts or not parts else round(sum(parts), 9)

    return {name: total(name) for name in SPENT_ELSEWHERE}


def import_run(job: Job, source: Source, condition: str) -> Run:
    """Keep it as an unplanned run, unless the very same is already kept."""
    model = source.model
    # The imported model has no file, and the experiment's own are not called.
    job = replace(job, models=())
    with recording(job) as archive:
        generated = generate(job)
        selected = generated.selected
        if model in selected.plan.scoring.method.baselines:
            raise BenchlockError(f"--model: a baseline is named {model}; choose another name")
        imported = _known(source.read(selected), selected)
        _require_assertable(imported.records, selected)
        freeze(job, generated, archive.is_bound())
        fitted = replace(selected, plan=_fitted(selected.plan, condition, imported.records))
        records = [*imported.records, *_missing(imported.records, fitted)]
        run = Run(
            model=model,
            condition=condition,
            purpose=Purpose.IMPORT,
            plan=fitted.plan.hash,
            invocation=new_invocation(),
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
            "correct them, give --id-column, or name another experiment"
        )
    named = listed(unknown, _MOST_NAMED)
    note(f"warning: {len(unknown)} id(s) unknown to the suite, and left out: {named}")
    return Imported(records, {**imported.notes, "unknown_ids": named})


def _require_assertable(records: Sequence[Record], suite: Proposal) -> None:
    """An assertion fails on what the record lacks, which would count against the model."""
    method = suite.plan.scoring.method
    answered = dict.fromkeys(each.scenario_id for each in records if each.status == ANSWERED)
    asserted = [name for name in answered if method.of(name).scorer.name == ASSERTIONS]
    lacking = [
        (scenario.id, f"`{each.transform or each.kind}`")
        for scenario in suite.scenarios.pick(asserted)
        for each in flattened(assertions_in(scenario))
        if each.transform or each.kind in (LATENCY, COST)
    ]
    if lacking:
        ids, names = (listed(list(dict.fromkeys(each))) for each in zip(*lacking, strict=True))
        raise BenchlockError(
            f"the suite asserts {names} (id {ids}), which no import records, "
            "so every imported answer would fail there. Import into an experiment whose suite "
            "leaves those assertions out"
        )


def _fitted(plan: Plan, condition: str, records: Sequence[Record]) -> Plan:
    """The plan with the import's condition and repeats, so that amendments still apply to it."""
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
        return run.purpose, run.condition, run.notes.get(_CONTENT), judged

    def is_same_subject(earlier: Run) -> bool:
        """A run's name also depends on the logs that it was imported with."""
        if SUBJECT in earlier.notes and SUBJECT in run.notes:
            return bool(earlier.notes[SUBJECT] == run.notes[SUBJECT])
        return earlier.model == run.model

    with archive.holding(Purpose.IMPORT):
        for earlier in store.runs():
            is_same = identity(earlier, store.plan(earlier.plan)) == identity(run, fitted.plan)
            if is_same and is_same_subject(earlier):
                note(f"These outputs are already imported, as {earlier.id}.")
                return earlier
        store.add_plan(fitted.plan, fitted.scenarios)
        archive.add(run, records)
    note(f"Imported {len(records)} trial(s) as {run.id}.")
    return run
