"""A file under data/ for each batch that is out, so that a clone collects it and buys no other.

The ledger is never committed, and until its results come a batch is in no run's files.
"""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from benchlock.core.documents import Document
from benchlock.core.errors import DamagedError
from benchlock.core.files import shown
from benchlock.ledger.archive import Archive
from benchlock.ledger.batches import Batch, BatchBook
from benchlock.ledger.ledger import Entry
from benchlock.runner.calls import Outcome, Try, reservation
from benchlock.solvers import solver_for
from benchlock.store.records import RECORDS
from benchlock.store.runs import Run
from benchlock.store.store import RUN_FILE, Store

_FOLDER = "batches"
# No allowance has this name. What another clone paid for is not charged, or refunded, to this one.
_PAID_ELSEWHERE = "/elsewhere"


class BatchNote(Document):
    batch: Batch
    calls: list[tuple[str, int, str, Annotated[int, Field(ge=1)], int, int | None]]
    """The scenario, repeat, try, attempt, time and charge of each. The plan gives its request."""


def trials_out(store: Store, run: Run | None) -> set[tuple[str, int]]:
    """Those of the run that are in a batch, as far as the notes tell. It opens no ledger."""
    notes = map(BatchNote.read, store.folder.glob(f"{_FOLDER}/*.json") if run else ())
    return {call[:2] for note in notes if note.batch.run == run for call in note.calls}


class NotedBook(BatchBook):
    """Keeps a batch's note from before it is submitted until it has ended."""

    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.ledger, archive.store.experiment)
        self._archive, self._store = archive, archive.store

    def update(self, batch: Batch, **changes: object) -> Batch:
        self._write(changed := super().update(batch, **changes))
        return changed

    def close(self, batch: Batch) -> None:
        super().close(batch)
        self._path(batch).unlink(missing_ok=True)

    def release(self, batch: Batch) -> None:
        super().release(batch)
        self._path(batch).unlink(missing_ok=True)

    def reconcile(self) -> None:
        """Take over the batches that only a note knows of, and note those that lack one."""
        known = {self._path(batch): batch for batch in self.batches()}
        for path in sorted({*self._store.folder.glob(f"{_FOLDER}/*.json")} - known.keys()):
            self._take_over(path)
        for path, batch in known.items():
            is_on_branch = (self._store.folder / batch.run.folder / RUN_FILE).exists()
            if batch.is_sent and is_on_branch and not path.exists():
                self._write(batch)

    def _take_over(self, path: Path) -> None:
        try:
            note = BatchNote.read(path)
        except DamagedError:
            if path.exists():
                raise
            return  # Another process has just collected it.
        batch = note.batch
        if self._path(batch) != path:
            raise DamagedError(f"{shown(path)} was altered: it holds another batch")
        with self._archive.holding(batch.slot):
            if not path.exists() or any(each.tag == batch.tag for each in self.batches()):
                return
            if self._has_ended(note):
                path.unlink()
                return
            self._ledger.settle_and_reserve(_PAID_ELSEWHERE, self._entries(note), [])
            self.add(batch)
            self.update(batch)

    def _has_ended(self, note: BatchNote) -> bool:
        """A kill, a merge or a checkout can leave the note of a batch that is on record."""
        ids = {f"{try_id}-{attempt}" for _, _, try_id, attempt, *_ in note.calls}
        paths = self._store.segment_paths(note.batch.run)
        columns = (RECORDS.read(path, "record_id")["record_id"] for path in paths)
        return any(ids.intersection(column.to_pylist()) for column in columns)

    def _entries(self, note: BatchNote) -> list[Entry]:
        """Its reservations exactly as its sender has them, so both clones seal the same file."""
        run, entries = note.batch.run, []
        plan = self._store.plan(run.plan)
        solver = solver_for(plan, run.model, run.condition)
        asked = {each.id: each for each in self._store.scenarios(plan).under(run.condition)}
        for name, repeat, try_id, attempt, at_us, charge in note.calls:
            trial = Try(asked[name], repeat, try_id, outcome=Outcome(calls=attempt - 1))
            encoder = solver.encoder_for(asked[name], repeat)
            body = solver.first_request(asked[name], repeat)
            record = reservation(trial, encoder, body, 1, attempt, charge)
            entries.append(Entry(note.batch.tag, record._replace(at_us=at_us)))
        return entries

    def _write(self, batch: Batch) -> None:
        calls = [
            (it.scenario_id, it.repeat, it.try_id, it.attempt or 1, it.at_us, it.charged_nanos)
            for it in self.records(batch)
        ]
        shared = batch.model_copy(update={"allowance": _PAID_ELSEWHERE, "missed_at_us": None})
        BatchNote(batch=shared, calls=calls).write(self._path(batch))

    def _path(self, batch: Batch) -> Path:
        return self._store.folder / _FOLDER / f"{batch.tag}.json"
