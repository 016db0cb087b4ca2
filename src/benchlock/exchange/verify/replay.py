"""Checking that each recorded request, reply and finding is what the plan and the raw bytes give.

Solvers and judges are run again on the recorded replies, and must send the recorded requests.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from benchlock.core.hashing import digest
from benchlock.core.launch import AgentRun, Launch
from benchlock.core.message import Message
from benchlock.core.protocols import RUN_COMMAND, CallError, CommandResult
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import CALLS_BETWEEN, USED_CALLS, ToolUse
from benchlock.exchange.verify.applications import gateway_allows
from benchlock.models import CODECS, OTHER_APIS, Completion, Failure
from benchlock.models.decoding import mapping, parse
from benchlock.models.gateway.rules import RefusedError
from benchlock.models.streams import unstreamed
from benchlock.sandbox import WreckedSandboxError
from benchlock.sandbox.commands import command_result
from benchlock.scorers.observers.registry import probe_class
from benchlock.solvers import solver_for
from benchlock.solvers.base import ModelSolver
from benchlock.solvers.encoding import Encoder, OfflineContext, codec_of, judge_encoder
from benchlock.solvers.own import OwnSolver
from benchlock.store.observations import Address
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.records import SAID, of_model
from benchlock.store.runs import Purpose, Run
from benchlock.store.scenario_cells import Images
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store
from benchlock.store.texts import as_sent, with_texts
from benchlock.store.traces import decode_trace, said_in

CALLS = "try_id", "request", "turn", "attempt", "http_status", "response"
"""The columns that say whose call a record is, and then those that `Replay.add` takes."""
_DIVERGED = "replay", "the record has no such step"
_REQUESTS = "scenario_id", "repeat", "turn", "request"
_READ = "scenario_id", "used_model", "decoded_with", "http_status", "response", "finish_reason"


def request_hash(body: bytes) -> str:
    """Of the parsed JSON, since another version of its library may spell a number otherwise."""
    try:
        return digest(unstreamed(dict(json.loads(body))))
    except (ValueError, TypeError):
        return digest(body.hex())


class Replay(OfflineContext):
    """A context that answers from one recorded try. A step that is not in it raises CallError."""

    def __init__(self, encoder: Encoder, uses: Sequence[ToolUse] = ()) -> None:
        self.encoder, self._turn = encoder, 0
        self._commands = (use for use in uses if use.tool == RUN_COMMAND)
        # By turn. Each request repeats the last, so only its hash is held.
        self._requests: dict[int, set[str]] = {}
        self._last_attempts: dict[int, tuple[int, int, bytes]] = {}

    def add(
        self, request: bytes, turn: int, attempt: int, status: int, reply: bytes | None
    ) -> None:
        self._requests.setdefault(turn, set()).add(request_hash(request))
        if reply is not None:
            this = attempt, status, reply
            self._last_attempts[turn] = max(self._last_attempts.get(turn, this), this)

    @property
    def is_used_up(self) -> bool:
        return self._turn == len(self._requests)

    def _reply_to(self, body: bytes) -> Message:
        self._turn += 1
        sent, last = self._requests.get(self._turn), self._last_attempts.get(self._turn)
        if sent != {request_hash(body)} or last is None:
            raise CallError(*_DIVERGED)
        outcome = self.encoder.provider.decode(*last[1:], self.encoder.decoding)
        if isinstance(outcome, Failure):
            raise CallError(outcome.fault.value, outcome.message)
        return outcome.message

    def run(
        self, command: str, files: Mapping[str, str] | None = None, timeout_s: float | None = None
    ) -> CommandResult:
        if (use := next(self._commands, None)) is None:
            raise CallError(*_DIVERGED)
        if (result := command_result(use)) is None:
            raise WreckedSandboxError(use.error)
        return result

    def launch(self, launch: Launch) -> AgentRun:
        raise CallError(*_DIVERGED)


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
    solver = solver_for(plan, run.model, run.condition)
    asked = store.scenarios(plan).under(run.condition)
    scenarios = {scenario.id: scenario for scenario in asked}
    if isinstance(solver, OwnSolver):
        yield from _stray_settings(store.segments(run), scenarios, asked.images, solver)
        yield from _stray_transcripts(store.segments(run), scenarios, solver)
        return
    tested = (of_model(segment, None) for segment in store.segments(run))
    if solver.max_request_bytes:
        yield from _stray_relays(tested, scenarios, solver)
        return
    yield from _stray_openings(tested, scenarios, asked.images, solver)
    yield from _stray_conversations(store, run, scenarios, asked.images, solver)


def _is_as_frozen(
    solver: OwnSolver, scenario: Scenario, repeat: int, used: str | None, request: bytes
) -> bool:
    own = solver.used_encoder(used) if used else None
    encoder = own.for_repeat(repeat) if own else solver.encoder_for(scenario, repeat)
    frozen = unstreamed(json.loads(encoder.sent))
    with suppress(KeyError):
        body = mapping(parse(with_texts(request, scenario)))
        found = unstreamed(encoder.provider.settings(body))
        if encoder.model.provider == "openai-completions" and "stop" not in frozen:
            found.pop("stop", None)  # Its codec adds one for some conversations.
        return found == frozen
    return False


def _stray_settings(
    segments: Iterable[pa.Table],
    scenarios: Mapping[str, Scenario],
    images: Images,
    solver: OwnSolver,
) -> Iterator[str]:
    """A suite's own solver is never run again. It chooses a request's messages and tools alone."""

    def is_allowed(scenario: Scenario, repeat: int, used: str | None, request: bytes) -> bool:
        if _is_as_frozen(solver, scenario, repeat, used, request):
            return True
        if not (used and solver.model.max_calls):
            return False
        # An application under test may use the same model, by the gateway's rules.
        encoder = solver.used_encoder(used).for_repeat(repeat)
        return gateway_allows(encoder, as_sent(request, scenario, images))

    for segment in segments:
        for name, repeat, _, request, used in rows_of(segment, *_REQUESTS, "used_model"):
            is_direct = request and used in (None, *solver.code.uses)
            if (
                name not in scenarios
                or used not in (None, *solver.model.uses)
                or (is_direct and not is_allowed(scenarios[name], repeat, used, request))
            ):
                yield name


def _stray_transcripts(
    segments: Iterable[pa.Table], scenarios: Mapping[str, Scenario], solver: OwnSolver
) -> Iterator[str]:
    """Its transcript must hold what each model said."""
    said, traces = defaultdict[tuple[str, str | None], list[tuple[int, str]]](list), []
    replies, most_inside = Counter[tuple[str, str | None]](), solver.model.max_calls or 0
    columns = *_REQUESTS, "try_id", "used_model", "finish_reason", "text", "evidence"
    for segment in segments:
        for name, repeat, number, request, *rest in rows_of(segment, *columns):
            try_id, used, finish, text, trace = rest
            if trace:
                traces.append((try_id, name, trace))
            elif finish:
                replies[try_id, used] += 1
                # A record does not say who called, but only an application may change a setting.
                may_be_inside = most_inside and request and used in solver.code.uses
                if not may_be_inside or _is_as_frozen(
                    solver, scenarios[name], repeat, used, request
                ):
                    said[try_id, used].append((number or 1, text or ""))
    for try_id, name, trace in traces:
        transcript, own = decode_trace(trace), [text for _, text in said[try_id, None]]
        told = Counter(turn.reply.text or "" for turn in transcript.turns)
        between = [call for _, call in transcript.observed(CALLS_BETWEEN) or ()]
        inside = Counter(call.model for call in transcript.observed(USED_CALLS) or ())
        is_over = len(own) + len(between) > solver.code.max_calls or inside.total() > most_inside
        if is_over or Counter(own) - told:
            yield name
        for used in solver.code.uses:
            # A step's text goes on with the reply's tool calls, and their results.
            steps = dict(enumerate((each.said for each in between if each.model == used), 1))
            held = {n for n, text in said[try_id, used] if steps.get(n, "").startswith(text)}
            if len(steps) + inside[used] != replies[try_id, used] or steps.keys() - held:
                yield name


def _stray_relays(
    segments: Iterable[pa.Table], scenarios: Mapping[str, Scenario], solver: ModelSolver
) -> Iterator[str]:
    """An outside agent cannot be replayed, but each request must be as the gateway leaves one."""

    def is_allowed(scenario: Scenario, repeat: int, turn: int, request: bytes) -> bool:
        body = unstreamed(mapping(parse(with_texts(request, scenario))))
        rules = solver.encoder.for_repeat(repeat).rules
        with suppress(RefusedError):
            return turn <= solver.max_calls(scenario) and rules.apply(body) == body
        return False

    for segment in segments:
        for name, repeat, turn, request in rows_of(segment, *_REQUESTS):
            if name not in scenarios or (
                request and not is_allowed(scenarios[name], repeat, turn, request)
            ):
                yield name


def _stray_openings(
    segments: Iterable[pa.Table],
    scenarios: Mapping[str, Scenario],
    images: Images,
    solver: ModelSolver,
) -> Iterator[str]:
    """A trial's first request follows from the plan alone. A withheld one is gone."""
    for segment in segments:
        for scenario_id, repeat, turn, request, try_id in rows_of(segment, *_REQUESTS, "try_id"):
            if scenario_id not in scenarios:
                yield scenario_id
            elif request is not None and (turn or 1) == 1:
                sent = as_sent(request, scenarios[scenario_id], images)
                rebuilt = solver.first_request(scenarios[scenario_id], repeat, try_id)
                if sent != rebuilt and request_hash(sent) != request_hash(rebuilt):
                    yield scenario_id


