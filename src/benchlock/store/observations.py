"""The findings on recorded answers, in runs of their own. See docs/reference/formats.md."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

from benchlock.core.hashing import canonical_json, digest, short
from benchlock.core.reply import Quoted, Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import METADATA, STATE, ToolUse
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED, Record, new_id
from benchlock.store.runs import Purpose, Run
from benchlock.store.store import Store
from benchlock.store.traces import decode_trace, encode_calls

PINS = "pins"
"""The name of the runs, and of their note, that say which pins a judge is measured against."""

USES = "uses"
"""The same for those that say, by run, which observers' runs its findings were taken from."""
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


def subjects_of(reply: Reply, quoted: Quoted = Quoted.STEPS) -> list[str]:
    """That of its answer and then, if it has more, those of its conversation and all its steps."""
    calls = None if reply.tool_calls == "[]" else reply.tool_calls
    answer: list[Any] = [reply.scenario_id, reply.text, calls]
    parts = [answer]
    if reply.trace and quoted >= Quoted.CONVERSATION:
        transcript = decode_trace(reply.trace)
        if earlier := [[x.text, encode_calls(x.tool_calls)] for x in transcript.conversation]:
            parts.append([*answer, earlier])
        # What quotes these must not belong to every trial with the same last words.
        uses = transcript.tool_uses
        noted = [found for each in (METADATA, STATE) if (found := transcript.observed(each))]
        if quoted is Quoted.STEPS and (uses or noted):
            said = [turn.reply.text for turn in transcript.turns]
            parts.append([*parts[-1], said, list(map(_untimed, uses)), *noted])
    return [short(digest(each)) for each in parts]


def _untimed(use: ToolUse) -> list[Any]:
    """Equal work is judged once, however long it took."""
    result = use.result | {"duration_ms": None} if isinstance(use.result, dict) else use.result
    return [use.tool, use.arguments, result, use.error]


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
    run_id: str
    """The observer's."""
    segment: str
    rank: int
    said: dict[str, Any]

    @property
    def is_found(self) -> bool:
        return "finding" in self.said


class Observations:
    """Merged clones can hold several findings at one address, so each run keeps its own.

    A run takes what it was published with, a loss too. Failing that, it takes a finding that it
    has used before, then the first that anyone made, and then the last loss.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: dict[str, dict[str, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
        self._seen: set[str] = set()
        self._uses: dict[str, dict[str, str]] = defaultdict(dict)
        """By run and then by observer's run, when it was first used."""
        self._publications: dict[str, list[set[str]]] = {}
        """By run, the segments of each publication that holds it, oldest first."""

    def read(self, segments: Mapping[str, Iterable[str]]) -> None:
        """`segments` are by run."""
        store, self._publications = self._store, defaultdict(list)
        observers = [run for run in store.runs() if run.purpose is Purpose.OBSERVER]
        # A publication has no date, but holds all that the one before it held.
        held = (({*chain(*each.segments.values())}, each.runs) for each in store.publications())
        for names, run_ids in sorted(held if observers else (), key=lambda each: len(each[0])):
            for run_id in run_ids:
                self._publications[run_id].append(names)
        for run in (each for each in observers if each.id in segments):
            for run_id, used in run.notes[USES].items() if run.condition == USES else ():
                self._uses[run_id] = dict.fromkeys(used, run.invocation) | self._uses[run_id]
            for name in sorted(set(segments[run.id]) - self._seen):
                self._seen.add(name)
                for row in rows_of(store.segment(run, store.folder / run.folder / name), *_READ):
                    self._add(run.condition, run.id, name, *row)

    def catch_up(self) -> None:
        """Read whatever the store has gained."""
        self.read({run.id: self._store.segment_names(run) for run in self._store.runs()})

    def add(self, observer: str, record: Record) -> None:
        """Takes in a finding that is not in the record, or not yet."""
        self._add(observer, "", "", *(getattr(record, name) for name in _READ))

    def attached(self, reply: Reply) -> Reply:
        said = {key: entry.said for key, entry in self._on(reply).items()}
        return reply._replace(observed=canonical_json(said)) if said else reply

    def attached_to(
        self, answers: Iterable[tuple[Reply, Scenario]]
    ) -> Iterator[tuple[Reply, Scenario]]:
        return ((self.attached(reply), scenario) for reply, scenario in answers)

    def finding(self, address: Address) -> Any:
        entry = self._at(address, "")
        return entry and entry.said.get("finding")

    def is_settled(self, address: Address, run_id: str) -> bool:
        """Whether another try could change nothing for this run."""
        entry = self._at(address, run_id)
        return entry is not None and (entry.is_found or self._is_published(entry, run_id))

    def new_uses(self, replies: Iterable[Reply]) -> dict[str, list[str]]:
        """By run, the observers' runs that it rests on, where the record does not say so yet."""
        uses = defaultdict(set)
        for reply in replies:
            run_id = reply.run_id
            for entry in self._on(reply).values():
                is_noted = entry.run_id in self._uses[run_id] or self._is_published(entry, run_id)
                if entry.is_found and entry.run_id and not is_noted:
                    uses[run_id].add(entry.run_id)
        return {run_id: sorted(each) for run_id, each in sorted(uses.items())}

    @cached_property
    def _withheld(self) -> dict[str, Any]:
        trials = self._store.history().withholdings
        return {try_id: found for each in trials for try_id, found in each.findings.items()}

    def _on(self, reply: Reply) -> dict[str, _Entry]:
        if not self._entries or reply.status != ANSWERED:
            return {}
        return {
            key: self._standing(entries, reply.run_id)
            for subject in subjects_of(reply)
            for key, entries in self._entries.get(subject, {}).items()
        }

    def _at(self, address: Address, run_id: str) -> _Entry | None:
        entries = self._entries.get(address.subject, {}).get(address.key)
        return self._standing(entries, run_id) if entries else None

    def _standing(self, entries: list[_Entry], run_id: str) -> _Entry:
        def precedence(entry: _Entry) -> tuple[object, ...]:
            used = self._uses[run_id].get(entry.run_id) if entry.is_found else None
            return (
                [entry.segment not in each for each in self._publications.get(run_id, ())],
                not entry.is_found,
                (used is None, used or ""),
                (entry.run_id not in self._publications, entry.rank),
            )

        return entries[0] if len(entries) == 1 else min(entries, key=precedence)

    def _is_published(self, entry: _Entry, run_id: str) -> bool:
        return any(entry.segment in each for each in self._publications.get(run_id, ()))

    def _add(
        self,
        observer: str,
        run_id: str,
        segment: str,
        try_id: str,
        status: str | None,
        at_us: int,
        message: str | None,
        evidence: bytes | None,
    ) -> None:
        is_found = status == ANSWERED
        if status is None:  # a call
            return
        finding = json.loads(evidence)["finding"] if evidence else self._withheld.get(try_id)
        if is_found and finding is None:
            return
        said = {"finding": finding} if is_found else {"loss": message}
        said = {"observer": observer, "try_id": try_id, **said}
        subject, key = Address.of(try_id)
        self._entries[subject][key].append(
            _Entry(run_id, segment, at_us if is_found else -at_us, said)
        )
