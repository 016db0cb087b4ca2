"""Checking each reused answer against the rules and, where that is here, against its source."""

import hashlib
import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import pyarrow.compute as pc

from benchlock.store.parquet import rows_of
from benchlock.store.records import ANSWERED, RECORDS
from benchlock.store.reuse import (
    OLDEST_US,
    Origin,
    model_of,
    predecessors,
    request_hashes,
    withheld_answers,
)
from benchlock.store.runs import Purpose, Run
from benchlock.store.store import Store

# An answer's age is judged when a command starts, and its trial may come up much later.
_LONGEST_COMMAND_US = 2 * 24 * 3600 * 10**6
_COLUMNS = "record_id", "try_id", "scenario_id", "repeat", "at_us", "reused_from", "charged_nanos"


class _Call(NamedTuple):
    record_id: str
    try_id: str
    scenario_id: str
    repeat: int
    at_us: int
    reused_from: str | None
    charged_nanos: int | None
    used: str | None
    exchange: tuple[object, ...] | None
    """All that a copy shares with its source. None once it is withheld."""


def reuse_faults(store: Store) -> Iterator[str]:
    """Each run's first fault. In a bundle, which lacks the sources, only the rules are checked."""
    stores = {name: Store(store.project, name) for name in store.project.recorded_experiments()}
    bought, withheld = cache(_answered_calls), cache(withheld_answers)

    @cache
    def holder(experiment: str, run_id: str) -> Store | None:
        """An experiment may have been renamed, and another have taken its name."""
        named = stores.get(experiment)
        every = (named, *stores.values()) if named else ()
        return next((each for each in every if _run_called(each, run_id)), named)

    for run in store.runs():
        paths = store.segment_paths(run)
        columns = (RECORDS.read(path, "reused_from")["reused_from"] for path in paths)
        if all(each.null_count == len(each) for each in columns):
            continue
        takers, rules = defaultdict(set), cache(partial(_against_rules, store, run))
        runs = cache(partial(_against_run, store, run))
        for copy in _calls(store, run, pc.field("reused_from").is_valid()):
            try:
                origin = Origin.of(copy.reused_from or "")
            except (ValueError, TypeError):
                yield f"the run {run.id} reuses an answer to {copy.scenario_id} with no source"
                break
            takers[origin].add((copy.scenario_id, copy.repeat))
            is_old = copy.at_us - origin.at_us > OLDEST_US + _LONGEST_COMMAND_US
            # An application's interrupted trial goes on from the calls that it had bought.
            is_resumed = copy.used and origin.run_id == run.id
            fault = None if is_resumed else rules(origin.experiment, is_old, copy.used)
            if copy.charged_nanos:
                fault = "it was charged for it"
            if len(takers[origin]) > 1 and run.purpose is not Purpose.OBSERVER:
                fault = "another of its trials has the same one"
            if not fault and (source := holder(origin.experiment, origin.run_id)):
                first = bought(source, origin.run_id).get(origin.record_id)
                fault = None if is_resumed else runs(source, origin.run_id, copy.used)
                fault = fault or _against_source(copy, origin, first)
                is_kept = copy.exchange and run.purpose is not Purpose.OBSERVER
                if is_kept and origin.record_id in withheld(source):
                    trial = shlex.quote(f"{run.id}:{copy.scenario_id}:{copy.repeat}")
                    fault = f"that is withheld. Remove it with `benchlock amend --withhold {trial}`"
            if fault:
                yield (
                    f"the run {run.id} reuses an answer of {origin.experiment}:{origin.run_id} "
                    f"for scenario {copy.scenario_id}, but {fault}"
                )
                break


def _against_rules(
    store: Store, run: Run, experiment: str, is_old: bool, used: str | None
) -> str | None:
    model = model_of(store, run, used)
    if run.purpose is Purpose.AGAIN or not model or model.function:
        return "such a run reuses nothing"
    if run.purpose is Purpose.PLANNED and not _may_descend(store, run.plan, experiment):
        return "it was not forked from that experiment"
    if is_old and not model.is_pinned:
        return "that was over two weeks old, and its model has no `revision`"
    return None


def _against_run(
    store: Store, run: Run, source: Store, run_id: str, used: str | None
) -> str | None:
    if not (seller := _run_called(source, run_id)):
        return "that run is missing: restore it from git, or merge the branch that has it"
    if run.purpose is Purpose.PLANNED and seller.purpose is not Purpose.PLANNED:
        return "that run was not planned"
    ours, theirs = model_of(store, run, used), model_of(source, seller, used)
    addresses = {each.seen.address_of(used) for each in (run, seller)}
    is_at_one_address = len(addresses) == 1 and all(addresses)
    if not (
        ours
        and theirs
        and ours.identity == theirs.identity
        and (ours.is_pinned or is_at_one_address)
        and (ours.provider != "http" or (ours.is_pinned and is_at_one_address))
    ):
        return "nothing proves that it is of the same model"
    return None


def _against_source(copy: _Call, origin: Origin, first: _Call | None) -> str | None:
    if first is None:
        return "no such answer was bought there"
    exchanges = {each.exchange for each in (copy, first)} - {None}
    if len(exchanges) > 1 or (first.at_us, first.repeat) != (origin.at_us, copy.repeat):
        return "the two records differ"
    return None


def _run_called(store: Store, run_id: str) -> Run | None:
    return next((each for each in store.runs() if each.id == run_id), None)


def _answered_calls(store: Store, run_id: str) -> dict[str, _Call]:
    """By id, the calls that a run paid for, if they led to an answer or went to a used model."""
    if not (run := _run_called(store, run_id)):
        return {}
    ends = (rows_of(RECORDS.read(path, "try_id", "status")) for path in store.segment_paths(run))
    answered = {try_id for rows in ends for try_id, status in rows if status == ANSWERED}
    calls = _calls(store, run, pc.field("reused_from").is_null() & pc.field("fault").is_null())
    return {each.record_id: each for each in calls if each.used or each.try_id in answered}


def _calls(store: Store, run: Run, which: pc.Expression) -> Iterator[_Call]:
    for segment in store.segments(run):
        calls = segment.filter(which & pc.field("attempt").is_valid())
        replies = rows_of(calls, "response", "http_status", "turn", "used_model")
        hashes = request_hashes(store, run, calls)
        for row, sent, (body, *rest) in zip(
            rows_of(calls, *_COLUMNS, "used_model"), hashes, replies, strict=True
        ):
            exchange = None if body is None else (sent, hashlib.sha256(body).digest(), *rest)
            yield _Call._make((*row, exchange))


def _may_descend(store: Store, plan: str, experiment: str) -> bool:
    """Whether the plan was forked from `experiment`. True too if a predecessor is missing here."""
    line = list(predecessors(store, store.plan(plan)))
    last = line[-1].history().head if line else store.plan(plan)
    is_cut = last is None or last.forked_from is not None
    return experiment != store.experiment and (is_cut or experiment in {e.experiment for e in line})