def _stray_conversations(
    store: Store, run: Run, scenarios: Mapping[str, Scenario], images: Images, solver: ModelSolver
) -> Iterator[str]:
    """Later requests quote the commands' output, which only a finished trial's trace holds."""
    tries = {
        try_id: (
            scenarios[name],
            Replay(
                solver.encoder_for(scenarios[name], repeat, try_id), decode_trace(trace).tool_uses
            ),
        )
        for segment in store.segments(run)
        for try_id, name, repeat, trace in rows_of(
            segment, "try_id", "scenario_id", "repeat", "evidence"
        )
        if trace
    }
    for segment in store.segments(run) if tries else ():
        for try_id, request, *rest in rows_of(of_model(segment, None), *CALLS):
            if request is not None and try_id in tries:
                scenario, replay = tries[try_id]
                replay.add(as_sent(request, scenario, images), *rest)
    yield from (each.id for each, replay in tries.values() if not _replays(solver, each, replay))


def _replays(solver: ModelSolver, scenario: Scenario, replay: Replay) -> bool:
    """Whether today's solver sends exactly the recorded requests."""
    try:
        solver.solve(scenario, replay)
    except CallError:
        return False
    return replay.is_used_up


def observation_faults(snapshot: Snapshot) -> Iterator[str]:
    for run in snapshot.observer_runs:
        calls, findings = defaultdict[str, list[Any]](list), []
        for segment in snapshot.store.segments(run):
            rows = rows_of(segment, "scenario_id", "evidence", *CALLS)
            for scenario_id, evidence, try_id, request, *rest in rows:
                if evidence:
                    findings.append((scenario_id, try_id, evidence))
                elif request is not None:
                    calls[try_id].append((request, *rest))
        plan = snapshot.store.plan(run.plan)
        for scenario_id, try_id, evidence in findings:
            if not _follows(run, plan, try_id, evidence, calls[try_id]):
                yield (
                    f"the finding of {run.id} on scenario {scenario_id} does not follow from its "
                    "plan and its recorded calls: the record was altered"
                )
                break


