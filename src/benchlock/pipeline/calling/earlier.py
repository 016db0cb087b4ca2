"""Finding the earlier answers that a model's calls may reuse.

Each run that could serve is indexed once, in a file that can be deleted at any time. The index only
says where to look: an answer is read from its segment, which is checked against its hash.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pyarrow.compute as pc

from benchlock.core.errors import BenchlockError
from benchlock.core.files import keep_out_of_git, writable
from benchlock.core.hashing import digest
from benchlock.models import PROVIDERS
from benchlock.pipeline.job import Job
from benchlock.pipeline.subjects import address_of
from benchlock.runner.calls import EarlierAnswer, EarlierAnswers, call_key
from benchlock.runner.endpoint import base_url_of
from benchlock.solvers import solver_for
from benchlock.solvers.base import ModelSolver
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.records import ANSWERED, RECORDS, now_us, of_model
from benchlock.store.reuse import (
    OLDEST_US,
    Origin,
    model_of,
    predecessors,
    request_hashes,
    request_sha256,
    withheld_answers,
)
from benchlock.store.runs import OWN, PLANNED, Purpose, Run
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store

_INDEX = "answers-1.sqlite"
_TABLES = """
    CREATE TABLE IF NOT EXISTS runs (run PRIMARY KEY, segments, last_us, last_model);
    CREATE TABLE IF NOT EXISTS answers (
        sample, run, at_us, segment, record_id, request_sha256, turn, served_model
    );
    CREATE INDEX IF NOT EXISTS by_sample ON answers (sample);
    CREATE INDEX IF NOT EXISTS by_run ON answers (run);
