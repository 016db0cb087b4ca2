"""Keeping the ledger and data/ in step. Each can restore the other."""

import json
import threading
import time
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchlock.errors import BenchlockError
from benchlock.ledger.database import Execute
from benchlock.ledger.ledger import Ledger, journal_records
from benchlock.ledger.scrubbing import purge, scrub
from benchlock.plan.plan import Plan
from benchlock.plan.runs import PLANNED, Purpose, Run
from benchlock.plan.store import PLAN_FILE, RUN_FILE, Store, restoring_order
from benchlock.tables.files import write_file
from benchlock.tables.records import RECORDS, Record, segment_name, segment_table

_SEGMENT_ROWS = 20_000
_SEGMENT_BYTES = 32 * 2**20
_LATE = ("runs/", "published/")
_ADD_FILE = "INSERT INTO files VALUES (?, ?, ?) ON CONFLICT DO NOTHING"


class Archive:
    def __init__(self, ledger: Ledger, store: Store) -> None:
        self.ledger = ledger
        self.store = store
        self._experiment = store.experiment
        self._syncing = threading.Lock()
        self._scrubbed: list[Path] = []

    def reconcile(self) -> None:
        """Seal what dead processes left, then give each side the files that only the other has."""
        for slot, run in self._open_runs():
            if self.ledger.database.try_lock(slot):
                try:
                    self._seal(run)
                finally:
                    self.ledger.database.unlock(slot)
        self._sync()

    @contextmanager
    def holding(self, name: str, wait: Callable[[], bool] = lambda: True) -> Iterator[bool]:
        """Work alone on whatever `name` stands for. Gives False if `wait` says to give up."""
        slot = self._slot(name)
        while not self.ledger.database.try_lock(slot):
            if not wait():
                yield False
                return
            time.sleep(0.1)
        try:
            self._seal_slot(slot)
            yield True
        finally:
            try:
                self._seal_slot(slot)
            finally:
                self.ledger.database.unlock(slot)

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

    def add(self, run: Run, records: Sequence[Record]) -> None:
        """Keep a whole run that made no call."""
        files = [
            file
            for start in range(0, len(records), _SEGMENT_ROWS)
            for file in _files(run, records[start : start + _SEGMENT_ROWS])
        ]
        self.ledger.database.transact(partial(self._add_files, files))
        self._sync()

    def is_bound(self) -> bool:
        """Also true while another process makes the first planned call."""
        return self._content(PLAN_FILE) is not None or self.store.is_bound()

    def is_busy(self) -> bool:
        """Once reconciled: whether a live process holds replies that are not in data/ yet."""
        return bool(self._open_runs())

    def _slot(self, name: str) -> str:
        return f"{self._experiment}/{name}"

    def _bind(self, execute: Execute, frozen: Plan) -> None:
        self._add_files([(PLAN_FILE, frozen.text().encode())], execute)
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

    def _seal_slot(self, slot: str) -> None:
        for its_slot, run in self._open_runs():
            if its_slot == slot:
                self._seal(run)
        self._sync()

    def _seal(self, run: Run) -> None:
        while self.ledger.database.transact(partial(self._seal_segment, run)):
            pass

    def _seal_segment(self, run: Run, execute: Execute) -> bool:
        """Turn some of a run's journal into a file, in one commit. False once none is left."""
        sizes = execute(
            "SELECT record_id, coalesce(length(request), 0) + coalesce(length(response), 0) "
            "+ coalesce(length(evidence), 0) FROM journal WHERE run_id = ? "
            "ORDER BY record_id LIMIT ?",
            (run.id, _SEGMENT_ROWS),
        )
        if not sizes:
            self._close(run, execute)
            return False
        fitting = bisect(list(accumulate(size for _, size in sizes)), _SEGMENT_BYTES)
        last, _ = sizes[max(fitting, 1) - 1]
        chosen = "FROM journal WHERE run_id = ? AND record_id <= ?"
        rows = execute(f"SELECT fields, request, response, evidence {chosen}", (run.id, last))
        self._add_files(_files(run, journal_records(rows)), execute)
        execute(f"DELETE {chosen}", (run.id, last))
        return True

    def _close(self, run: Run, execute: Execute) -> None:
        execute(
            "DELETE FROM open_runs WHERE experiment = ? AND run_id = ?", (self._experiment, run.id)
        )
        # A run that never got to call binds nothing.
        experiment, planned = self._experiment, f'%"purpose": "{Purpose.PLANNED}"%'
        execute(
            "DELETE FROM files WHERE experiment = ? AND name = ? "
            "AND NOT EXISTS (SELECT 1 FROM open_runs WHERE experiment = ? AND run LIKE ?) "
            "AND NOT EXISTS (SELECT 1 FROM files WHERE experiment = ? AND name LIKE ?)",
            (experiment, PLAN_FILE, experiment, planned, experiment, f"runs/{PLANNED}/%"),
        )

    def _add_files(self, files: Sequence[tuple[str, bytes]], execute: Execute) -> None:
        for name, content in files:
            execute(_ADD_FILE, (self._experiment, name, content))

    def _content(self, name: str) -> bytes | None:
        statement = "SELECT content FROM files WHERE experiment = ? AND name = ?"
        rows = self.ledger.query(statement, self._experiment, name)
        return bytes(rows[0][0]) if rows else None

    def _sync(self) -> None:
        with self._syncing:
            rows = self.ledger.query(
                "SELECT name FROM files WHERE experiment = ?", self._experiment
            )
            in_ledger = {name for (name,) in rows}
            on_disk = self.store.permanent_files()
            missing = sorted(in_ledger - {*on_disk, PLAN_FILE}, key=restoring_order)
            # Amendments travel first, so that no segment does with a body that one withholds.
            self._restore([name for name in missing if not name.startswith(_LATE)])
            if PLAN_FILE in in_ledger:
                self._sync_plan(in_ledger)
            self._scrub()
            self._restore([name for name in missing if name.startswith(_LATE)])
            for name in on_disk:
                if name not in in_ledger:
                    self.store.check(name)
                    self.ledger.query(
                        _ADD_FILE, self._experiment, name, self.store.path_of(name).read_bytes()
                    )
            if PLAN_FILE not in in_ledger:
                self._sync_plan(in_ledger)

    def _restore(self, names: Sequence[str]) -> None:
        for name in names:
            write_file(self.store.path_of(name), self._content(name) or b"")

    def _scrub(self) -> None:
        if (amendments := sorted(self.store.folder.glob("amendments/*.json"))) != self._scrubbed:
            for name, record_ids in self.store.history().withheld_records.items():
                scrub(self.ledger, self.store, name, record_ids)
            purge(self.ledger)
            self._scrubbed = amendments

    def _sync_plan(self, in_ledger: set[str]) -> None:
        """A plan that binds is permanent too. Until then it is only on disk, and may change."""
        path = self.store.folder / PLAN_FILE
        if PLAN_FILE not in in_ledger:
            if self.store.is_bound():
                self.ledger.query(
                    _ADD_FILE, self._experiment, PLAN_FILE, Plan.read(path).text().encode()
                )
        elif (bound := self._content(PLAN_FILE)) and (
            not path.exists() or Plan.read(path).hash != json.loads(bound)["hash"]
        ):
            write_file(path, bound)


def _files(run: Run, records: Sequence[Record]) -> list[tuple[str, bytes]]:
    table = segment_table(records)
    return [
        (f"{run.folder}/{RUN_FILE}", run.text().encode()),
        (f"{run.folder}/{segment_name(run.hash, table)}", RECORDS.encode(table)),
    ]