def _follows(run: Run, plan: Plan, try_id: str, evidence: bytes, calls: list[Any]) -> bool:
    stated = json.loads(evidence)
    probe = probe_class(run.condition, stated["version"]).model_validate(stated["probe"])
    if probe.key(plan.scoring.method) != Address.of(try_id).key:
        return False
    if not probe.judge:
        return True
    replay = Replay(judge_encoder(plan, probe))
    for call in calls:
        replay.add(*call)
    try:
        return bool(probe.observe(replay) == stated["finding"]) and replay.is_used_up
    except CallError:
        return False


def reply_faults(store: Store) -> Iterator[str]:
    for run in store.runs():
        plan = store.plan(run.plan)
        models = plan.scoring.method.judges if run.purpose is Purpose.OBSERVER else None
        tested = (plan.request.models if models is None else models).get(run.model)
        rows = (row for segment in store.segments(run) for row in rows_of(segment, *_READ, *SAID))
        for scenario_id, used, version, status, response, finish, *said in rows:
            model = tested.uses.get(used) if tested and used else tested
            is_true = said == [None] * len(SAID)
            if model and version and response:
                others = OTHER_APIS.get(model.provider, ()) if used else ()
                codecs = [codec_of(model), *(CODECS[api] for api in others)]
                is_true = any(
                    isinstance(found, Completion)
                    and (found.message.finish, *said_in(found.message).values()) == (finish, *said)
                    for found in (each.decode(status, response, version) for each in codecs)
                )
            if not is_true:
                yield (
                    f"the run {run.id} holds an answer to {scenario_id} that its raw reply does "
                    "not give: the record was altered, or this release decodes the reply "
                    "otherwise under the same version"
                )
                break
