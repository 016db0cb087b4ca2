"""Reserve, send, settle: the accounts behind every call."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat, starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json

from benchlock.core.errors import BenchlockError
from benchlock.ledger.database import (
    FORMAT,
    JOURNAL,
    DamagedLedgerError,
    Database,
    Execute,
    LedgerError,
)
from benchlock.ledger.sqlite import SqliteDatabase
from benchlock.store.records import ANSWERED, BODIES, Record, new_id

# Both databases take this many rows of the journal in one statement.
_STATEMENT_ROWS = 1_000
_ONCE = "/once/"
_USED = "used"


class Entry(NamedTuple):
    run_id: str
    record: Record


@dataclass(frozen=True)
class Allowance:
    max_calls: int | None
    max_nanos: int | None
    calls: int
    nanos: int

    def admits(self, calls: int, nanos: int | None, unknown_fits: bool = False) -> bool:
        """Whether this much more fits. `nanos` is None for an unknown cost."""
        if self.max_calls is not None and self.calls + calls > self.max_calls:
            return False
        if self.max_nanos is None:
            return True
        return unknown_fits if nanos is None else self.nanos + nanos <= self.max_nanos


class SpareJournal:
    """A copy of what this process settles, from which to save replies if the ledger is damaged."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        # Given no name, SQLite keeps a database in a temporary file that ends with the process.
        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._database.execute(JOURNAL.format(blob="BLOB"))

    def add(self, entries: Sequence[Entry]) -> None:
        # Having no room for a spare copy is no reason to stop.
        with self._turn, suppress(sqlite3.Error):
            _write(lambda *statement: self._database.execute(*statement).fetchall(), entries)

    def __iter__(self) -> Iterator[Entry]:
        with self._turn:
            statement = "SELECT run_id, fields, request, response, evidence FROM journal"
            for run_id, *row in self._database.execute(statement):
                yield Entry(run_id, journal_record(*row))

    def close(self) -> None:
        self._database.close()


