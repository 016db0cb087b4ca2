"""Keeping the ledger and data/ in step. Each can restore the other."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown, write_file
from benchlock.core.wording import listed
from benchlock.ledger.copies import Copies
from benchlock.ledger.database import DamagedLedgerError, Execute
from benchlock.ledger.ledger import Entry, Ledger
from benchlock.ledger.restoring import Restorer
from benchlock.ledger.scrubbing import scrub
from benchlock.ledger.sealing import File, add_files, files_of, seal
from benchlock.store.plan import Plan
from benchlock.store.records import Record
from benchlock.store.runs import PLANNED, Purpose, Run
from benchlock.store.store import PLAN_FILE, Store, restoring_order

_POLL_S = 0.1


class OtherPlanError(BenchlockError):
    """The ledger is bound to one plan of an experiment, and the checkout holds another."""


class Archive:
    def __init__(self, ledger: Ledger, store: Store, say: Callable[[str], None]) -> None:
        """`say` tells the user what was restored."""
        self.ledger = ledger
        self.store = store
        self._say = say
        self._experiment = store.experiment
        self._copies = Copies(ledger, store)
        self._restorer = Restorer(store, self._copies.row)
        self._syncing = threading.Lock()
        self._claimed: set[str] = set()
        self._opened: dict[str, Run] = {}
        self._added: list[Run] = []
        self._restored: list[str] = []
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

    def claim(self, slots: Iterable[str]) -> None:
        """Bring in these runs even from other branches, so that they are not bought again."""
        self._claimed.update(slots)
        self._sync()

    def is_ahead(self) -> bool:
        """Whether the ledger has replies that data/ should have and lacks. It changes nothing."""
        missing = self._copies.names() - {*self.store.permanent_files(), PLAN_FILE}
        return self.is_busy() or any(self._restorer.runs(missing, ()))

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
            self.claim([name])
            try:
                yield is_sealed
            finally:
                self._rescue(slot, self.ledger.unsaved)
                _until(partial(self._seal, slot), wait)
                self._sync()
        except DamagedLedgerError:
            self._rescue(slot, self.ledger.spare)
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
        self._added.append(run)
        self._keep(*files_of(run, records))
        self._sync()

    def is_bound(self) -> bool:
        """Also true while another process, clone or branch has made the first planned call."""
        if (bound := self._bound_plan()) is None:
            return self.store.is_bound()
        self._sync()
        with self._restoring():
            self._restore_plan(bound)
        return True

    def is_busy(self) -> bool:
        """Whether any run has unsealed replies. After `reconcile`, that means a live process."""
        return bool(self._open_runs())

    def _slot(self, name: str) -> str:
        return f"{self._experiment}/{name}"

    def _bind(self, execute: Execute, frozen: Plan) -> None:
        add_files(self._experiment, [(PLAN_FILE, self._plan_file(frozen))], execute)
        statement = "SELECT content FROM files WHERE experiment = ? AND name = ?"
        [(bound,)] = execute(statement, (self._experiment, PLAN_FILE))
        if json.loads(bound)["hash"] != frozen.hash:
            raise BenchlockError(
                "the ledger is bound to another plan: run again to see what differs"
            )

    def _plan_file(self, plan: Plan) -> bytes:
        """As it lies on disk, in whichever format, so that a restored copy has the same bytes."""
        content = read_text(path := self.store.folder / PLAN_FILE).encode()
        # Another process may have frozen another plan since this one was read.
        return content if Plan.read(path, content).hash == plan.hash else plan.text().encode()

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
            if not (path := self.store.path_of(name)).exists():
                write_file(path, content)

    def _keep(self, *files: File) -> None:
        self.ledger.database.transact(partial(add_files, self._experiment, files))

    def _bound_plan(self) -> Plan | None:
        return self._restorer.read(Plan, PLAN_FILE) if self._copies.row(PLAN_FILE) else None

    @contextmanager
    def _restoring(self) -> Iterator[None]:
        with self._syncing:
            try:
                yield
            finally:
                self._tell(self._restored)
                self._restored.clear()

    def _sync(self) -> None:
        with self._restoring():
            on_disk = self.store.permanent_files()
            # Listed second: writers fill the ledger first, so it has any file that was just made.
            in_ledger = self._copies.names()
            if bound := self._bound_plan():
                self._require_same_plan(bound, in_ledger)
            if missing := in_ledger - {*on_disk, PLAN_FILE}:
                self._restore_lost(missing, bound)
            elif bound:
                self._restore_plan(bound)
            self._scrub()
            for name in on_disk:
                if name not in in_ledger:
                    self.store.check(name)
                    self._copies.keep(name)
            self._copies.link()
            # A plan that binds is permanent too. Until then it is only on disk, and may change.
            if not bound and self.store.is_bound():
                self._keep((PLAN_FILE, self._plan_file(Plan.read(self.store.folder / PLAN_FILE))))

    def _require_same_plan(self, bound: Plan, in_ledger: set[str]) -> None:
        """Refuse another plan on disk, unless the ledger's can replace it with nothing lost."""
        path = self.store.folder / PLAN_FILE
        if not path.exists() or Plan.read(path).hash == bound.hash:
            return
        planned = {name for name in in_ledger if name.startswith(f"runs/{PLANNED}/")}
        if self.store.is_bound() or planned & self._restorer.elsewhere:
            raise OtherPlanError(
                f"the ledger is bound to another plan of {self._experiment} than {shown(path)}, "
                "from another branch or clone. One name has one plan: merge that branch, or give "
                "this experiment another name"
            )

    def _restore_lost(self, missing: set[str], bound: Plan | None) -> None:
        restorer = self._restorer
        # Amendments come first, so that bodies which they withhold are scrubbed, not restored.
        self._restore(restorer.amendments(missing))
        predates_plan = PLAN_FILE in restorer.elsewhere and not self.store.is_bound()
        if bound and not predates_plan:
            self._restore_plan(bound)
        self._scrub()
        self._restore(restorer.runs(missing - {*self._restored}, self._claimed))
        self._restore(restorer.publications(missing - {*self._restored}))
        self._restore(restorer.labels(missing))

    def _restore_plan(self, bound: Plan) -> None:
        path = self.store.folder / PLAN_FILE
        if not path.exists() or Plan.read(path).hash != bound.hash:
            self._restore(self._restorer.plan_files(bound.hash))
            write_file(path, self._copies.row(PLAN_FILE) or b"")
            self._restored.append(PLAN_FILE)

    def _restore(self, names: Iterable[str]) -> None:
        absent = [name for name in set(names) if not self.store.path_of(name).exists()]
        for name in sorted(absent, key=restoring_order):
            self._copies.restore(name)
            self._restored.append(name)

    def _tell(self, restored: Sequence[str]) -> None:
        own = tuple(run.folder for run in (*self._opened.values(), *self._added))
        places = {
            "/".join(name.split("/")[:3])
            for name in restored
            if not name.startswith((*own, "plans/", "scenarios/"))
        }
        if places:
            again = (
                " A plan that binds is permanent. To start again, make a successor with "
                "`benchlock fork NAME`."
            )
            self._say(
                f"Restored to {shown(self.store.folder)} from the ledger, which keeps all that "
                f"was paid for: {listed(sorted(places), 3)}.{again * (PLAN_FILE in places)}"
            )

    def _scrub(self) -> None:
        if (amendments := sorted(self.store.folder.glob("amendments/*.json"))) != self._scrubbed:
            history = self.store.history()
            for name in history.withheld_records:
                scrub(self.ledger, self._copies, self.store, history, name)
            self._copies.purge()
            self._scrubbed = amendments


def _until(done: Callable[[], bool], wait: Callable[[], bool]) -> bool:
    while not done():
        if not wait():
            return False
        time.sleep(_POLL_S)
    return True
