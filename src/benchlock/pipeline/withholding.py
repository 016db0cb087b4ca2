"""Finding every copy of a withheld trial's text, also those that a merge brings in later."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow.compute as pc

from benchlock.core.hashing import digest
from benchlock.core.reply import Reply, TrialKey
from benchlock.ledger.archive import Archive
from benchlock.pipeline.parse import replies_in
from benchlock.store.history import Amendment, History, Withheld, WithheldMessages
from benchlock.store.observations import Address, subjects_of
from benchlock.store.parquet import rows_of
from benchlock.store.records import RECORDS, hash_apart_from_messages
from benchlock.store.runs import Run
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import RUN_FILE, Store

# A judge's reason, a program's output, and what lm-eval's filters took from a reply.
_QUOTING = {"reason", "output", "extracted"}


def with_copies(
    snapshot: Snapshot, trial: Withheld, hidden: Collection[TrialKey]
) -> Withheld | None:
    """The trial, with the records that still hold its text. None if none does.

    Observers' records quote its answer too. They stay while a trial that is not `hidden` shows it.
    """
    store, history = snapshot.store, snapshot.history
    own = (pc.field("scenario_id") == trial.scenario_id) & (pc.field("repeat") == trial.repeat)
    records = dict(_matching(store, [run for run in snapshot.runs if run.id == trial.run_id], own))
    kept: dict[str, Any] = {}
    for answer in (trial.answer or _answer_in(trial) or "").split():
        quoting = pc.match_substring(pc.field("try_id"), answer)
        findings = dict(_matching(store, snapshot.observer_runs, quoting))
        others = other_trials(snapshot, trial.scenario_id, hidden)
        shown = (subject for each in others for subject in subjects_of(each))
        if _is_new(history, findings) and answer not in shown:
            records |= {name: [*records.get(name, ()), *ids] for name, ids in findings.items()}
            kept |= dict(_unquoted(store, findings, quoting))
    messages = dict(_messages(snapshot, records))
    if not (messages or _is_new(history, records)):
        return None
    return trial.model_copy(update={"records": records, "messages": messages, "findings": kept})


def merged_copies(snapshot: Snapshot) -> list[Withheld]:
    """A trial that had no answer when it was withheld may still get one, which is kept."""
    history = snapshot.history
    answered = {each.key: each for each in history.withholdings if each.passed is not None}
    answered |= history.unjudged
    # Its failed checks are on record already.
    trials = (each.model_copy(update={"failed": []}) for each in answered.values())
    return [found for each in trials if (found := with_copies(snapshot, each, answered))]


def withhold_merged_copies(archive: Archive) -> None:
    """Every clone that meets the same copies writes the same amendment, so that theirs merge."""
    store = archive.store
    if not (store.history().withholdings and merged_copies(Snapshot(store))):
        return
    with archive.holding("amending"):
        snapshot = Snapshot(store)
        history = snapshot.history
        if copies := merged_copies(snapshot):
            amendment = Amendment(
                number=len(history.amendments) + 1,
                previous=history.last_link,
                plan=history.versions[-1].hash,
                at=history.amendments[-1].at,
                reason="A merge brought in more copies of what was withheld",
                changes=[each.change for each in copies],
                replaced={},
                withheld=copies,
            )
            remove_leftovers(store)
            amendment.write(store.folder / amendment.file)


def remove_leftovers(store: Store) -> None:
    """All that was derived, and what kills left half written. Locks stay, as they are in use."""
    for path in (*store.derived.glob("[!.]*"), *store.folder.rglob(".*.partial")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _unquoted(
    store: Store, segments: Iterable[str], own: pc.Expression
) -> Iterator[tuple[str, Any]]:
    for name in segments:
        rows = RECORDS.read(store.path_of(name), "try_id", "evidence").filter(own)
        for try_id, evidence in rows_of(rows):
            if evidence:
                finding = json.loads(evidence)["finding"]
                yield try_id, finding | dict.fromkeys(finding.keys() & _QUOTING, "withheld")


def _answer_in(trial: Withheld) -> str | None:
    """An amendment of format 2 names the answer only in the ids of a judge's calls."""
    ids = (each for records in trial.records.values() for each in records)
    return next((Address.of(each).subject for each in ids if each.count(".") == 2), None)


def _is_new(history: History, records: Mapping[str, Sequence[str]]) -> bool:
    gone = history.withheld_records
    return any(not gone.get(name, set()).issuperset(ids) for name, ids in records.items())


def other_trials(
    snapshot: Snapshot, scenario_id: str, hidden: Collection[TrialKey]
) -> Iterator[Reply]:
    for each in snapshot.reported_runs:
        replies = replies_in(snapshot, each)
        yield from (
            one for one in replies if one.scenario_id == scenario_id and one.key not in hidden
        )


def _matching(
    store: Store, runs: Sequence[Run], own: pc.Expression
) -> Iterator[tuple[str, list[str]]]:
    for run in runs:
        for path in store.segment_paths(run):
            keys = RECORDS.read(path, "record_id", "scenario_id", "repeat", "try_id")
            if ids := keys.filter(own)["record_id"].to_pylist():
                yield f"{run.folder}/{path.name}", ids


def _messages(
    snapshot: Snapshot, records: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, WithheldMessages]]:
    """By segment, the error messages that these records still hold."""
    store = snapshot.store
    for name, ids in records.items():
        path, removed = store.path_of(name), snapshot.history.withheld_messages(name)
        segment = store.segment(run := Run.read(path.with_name(RUN_FILE)), path)
        own = segment.filter(pc.field("record_id").isin(ids) & pc.field("message").is_valid())
        rows = rows_of(own, "record_id", "message")
        if hashes := {each: digest(message) for each, message in rows if each not in removed}:
            whole = hash_apart_from_messages(run.hash, segment, removed)
            yield name, WithheldMessages(segment=whole, hashes=hashes)