"""
_OPEN_SEGMENTS = 16


class Found(NamedTuple):
    run: str
    at_us: int
    segment: str
    record_id: str
    request_sha256: str
    turn: int
    served_model: str | None


class _Source(NamedTuple):
    store: Store
    run: Run
    segments: Collection[str]
    used: str | None


def samples(solver: ModelSolver, scenarios: Scenarios) -> dict[str, str]:
    """By id: what a scenario first asks, and how many before it ask the same.

    Its id is no part of that, so a case keeps its answers when it is renamed or moved.
    """
    seen, named = Counter[str](), {}
    for scenario in scenarios:
        opening = request_sha256(solver.first_request(scenario))[:32]
        named[scenario.id] = f"{opening}.{seen[opening]}"
        seen[opening] += 1
    return named


def twins(scenarios: Scenarios) -> dict[str, int]:
    """By id, how many earlier scenarios have the same prompt. Each gets its own verdict."""
    seen, places = Counter[str](), {}
    for scenario in scenarios:
        prompt = digest(scenario.prompt)
        places[scenario.id] = seen[prompt]
        seen[prompt] += 1
    return places


class Earlier:
    """The runs whose answers one model may reuse, in a run of this purpose."""

    def __init__(
        self,
        job: Job,
        plan: Plan,
        name: str,
        purpose: Purpose,
        is_readdressed: bool = False,
        used: str | None = None,
    ) -> None:
        """With `used`, it finds the answers of that model, which the one called `name` uses."""
        self._job, self._plan, self._purpose, self._used = job, plan, purpose, used
        self._name, self._config = name, job.used(used) if used else job.judge(name)
        models = plan.scoring.method.judges if purpose is Purpose.OBSERVER else plan.request.models
        self._planned = models[name].uses[used] if used else models[name]
        # A bare suite has no file to tell an override from.
        self._is_readdressed = is_readdressed or job.bare or bool(self._planned.address)
        self._responses = lru_cache(_OPEN_SEGMENTS)(self._read)
        self.sources: dict[str, _Source] = {}
        self.lacks_revision = False
        """It has answered before, and nothing proves that it is still the same model."""
        if job.scope.reuses and not self._config.function:
            for store in self._stores():
                with suppress(BenchlockError):  # Damage stops only the experiment that has it.
                    self._add(store)

    def find(self, wanted: Iterable[str], served_as: Collection[str]) -> dict[str, list[Found]]:
        """By sample, earliest first. `served_as` are the names in the run's replies so far."""
        path = writable(self._job.project.state) / _INDEX
        keep_out_of_git(path.parent)
        wanted = list(wanted)
        try:
            return self._look_up(str(path), wanted, served_as)
        except sqlite3.DatabaseError:
            path.unlink(missing_ok=True)
            return self._look_up("", wanted, served_as)

    def own_first(self, found: Iterable[Found], condition: str) -> list[Found]:
        """Two models or conditions that ask the same are two samples, and each keeps its own."""

        def is_another(each: Found) -> bool:
            run = self.sources[each.run].run
            return (run.model, run.condition) != (self._name, condition)

        return sorted(found, key=is_another)

    def answers(self, found: Iterable[Found]) -> EarlierAnswers:
        answers: dict[tuple[str, int], EarlierAnswer] = {}
        for each in found:
            store, run, *_ = self.sources[each.run]
            call = call_key(each.request_sha256, each.turn, self._used)
            if call not in answers and (
                reply := self._responses(each.run, each.segment).get(each.record_id)
            ):
                origin = Origin(store.experiment, run.id, each.record_id, each.at_us)
                answers[call] = EarlierAnswer(origin.text(), *reply)
        return answers

    @cached_property
    def _family(self) -> list[Store]:
        stores = [self._job.store]
        with suppress(BenchlockError):
            stores.extend(predecessors(self._job.store, self._plan))
        return stores

    def _stores(self) -> list[Store]:
        job, family = self._job, self._family
        if self._purpose is Purpose.PLANNED:
            return family[1:]
        # A bare suite has no plan to amend, so nothing that it took could be withheld from it.
        can_prove = self._is_pinned or self._is_at_vendor
        if self._purpose is Purpose.OBSERVER or job.bare or not can_prove:
            return family
        others = set(job.project.recorded_experiments()) - {each.experiment for each in family}
        return family + [Store(job.project, name) for name in sorted(others)]

    def _add(self, store: Store) -> None:
        config, proven = self._config, []
        for run in store.runs():
            is_judge = run.purpose is Purpose.OBSERVER
            if is_judge != (self._purpose is Purpose.OBSERVER):
                continue
            if self._purpose is Purpose.PLANNED and run.purpose is not Purpose.PLANNED:
                continue
            model = model_of(store, run, self._used)
            if not model or (model.provider, model.name) != (config.provider, config.name):
                continue
            is_same = (model.weights, model.dtype) == (self._planned.weights, self._planned.dtype)
            # An experiment keeps its findings anyway, so its own judge needs no proof to be spared
            # a case that has only moved to another row.
            is_own_judge = is_judge and store is self._job.store
            is_proven = self._is_proven(run, model) or (is_own_judge and self._is_there(run))
            if is_same and model.revision == config.revision and is_proven:
                proven.append(run)
            elif not (self._is_pinned or is_own_judge):
                self.lacks_revision |= store in self._family
        segments = {run.id: store.segment_names(run) for run in proven}
        if proven and self._purpose is Purpose.PLANNED:
            standing = (each for each in Snapshot(store).reported_runs if each.kind == PLANNED)
            segments = {each.id: list(each.segments) for each in standing}
        for run in proven:
            if names := segments.get(run.id):
                key = f"{store.experiment}:{run.id}" + f" ({self._used})" * bool(self._used)
                self.sources[key] = _Source(store, run, names, self._used)

    @property
    def _is_pinned(self) -> bool:
        return bool(self._config.revision or self._planned.weights)

    def _is_proven(self, run: Run, model: PlannedModel) -> bool:
        if self._config.is_local:
            return bool(self._planned.weights)
        is_there = self._is_there(run)
        if self._config.is_service:  # Two services may well have the same `revision`.
            return is_there and self._is_pinned
        if not self._config.revision:
            return is_there and self._is_at_vendor
        # To give an address as an override is to ask what that address answers.
        was_readdressed = model.address or (self._used or OWN) in run.seen.readdressed
        is_asked_for = self._is_readdressed or was_readdressed
        # A model may move, but two files at two addresses may well both say `revision: v1`.
        return is_there or (run.model == self._name and not is_asked_for)

    def _is_there(self, run: Run) -> bool:
        return bool(self._address and run.seen.address_of(self._used) == self._address)

    @cached_property
    def _address(self) -> str | None:
        return address_of(self._config)

    @cached_property
    def _is_at_vendor(self) -> bool:
        own = {urlsplit(each.default_base_url)[:2] for each in PROVIDERS.values()}
        return urlsplit(base_url_of(self._config) or "")[:2] in own

    def _look_up(
        self, index: str, wanted: Iterable[str], served_as: Collection[str]
    ) -> dict[str, list[Found]]:
        stores = {self._job.store, *(each.store for each in self.sources.values())}
        gone = {each for store in stores for each in withheld_answers(store)}
        since = 0 if self._is_pinned else now_us() - OLDEST_US
        query = "SELECT * FROM answers WHERE sample = ? ORDER BY at_us, record_id"
        found = defaultdict(list)
        with closing(sqlite3.connect(index, timeout=60)) as database:
            database.executescript(_TABLES)
            last = []
            for name, source in self.sources.items():
                with suppress(BenchlockError), database:
                    last += _index(database, name, source)
            # One run has one subject, and new replies will have the name that the last one had.
            names = served_as or [name for _, name in sorted(last)[-1:]]
            for sample in wanted:
                for each in (Found(*row) for _, *row in database.execute(query, (sample,))):
                    if each.record_id in gone or not self._may_take(each, names):
                        continue
                    if each.at_us >= since:
                        found[sample].append(each)
                    else:
                        self.lacks_revision = True
        return dict(found)

    def _may_take(self, found: Found, names: Collection[str]) -> bool:
        source = self.sources.get(found.run)
        is_subject = self._config.varies or not found.served_model or found.served_model in names
        return source is not None and found.segment in source.segments and is_subject

    def _read(self, name: str, segment: str) -> Mapping[str, tuple[int, bytes, int]]:
        store, run, *_ = self.sources[name]
        try:
            table = store.segment(run, store.folder / run.folder / segment)
        except BenchlockError:
            return {}
        rows = rows_of(table, "record_id", "http_status", "response", "latency_ms")
        return {each: (status, body, ms) for each, status, body, ms in rows if body is not None}


