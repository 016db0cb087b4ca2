"""Checking that the recorded requests are those which the plan gives."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from benchlock.audit.replay import Recording, replays, request_hash
from benchlock.core.scenario import Scenario
from benchlock.providers import PROVIDERS, Provider
from benchlock.runner.encoding import Encoder
from benchlock.store.parquet import rows_of
from benchlock.store.runs import Run
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store


def request_faults(snapshot: Snapshot) -> Iterator[str]:
    for reported in snapshot.reported_runs:
        if reported.run and reported.was_prompted:
            strays = _stray_scenarios(snapshot.store, reported.run)
            if (scenario_id := next(strays, None)) is not None:
                yield (
                    f"the run {reported.id} was sent a request that its plan does not give, "
                    f"for scenario {scenario_id}: the record was altered, or this release "
                    "builds the request otherwise under the same version"
                )


def _stray_scenarios(store: Store, run: Run) -> Iterator[str]:
    plan = store.plan(run.plan)
    encoder = Encoder(plan, run.model, run.condition)
    scenarios = {scenario.id: scenario for scenario in store.scenarios(plan)}
    yield from _stray_openings(store.segments(run), scenarios, encoder)
    if plan.has_agents:
        provider = PROVIDERS[plan.request.models[run.model].provider]
        yield from _stray_conversations(store.segments(run), scenarios, encoder, provider)


def _stray_openings(
    segments: Iterable[pa.Table], scenarios: Mapping[str, Scenario], encoder: Encoder
) -> Iterator[str]:
    """A trial's first request follows from the plan alone. A withheld one is gone."""
    for segment in segments:
        for scenario_id, turn, request in rows_of(segment, "scenario_id", "turn", "request"):
            if scenario_id not in scenarios:
                yield scenario_id
            elif request is not None and (turn or 1) == 1:
                rebuilt = encoder.body(scenarios[scenario_id])
                if request != rebuilt and request_hash(request) != request_hash(rebuilt):
                    yield scenario_id


def _stray_conversations(
    segments: Iterable[pa.Table],
    scenarios: Mapping[str, Scenario],
    encoder: Encoder,
    provider: Provider,
) -> Iterator[str]:
    """Later requests quote the commands' output, which only a finished trial's trace holds."""
    recordings: dict[str, Recording] = {}
    traces: dict[str, bytes] = {}
    columns = "try_id", "scenario_id", "evidence", "turn", "attempt", "request"
    for segment in segments:
        for try_id, scenario_id, trace, turn, attempt, request, status, reply in rows_of(
            segment, *columns, "http_status", "response"
        ):
            recording = recordings.setdefault(try_id, Recording(scenarios[scenario_id]))
            if request is not None:
                recording.add(turn, attempt, request, status, reply)
            if trace is not None:
                traces[try_id] = trace
    for try_id, trace in traces.items():
        if not replays(recordings[try_id], trace, encoder, provider):
            yield recordings[try_id].scenario.id