class Ledger:
    def __init__(self, location: str | Path, patient: bool = False) -> None:
        """`location` is a SQLite file, or the URL of a PostgreSQL server that may be waited for."""
        self.location = location
        self.is_local = isinstance(location, Path)
        self.database = _connect(location, patient)
        self.spare = SpareJournal()
        self.unsaved: Sequence[Entry] = ()
        """What the last commit should have settled, if it failed."""
        [(found,)] = self.query("SELECT format FROM meta")
        if found > FORMAT:
            raise BenchlockError(f"the ledger has format {found}: upgrade Benchlock")
        if found < FORMAT:
            self.query("UPDATE meta SET format = ?", FORMAT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
        self.spare.close()

    def query(self, statement: str, *parameters: Any) -> list[Any]:
        return self.database.transact(lambda run: run(statement, parameters))

    def grant(self, name: str, max_calls: int | None, max_nanos: int | None) -> None:
        """Set the caps. What was spent under earlier ones still counts."""
        self.query(
            "INSERT INTO allowances (name, max_calls, max_nanos) VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE "
            "SET max_calls = excluded.max_calls, max_nanos = excluded.max_nanos",
            *(name, max_calls, max_nanos),
        )

    def grant_once(self, experiment: str, max_calls: int, max_nanos: int | None) -> str:
        """The name of a new allowance for one invocation.

        Its dollars are those that the user was shown: they leave out models with no price, and
        grow by the charge for each failed attempt that is retried.
        """
        name = f"{experiment}{_ONCE}{new_id()}"
        self.grant(name, max_calls, max_nanos)
        return name

    def revoke(self, name: str) -> None:
        self.query("DELETE FROM allowances WHERE name = ?", name)

    def allowance(self, name: str) -> Allowance | None:
        return self.database.transact(lambda run: _allowance(run, name))

    def settle_and_reserve(
        self,
        allowance: str,
        settle: Sequence[Entry],
        reserve: Sequence[Entry],
        failed_nanos: Sequence[int] = (),
    ) -> list[bool]:
        """One commit for both lists. Says of each reservation whether the allowance admits it.

        A reservation is stored as the record of a call that never came back, charged in full.
        Settling overwrites it, so a crash needs no repair. `failed_nanos` gives, for each
        reservation, the charge for the attempt that it retries.
        """
        once = _ONCE in allowance
        if self.is_local:
            self.spare.add(settle)

        def work(run: Execute) -> list[bool]:
            held = _charges(run, [entry.record.record_id for entry in (*settle, *reserve)])
            # Settling charges the cost less the reservation. A reservation that has already left
            # the journal for a file keeps its charge.
            nanos = sum(
                (record.charged_nanos or 0) - (held[record.record_id] or 0)
                for _, record in settle
                if record.record_id in held and not (once and held[record.record_id] is None)
            )
            # A lock that was lost shows only after reconnecting, so ask within the transaction.
            balance = None if self.database.fault() else _allowance(run, allowance)
            admitted = []
            new: list[Entry] = []
            grown = 0
            for entry, failed in zip(
                reserve, chain(failed_nanos if once else (), repeat(0)), strict=False
            ):
                cost = entry.record.charged_nanos
                if entry.record.record_id in held:  # an earlier commit worked, but went unconfirmed
                    admitted.append(True)
                    continue
                total = None if cost is None else nanos + cost - grown - failed
                admitted.append(balance is not None and balance.admits(len(new) + 1, total, once))
                if admitted[-1]:
                    new.append(entry)
                    nanos += cost or 0
                    grown += failed
            _write(run, [*settle, *new])
            run(
                "UPDATE allowances SET calls = calls + ?, nanos = nanos + ?, "
                "max_nanos = max_nanos + ? WHERE name = ?",
                (len(new), nanos, grown, allowance),
            )
            return admitted

        try:
            admitted = self.database.transact(work)
        except LedgerError:
            self.unsaved = tuple(settle)
            raise
        self.unsaved = ()
        return admitted

    def is_answered(self, run_id: str, scenario_id: str, repeat: int) -> bool:
        """Lets a worker skip a finished trial that the cluster has handed out again."""
        trial = _key(scenario_id, repeat)
        return bool(
            self.query("SELECT 1 FROM journal WHERE run_id = ? AND answered = ?", run_id, trial)
        )

    def used_calls(self, run_id: str, scenario_id: str, repeat: int) -> list[Record]:
        """A trial's replies from the models that it uses, if they are still in the journal."""
        statement = "SELECT fields, NULL, response FROM journal WHERE run_id = ? AND answered = ?"
        return journal_records(self.query(statement, run_id, _key(scenario_id, repeat, _USED)))

    def begin_shift(self, run_id: str) -> str:
        """Invite a cluster's workers to an open run. The invitation ends when it is sealed."""
        shift_id = new_id()
        self.query("INSERT INTO shifts VALUES (?, ?, NULL)", shift_id, run_id)
        return shift_id

    @contextmanager
    def joining(self, shift_id: str) -> Iterator[bool]:
        """Keep the run from being sealed, even if its holder dies. False if the shift is over."""
        name = f"worker/{new_id()}"
        self.database.try_lock(name)
        try:
            self.query(
                "INSERT INTO shifts SELECT id, run_id, ? FROM shifts "
                "WHERE id = ? AND worker IS NULL ON CONFLICT DO NOTHING",
                *(name, shift_id),
            )
            yield bool(self.query("SELECT 1 FROM shifts WHERE worker = ?", name))
        finally:
            self.database.unlock(name)


def journal_records(rows: Iterable[Sequence[Any]]) -> list[Record]:
    """From rows of `fields` and the bodies, in the order in which they happened."""
    records = starmap(journal_record, rows)
    return sorted(records, key=lambda record: (record.at_us, record.record_id))


def journal_record(fields: str, *bodies: bytes | None) -> Record:
    try:
        # A journal of format 1 lacks the last fields.
        named: dict[str, Any] = dict(zip(BODIES, bodies, strict=False))
        return Record(*from_json(fields), **named)
    except (ValueError, TypeError):
        raise DamagedLedgerError("a call's record cannot be read") from None


def _connect(location: str | Path, patient: bool) -> Database:
    if isinstance(location, Path):
        return SqliteDatabase(location)
    try:
        from benchlock.ledger.postgres import PostgresDatabase
    except ModuleNotFoundError:
        raise BenchlockError("execution.ledger needs Benchlock's `postgres` extra") from None
    return PostgresDatabase(location, patient)


def _allowance(run: Execute, name: str) -> Allowance | None:
    rows = run("SELECT max_calls, max_nanos, calls, nanos FROM allowances WHERE name = ?", (name,))
    return Allowance(*rows[0]) if rows else None


def _charges(run: Execute, record_ids: Sequence[str]) -> dict[str, int | None]:
    """What each of these is charged now, if it is in the journal."""
    charges: dict[str, int | None] = {}
    for chunk in in_statements(record_ids):
        among = f"record_id IN ({','.join('?' * len(chunk))})"
        charges.update(run(f"SELECT record_id, charged FROM journal WHERE {among}", chunk))
    return charges


def _key(*parts: str | int) -> str:
    return json.dumps(parts)


def _answered(record: Record) -> str | None:
    """The key under which a worker finds what is paid for: a whole trial, or a call inside it."""
    if record.status == ANSWERED:
        return _key(record.scenario_id, record.repeat)
    is_used = record.used_model and record.response
    return _key(record.scenario_id, record.repeat, _USED) if is_used else None


def in_statements(items: Iterable[Any]) -> Iterable[list[Any]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _STATEMENT_ROWS)), [])


def _write(run: Execute, entries: Sequence[Entry]) -> None:
    # Each statement has to win Python's interpreter lock back, so one takes many rows.
    for chunk in in_statements(entries):
        values: list[Any] = []
        for run_id, record in chunk:
            values += (
                record.record_id,
                run_id,
                _answered(record),
                record.charged_nanos,
                to_json(record[: -len(BODIES)]).decode(),
                *record[-len(BODIES) :],
            )
        run(
            f"INSERT INTO journal VALUES {','.join(['(?,?,?,?,?,?,?,?)'] * len(chunk))} "
            "ON CONFLICT (record_id) DO UPDATE SET answered = excluded.answered, "
            "charged = excluded.charged, fields = excluded.fields, response = excluded.response",
            values,
        )