def _index(database: sqlite3.Connection, name: str, source: _Source) -> list[tuple[int, str]]:
    """Gives the time of the run's last reply that named a model, and that name, if there is one."""
    state = name, digest(source.store.segment_names(source.run))
    if not database.execute("SELECT 1 FROM runs WHERE (run, segments) = (?, ?)", state).fetchall():
        rows = [(sample, name, *rest) for sample, *rest in _bought(source)]
        database.execute("DELETE FROM answers WHERE run = ?", (name,))
        database.executemany("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        paths = source.store.segment_paths(source.run)
        columns = "at_us", "served_model", "reused_from"
        tables = (RECORDS.read(path, *columns, "used_model") for path in paths)
        named = (
            (at, model)
            for each in tables
            for at, model, copied in rows_of(of_model(each, source.used), *columns)
            if model and not copied
        )
        last = max(named, default=(None, None))
        database.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", (*state, *last))
    query = "SELECT last_us, last_model FROM runs WHERE run = ? AND last_model IS NOT NULL"
    return database.execute(query, (name,)).fetchall()


def _bought(source: _Source) -> Iterator[tuple[Any, ...]]:
    """The replies that a run paid for, in the tries that ended with an answer."""
    store, run, _, used = source
    plan, answered, calls = store.plan(run.plan), set(), []
    for path in store.segment_paths(run):
        segment = store.segment(run, path)
        answered |= {each for each, end in rows_of(segment, "try_id", "status") if end == ANSWERED}
        is_own = pc.field("reused_from").is_null() & pc.field("fault").is_null()
        own = of_model(segment, used).filter(is_own & pc.field("response").is_valid())
        hashes = own["request_sha256"].to_pylist()
        if None in hashes:  # An earlier release recorded them.
            hashes = request_hashes(store, run, own)
        rows = rows_of(
            own, "try_id", "scenario_id", "repeat", "at_us", "record_id", "turn", "served_model"
        )
        calls += [(path.name, hashed, *row) for hashed, row in zip(hashes, rows, strict=True)]
    named, places = dict[str, str](), dict[str, int]()
    if calls and run.purpose is Purpose.OBSERVER:
        places = twins(store.scenarios(plan))
    elif calls:
        asked = store.scenarios(plan).under(run.condition)
        named = samples(solver_for(plan, run.model, run.condition), asked)
    # An application's last try may hold only copies of what an interrupted one bought.
    is_resumable = used and plan.request.models[run.model].function
    for name, hashed, try_id, scenario_id, repeat, at_us, record_id, turn, served in calls:
        if try_id in answered or is_resumable:
            sample = (
                f"{named[scenario_id]}.{repeat}" if named else f"{hashed}.{places[scenario_id]}"
            )
            yield sample, at_us, name, record_id, hashed, turn or 1, served
