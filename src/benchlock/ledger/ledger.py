"""Reserve, send, settle: the accounts behind every call."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json

from benchlock.errors import BenchlockError
from benchlock.ledger.database import FORMAT, Database, Execute
from benchlock.ledger.sqlite import SqliteDatabase
from benchlock.tables.records import ANSWERED, BODIES, Record

# Both databases take this many rows of the journal in one statement.
_STATEMENT_ROWS = 1_000


class Entry(NamedTuple):
    run_id: str
    record: Record


@dataclass(frozen=True)
class Allowance:
    max_calls: int | None
    max_nanos: int | None
    calls: int
    nanos: int

    def admits(self, calls: int, nanos: int | None) -> bool:
        """Whether this much more fits. An unknown cost never fits under a dollar cap."""
        return (self.max_calls is None or self.calls + calls <= self.max_calls) and (
            self.max_nanos is None or (nanos is not None and self.nanos + nanos <= self.max_nanos)
        )


class Ledger:
    def __init__(self, location: str | Path) -> None:
        """`location` is a SQLite file, or a PostgreSQL URL."""
        self.location = location
        self.database = _connect(location)
        [(found,)] = self.query("SELECT format FROM meta")
        if found > FORMAT:
            raise BenchlockError(f"the ledger has format {found}: upgrade Benchlock")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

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

    def revoke(self, name: str) -> None:
        self.query("DELETE FROM allowances WHERE name = ?", name)

    def allowance(self, name: str) -> Allowance | None:
        return self.database.transact(lambda run: _allowance(run, name))

    def settle_and_reserve(
        self, allowance: str, settle: Sequence[Entry], reserve: Sequence[Entry]
    ) -> list[bool]:
        """One commit for both batches. Says of each reservation whether the allowance admits it.

        A reservation is stored as the record of a call that never came back, charged in full.
        Settling overwrites it, so a crash needs no repair.
        """

        def work(run: Execute) -> list[bool]:
            calls, nanos = _spent(entry.record for entry in settle)
            ids = [entry.record.record_id for entry in (*settle, *reserve)]
            for batch in _batches(ids):
                marks = ",".join("?" * len(batch))
                [(earlier_calls, earlier_nanos)] = run(
                    "SELECT count(request), coalesce(sum(charged), 0) FROM journal "
                    f"WHERE record_id IN ({marks})",
                    batch,
                )
                calls, nanos = calls - earlier_calls, nanos - int(earlier_nanos)
            balance, admitted = _allowance(run, allowance), []
            for _, record in reserve:
                cost = record.charged_nanos
                fits = bool(
                    balance and balance.admits(calls + 1, None if cost is None else nanos + cost)
                )
                admitted.append(fits)
                calls, nanos = calls + fits, nanos + fits * (cost or 0)
            _write(
                run,
                [*settle, *(entry for entry, fits in zip(reserve, admitted, strict=True) if fits)],
            )
            run(
                "UPDATE allowances SET calls = calls + ?, nanos = nanos + ? WHERE name = ?",
                (calls, nanos, allowance),
            )
            return admitted

        return self.database.transact(work)

    def is_answered(self, run_id: str, scenario_id: str, repeat: int) -> bool:
        """For an executor that may hand out a trial again after losing a worker."""
        trial = _trial_key(scenario_id, repeat)
        return bool(
            self.query("SELECT 1 FROM journal WHERE run_id = ? AND answered = ?", run_id, trial)
        )


def journal_records(rows: Iterable[Sequence[Any]]) -> list[Record]:
    """From rows of `fields` and the bodies, in the order in which they happened."""
    records = [Record(*from_json(fields), *bodies) for fields, *bodies in rows]
    return sorted(records, key=lambda record: (record.at_us, record.record_id))


def _connect(location: str | Path) -> Database:
    if isinstance(location, Path):
        return SqliteDatabase(location)
    try:
        from benchlock.ledger.postgres import PostgresDatabase
    except ModuleNotFoundError:
        raise BenchlockError("execution.ledger needs Benchlock's `postgres` extra") from None
    return PostgresDatabase(location)


def _allowance(run: Execute, name: str) -> Allowance | None:
    rows = run("SELECT max_calls, max_nanos, calls, nanos FROM allowances WHERE name = ?", (name,))
    return Allowance(*rows[0]) if rows else None


def _spent(records: Iterable[Record]) -> tuple[int, int]:
    charges = [record.charged_nanos or 0 for record in records if record.request is not None]
    return len(charges), sum(charges)


def _trial_key(scenario_id: str, repeat: int) -> str:
    return json.dumps([scenario_id, repeat])


def _batches(items: Iterable[Any]) -> Iterable[list[Any]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _STATEMENT_ROWS)), [])


def _write(run: Execute, entries: Sequence[Entry]) -> None:
    # Many rows to a statement, because each statement hands the interpreter lock over.
    for batch in _batches(entries):
        values: list[Any] = []
        for run_id, record in batch:
            answered = record.status == ANSWERED
            values += (
                record.record_id,
                run_id,
                _trial_key(record.scenario_id, record.repeat) if answered else None,
                record.charged_nanos,
                to_json(record[: -len(BODIES)]).decode(),
                *record[-len(BODIES) :],
            )
        run(
            f"INSERT INTO journal VALUES {','.join(['(?,?,?,?,?,?,?,?)'] * len(batch))} "
            "ON CONFLICT (record_id) DO UPDATE SET answered = excluded.answered, "
            "charged = excluded.charged, fields = excluded.fields, response = excluded.response",
            values,
        )
