"""Keeping the ledger and data/ in step. Each can restore the other."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchlock.errors import BenchlockError
from benchlock.ledger.database import DamagedLedgerError, Execute
from benchlock.ledger.ledger import Entry, Ledger
from benchlock.ledger.scrubbing import purge, scrub
from benchlock.ledger.sealing import add_files, files_of, seal
from benchlock.plan.plan import Plan
from benchlock.plan.runs import PLANNED, Purpose, Run
from benchlock.plan.store import PLAN_FILE, Store, restoring_order
from benchlock.tables.files import shown, write_file
from benchlock.tables.records import Record

_LATE = ("runs/", "published/")
_POLL_S = 0.1


class Archive:
    def __init__(self, ledger: Ledger, store: Store) -> None:
        self.ledger = ledger
        self.store = store
        self._experiment = store.experiment
        self._syncing = threading.Lock()
        self._opened: dict[str, Run] = {}
        self._scrubbed: list[Path] = []

    def reconcile(self) -> None:
        """Seal what dead processes left, then give each side the files that only the other has."""
        for slot in {slot for slot, _ in self._open_runs()}:
            if self.ledger.database.try_lock(slot):
                try:
                    self._seal(slot)
                finally:
                    self.ledger.database.unlock(slot)
        self._sync()

    @contextmanager
    def holding(self, name: str, wait: Callable[[], bool] = lambda: True) -> Iterator[bool]:
        """Work alone on whatever `name` stands for. Gives False if `wait` says to give up."""
        slot, database = self._slot(name), self.ledger.database
        if not _until(partial(database.try_lock, slot), wait):
            yield False
            return
        try:
            # The workers of a holder that died may still be finishing their trials.
            is_sealed = _until(partial(self._seal, slot), wait)
            self._sync()
            try:
                yield is_sealed
            finally:
                self._rescue(slot, self.ledger.unsaved)
                _until(partial(self._seal, slot), wait)
                self._sync()
        except DamagedLedgerError:
            self._rescue(slot, self.ledger.spool)
            raise
        finally:
            database.unlock(slot)

    def open(self, name: str, run: Run) -> None:
        """Announce a run, while holding `name`. The first planned one binds the plan."""
        self._sync()
        frozen = self.store.history().versions[0] if run.purpose is Purpose.PLANNED else None
        if frozen and not self.store.history().plans_cell(
            self.store.plan(run.plan), run.model, run.condition
        ):
            raise BenchlockError("another process has just frozen a different plan: run again")

        def work(execute: Execute) -> None:
            if frozen:
                self._bind(execute, frozen)
            execute(
                "INSERT INTO open_runs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (self._experiment, run.id, self._slot(name), json.dumps(run.content())),
            )

        self.ledger.database.transact(work)
        self._opened[self._slot(name)] = run

    def add(self, run: Run, records: Sequence[Record]) -> None:
        """Keep a whole run that made no call."""
        files = list(files_of(run, records))
        self.ledger.database.transact(partial(add_files, self._experiment, files))
        self._sync()

    def is_bound(self) -> bool:
        """Also true while another process makes the first planned call."""
        in_ledger = self._content(PLAN_FILE) is not None
        if in_ledger:
            self._sync()  # Another clone may have bound it only just now.
        return in_ledger or self.store.is_bound()

    def is_busy(self) -> bool:
        """Once reconciled: whether a live process holds replies that are not in data/ yet."""
        return bool(self._open_runs())

    def _slot(self, name: str) -> str:
        return f"{self._experiment}/{name}"

    def _bind(self, execute: Execute, frozen: Plan) -> None:
        add_files(self._experiment, [(PLAN_FILE, frozen.text().encode())], execute)
        statement = "SELECT content FROM files WHERE experiment = ? AND name = ?"
        [(bound,)] = execute(statement, (self._experiment, PLAN_FILE))
        if json.loads(bound)["hash"] != frozen.hash:
            raise BenchlockError(
                "the ledger is bound to another plan: run again to see what differs"
            )

    def _open_runs(self) -> list[tuple[str, Run]]:
        rows = self.ledger.query(
            "SELECT slot, run FROM open_runs WHERE experiment = ?", self._experiment
        )
        return [(slot, Run.model_validate_json(run)) for slot, run in rows]

    def _seal(self, slot: str) -> bool:
        runs = [run for its_slot, run in self._open_runs() if its_slot == slot]
        return all(seal(self.ledger.database, self._experiment, slot, run) for run in runs)

    def _rescue(self, slot: str, entries: Iterable[Entry]) -> None:
        """Write replies that were paid for, and that the ledger cannot keep, straight to data/."""
        if not (entries and (run := self._opened.get(slot))):
            return
        segments = self.store.segments(run)
        kept = {each for segment in segments for each in segment["record_id"].to_pylist()}
        records = (
            record
            for run_id, record in entries
            if run_id == run.id and record.record_id not in kept
        )
        for name, content in files_of(run, records):
            write_file(self.store.path_of(name), content)

    def _keep(self, name: str, content: bytes) -> None:
        self.ledger.database.transact(partial(add_files, self._experiment, [(name, content)]))

    def _content(self, name: str) -> bytes | None:
        statement = "SELECT content FROM files WHERE experiment = ? AND name = ?"
        rows = self.ledger.query(statement, self._experiment, name)
        return bytes(rows[0][0]) if rows else None

    def _sync(self) -> None:
        with self._syncing:
            on_disk = self.store.permanent_files()
            # After the disk, since another process of this checkout writes to the ledger first.
            rows = self.ledger.query(
                "SELECT name FROM files WHERE experiment = ?", self._experiment
            )
            in_ledger = {name for (name,) in rows}
            new = [name for name in on_disk if name not in in_ledger]
            bound = self._content(PLAN_FILE) if PLAN_FILE in in_ledger else None
            if bound and any(name.startswith(f"runs/{PLANNED}/") for name in new):
                self._require_same_plan(bound)
            missing = sorted(in_ledger - {*on_disk, PLAN_FILE}, key=restoring_order)
            # Amendments travel first, so that no segment does with a body that one withholds.
            self._restore([name for name in missing if not name.startswith(_LATE)])
            if bound:
                self._restore_plan(bound)
            self._scrub()
            self._restore([name for name in missing if name.startswith(_LATE)])
            for name in new:
                self.store.check(name)
                self._keep(name, self.store.path_of(name).read_bytes())
            # A plan that binds is permanent too. Until then it is only on disk, and may change.
            if not bound and self.store.is_bound():
                self._keep(PLAN_FILE, Plan.read(self.store.folder / PLAN_FILE).text().encode())

    def _require_same_plan(self, bound: bytes) -> None:
        path = self.store.folder / PLAN_FILE
        if path.exists() and Plan.read(path).hash != json.loads(bound)["hash"]:
            raise BenchlockError(
                f"{shown(path)} binds, and the ledger is bound to another plan of "
                f"{self._experiment}: rename one of the experiments, or use another ledger"
            )

    def _restore_plan(self, bound: bytes) -> None:
        path = self.store.folder / PLAN_FILE
        if not path.exists() or Plan.read(path).hash != json.loads(bound)["hash"]:
            write_file(path, bound)

    def _restore(self, names: Sequence[str]) -> None:
        for name in names:
            write_file(self.store.path_of(name), self._content(name) or b"")

    def _scrub(self) -> None:
        if (amendments := sorted(self.store.folder.glob("amendments/*.json"))) != self._scrubbed:
            for name, record_ids in self.store.history().withheld_records.items():
                scrub(self.ledger, self.store, name, record_ids)
            purge(self.ledger)
            self._scrubbed = amendments


def _until(done: Callable[[], bool], wait: Callable[[], bool]) -> bool:
    while not done():
        if not wait():
            return False
        time.sleep(_POLL_S)
    return True
