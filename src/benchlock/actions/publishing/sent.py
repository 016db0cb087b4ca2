"""Checking that the recorded requests are those which the plan gives."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from benchlock.actions.publishing.replay import Recording, replays, request_hash
from benchlock.authoring import Scenario
from benchlock.plan.roster import Roster
from benchlock.plan.runs import Run
from benchlock.plan.store import Store
from benchlock.providers import PROVIDERS, Provider
from benchlock.runner.prompting import Prompter
from benchlock.tables.parquet import rows_of


def request_faults(roster: Roster) -> Iterator[str]:
    for entrant in roster.entrants:
        if entrant.run and entrant.was_prompted:
            strays = _stray_scenarios(roster.store, entrant.run)
            if (scenario_id := next(strays, None)) is not None:
                yield (
                    f"the run {entrant.id} was sent a request that its plan does not give, "
                    f"for scenario {scenario_id}: the record was altered, or this release "
                    "builds the request otherwise under the same version"
                )


def _stray_scenarios(store: Store, run: Run) -> Iterator[str]:
    plan = store.plan(run.plan)
    prompter = Prompter(plan, run.model, run.condition)
    scenarios = {scenario.id: scenario for scenario in store.scenarios(plan)}
    yield from _stray_openings(store.segments(run), scenarios, prompter)
    if plan.has_agents:
        provider = PROVIDERS[plan.request.models[run.model].provider]
        yield from _stray_conversations(store.segments(run), scenarios, prompter, provider)


def _stray_openings(
    segments: Iterable[pa.Table], scenarios: Mapping[str, Scenario], prompter: Prompter
) -> Iterator[str]:
    """A trial's first request follows from the plan alone. A withheld one is gone."""
    for segment in segments:
        for scenario_id, turn, request in rows_of(segment, "scenario_id", "turn", "request"):
            if scenario_id not in scenarios:
                yield scenario_id
            elif request is not None and (turn or 1) == 1:
                rebuilt = prompter.body(scenarios[scenario_id])
                if request != rebuilt and request_hash(request) != request_hash(rebuilt):
                    yield scenario_id


def _stray_conversations(
    segments: Iterable[pa.Table],
    scenarios: Mapping[str, Scenario],
    prompter: Prompter,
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
        if not replays(recordings[try_id], trace, prompter, provider):
            yield recordings[try_id].scenario.id
