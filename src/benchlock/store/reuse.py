"""What a reused answer says of its source, and the rules by which it may be taken."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from operator import attrgetter
from typing import NamedTuple, Self

import pyarrow as pa

from benchlock.core.errors import DamagedError
from benchlock.core.hashing import canonical_json
from benchlock.core.reply import TrialKey
from benchlock.store.images import with_images
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.records import RECORDS
from benchlock.store.runs import Purpose, Run
from benchlock.store.store import Store
from benchlock.store.texts import TEXT_MARK, as_sent

OLDEST_US = 14 * 24 * 3600 * 10**6
"""With no `revision`, a vendor's name is trusted to mean the same weights for this long."""

_ASKS_FOR_STREAM = re.compile(rb'(,"stream":true|,"stream_options":\{[^{}]*\})+\}$')


class Origin(NamedTuple):
    """The record in which an answer was bought. A copy never names another copy."""

    experiment: str
    run_id: str
    record_id: str
    at_us: int
    cost_nanos: int | None = None
    """What the answer would have cost when it was reused."""

    @classmethod
    def of(cls, reused_from: str) -> Self:
        return cls(**json.loads(reused_from))

    def text(self) -> str:
        return canonical_json(self._asdict())

    @property
    def day(self) -> str:
        return datetime.fromtimestamp(self.at_us // 10**6, UTC).date().isoformat()


def summary(reused_from: Sequence[str]) -> str | None:
    """As JSON: how many answers these are, when they were bought and by which runs."""
    if not (origins := list(map(Origin.of, reused_from))):
        return None
    first, last = (pick(origins, key=attrgetter("at_us")).day for pick in (min, max))
    runs = sorted({f"{each.experiment}:{each.run_id}" for each in origins})
    return canonical_json({"answers": len(origins), "first": first, "last": last, "runs": runs})


def request_sha256(body: bytes) -> str:
    """The same whether or not the request asks for a stream, which no model sees."""
    if found := _ASKS_FOR_STREAM.search(body, max(0, len(body) - 256)):
        body = body[: found.start()] + b"}"
    return hashlib.sha256(body).hexdigest()


def request_hashes(store: Store, run: Run, calls: pa.Table) -> list[str | None]:
    """From the recorded requests themselves. None for one that is withheld."""
    asked = store.scenarios(store.plan(run.plan)).under(run.condition)

    def sent(scenario_id: str, request: bytes) -> bytes:
        if run.purpose is Purpose.OBSERVER or TEXT_MARK not in request:
            return with_images(request, asked.images)
        return as_sent(request, by_id()[scenario_id], asked.images)

    by_id = cache(lambda: {each.id: each for each in asked})
    rows = rows_of(calls, "scenario_id", "request")
    return [body and request_sha256(sent(name, body)) for name, body in rows]


def model_of(store: Store, run: Run, used: str | None = None) -> PlannedModel | None:
    """The model that a run called, with any `revision` that an amendment has given it since."""

    def named_in(plan: Plan) -> PlannedModel | None:
        is_judge = run.purpose is Purpose.OBSERVER
        model = (plan.scoring.method.judges if is_judge else plan.request.models).get(run.model)
        return model.uses.get(used) if model and used else model

    if run.purpose in (Purpose.BASELINE, Purpose.IMPORT):
        return None
    own = named_in(plan := store.plan(run.plan))
    if own and not own.revision and run.purpose in (Purpose.PLANNED, Purpose.OBSERVER):
        amended = named_in(store.history().scoring_plan_of(plan))
        return amended if amended and amended.describes(own) else own
    return own


def predecessors(store: Store, plan: Plan) -> Iterator[Store]:
    """The experiments that it was forked from, nearest first. The last may have no record here."""
    link, seen = plan.forked_from, {store.experiment}
    while link and link.experiment not in seen:
        seen.add(link.experiment)
        earlier = Store(store.project, link.experiment)
        history = earlier.history()
        hashes = {each.hash for each in (*history.versions, *(s.after for s in history.merged))}
        if history.head and link.plan not in hashes:
            return  # Another experiment has taken its name.
        yield earlier
        link = history.head.forked_from if history.head else None


def withheld_answers(store: Store) -> set[str]:
    """The ids of the withheld records, and of those that they were copies of."""
    gone = set()
    for name, ids in store.history().withheld_records.items():
        gone |= ids
        rows = rows_of(RECORDS.read(store.path_of(name), "record_id", "reused_from"))
        gone |= {Origin.of(origin).record_id for own, origin in rows if origin and own in ids}
    return gone


def sharing_answers(store: Store, trials: Set[TrialKey]) -> dict[str, set[TrialKey]]:
    """By experiment: these trials, and all that hold a source or a copy of one of their replies.

    An experiment with no trial bought one of them, in a run that this checkout lacks.
    """
    firsts: dict[tuple[str, TrialKey], set[str]] = defaultdict(set)
    origins, runs = dict[str, Origin](), set[str]()
    for name in store.project.recorded_experiments():
        other = Store(store.project, name)
        with suppress(DamagedError):  # It must not keep a leak in this one. `verify` names both.
            for run in (each for each in other.runs() if each.purpose is not Purpose.OBSERVER):
                runs.add(run.id)
                for path in other.segment_paths(run):
                    rows = RECORDS.read(path, "record_id", "reused_from", "scenario_id", "repeat")
                    for own, origin, *trial in rows_of(rows):
                        first = own
                        if origin:
                            first = (source := Origin.of(origin)).record_id
                            origins[first] = source
                        firsts[name, TrialKey(run.id, *trial)].add(first)
    found: dict[str, set[TrialKey]] = defaultdict(set)
    new = {(store.experiment, each) for each in trials}
    while new:
        shared = {first for each in new for first in firsts.pop(each, ())}
        for name, key in new:
            found[name].add(key)
        for source in (origins[first] for first in shared & origins.keys()):
            if source.run_id not in runs:
                found.setdefault(source.experiment, set())
        new = {each for each, own in firsts.items() if not shared.isdisjoint(own)}
    return found
