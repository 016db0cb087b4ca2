"""The findings on recorded answers. They lie in runs of their own, and docs/formats.md says how."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

from benchlock.core.scenario import Scenario
from benchlock.store.derived import Reply
from benchlock.store.hashing import canonical_json, digest, short
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED, Record, new_id
from benchlock.store.runs import Purpose, Run
from benchlock.store.store import Store

PINS = "pins"
"""The name of the runs, and of their note, that say which pins a judge is measured against."""

_READ = ("try_id", "status", "at_us", "message", "evidence")


class Address(NamedTuple):
    """Where a finding belongs. Trials that gave one answer to one scenario share its findings."""

    subject: str
    key: str
    """A hash of all that decides the finding."""

    def new_try(self) -> str:
        """Every record of a try then says what it is for, even if a kill left it unfinished."""
        return ".".join((new_id(), *self))

    @classmethod
    def of(cls, try_id: str) -> Self:
        return cls(*try_id.split(".")[1:])


def subject_of(reply: Reply) -> str:
    calls = None if reply.tool_calls == "[]" else reply.tool_calls
    return short(digest([reply.scenario_id, reply.text, calls]))


class PinnedVerdict(NamedTuple):
    subject: str
    key: str
    passed: bool


def recorded_pins(store: Store, runs: Iterable[Run], plan: Plan) -> list[PinnedVerdict]:
    """The last that were noted for this plan's scoring. `runs` are oldest first."""
    noted = [
        run.notes[PINS]
        for run in runs
        if (run.purpose, run.condition) == (Purpose.OBSERVER, PINS)
        and store.plan(run.plan).scores_like(plan)
    ]
    return [PinnedVerdict(*each) for each in noted[-1]] if noted else []


class _Entry(NamedTuple):
    is_published: bool
    rank: tuple[bool, int]
    said: dict[str, Any]


class Observations:
    """At each address the first finding stands or, failing that, the last loss.

    Whatever was published comes before both, so that a published score never moves.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: dict[str, dict[str, _Entry]] = defaultdict(dict)
        self._seen: set[str] = set()

    def read(self, run: Run, segments: Iterable[str], is_published: bool) -> None:
        for name in sorted(set(segments) - self._seen):
            self._seen.add(name)
            segment = self._store.segment(run, self._store.folder / run.folder / name)
            for row in rows_of(segment, *_READ):
                self._add(run.condition, is_published, *row)

    def catch_up(self) -> None:
        """Read whatever the store has gained."""
        store, published = self._store, self._store.published()
        for run in store.runs():
            if run.purpose is Purpose.OBSERVER:
                self.read(
                    run, (path.name for path in store.segment_paths(run)), run.id in published
                )

    def add(self, observer: str, record: Record) -> None:
        """One that is not stored, or not yet."""
        self._add(observer, False, *(getattr(record, name) for name in _READ))

    def attached(self, reply: Reply) -> Reply:
        if not self._entries or reply.status != ANSWERED:
            return reply
        entries = self._entries.get(subject_of(reply), {})
        said = {key: entry.said for key, entry in entries.items()}
        return reply._replace(observed=canonical_json(said)) if said else reply

    def attached_to(
        self, answers: Iterable[tuple[Reply, Scenario]]
    ) -> Iterator[tuple[Reply, Scenario]]:
        return ((self.attached(reply), scenario) for reply, scenario in answers)

    def finding(self, address: Address) -> Any:
        entry = self._entries.get(address.subject, {}).get(address.key)
        return entry and entry.said.get("finding")

    def is_settled(self, address: Address) -> bool:
        """Whether another try could change nothing."""
        entry = self._entries.get(address.subject, {}).get(address.key)
        return entry is not None and (entry.is_published or "finding" in entry.said)

    def _add(
        self,
        observer: str,
        is_published: bool,
        try_id: str,
        status: str | None,
        at_us: int,
        message: str | None,
        evidence: bytes | None,
    ) -> None:
        is_found = status == ANSWERED
        if status is None or (is_found and evidence is None):  # a call, or a withheld finding
            return
        said = {"finding": json.loads(evidence or "")["finding"]} if is_found else {"loss": message}
        rank = is_found, -at_us if is_found else at_us
        entry = _Entry(is_published, rank, {"observer": observer, "try_id": try_id, **said})
        subject, key = Address.of(try_id)
        if (held := self._entries[subject].get(key)) is None or held[:2] < entry[:2]:
            self._entries[subject][key] = entry
