"""What can be checked of a program that `verify` never runs: an application, service or agent."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from benchlock.core.errors import BenchlockError
from benchlock.core.redaction import REDACTED
from benchlock.core.transcript import METADATA, Transcript
from benchlock.models import EMBEDDINGS, OTHER_APIS, Completion
from benchlock.models.decoding import mapping, parse
from benchlock.models.encoding import Json
from benchlock.models.gateway.routing import OwnRules, embedding_body
from benchlock.models.gateway.rules import FORMATS, RefusedError
from benchlock.models.streams import unstreamed
from benchlock.solvers.encoding import Encoder, codec_of, used_encoder
from benchlock.store.parquet import rows_of
from benchlock.store.records import of_model
from benchlock.store.runs import Run
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store
from benchlock.store.texts import as_sent
from benchlock.store.traces import decode_trace, encode_trace

_CALL = "scenario_id", "repeat", "request", "try_id", "request_sha256", "turn"
_REPLY = "decoded_with", "http_status", "response"


def application_faults(snapshot: Snapshot) -> Iterator[str]:
    store = snapshot.store
    for run in (each.run for each in snapshot.reported_runs if each.run and each.was_prompted):
        if (name := next(_with_forbidden_calls(store, run), None)) is not None:
            yield (
                f"the run {run.id} holds a call to a model that it uses, for scenario {name}, "
                "which the gateway would not have sent: the record was altered"
            )
        if (name := next(_with_other_metadata(store, run), None)) is not None:
            yield (
                f"the run {run.id} holds metadata for scenario {name} that its raw reply does not "
                "give: the record was altered"
            )


def _with_forbidden_calls(store: Store, run: Run) -> Iterator[str]:
    plan = store.plan(run.plan)
    # A suite's own solver passes no gateway, so `replay` checks all calls to the models it uses.
    direct = plan.request.solver.uses if plan.request.solver else ()
    if not (names := sorted(plan.request.models[run.model].uses.keys() - {*direct})):
        return
    asked = store.scenarios(plan).under(run.condition)
    scenarios = {each.id: each for each in asked}
    encoder = cache(lambda used, repeat: used_encoder(plan, run.model, used).for_repeat(repeat))
    most = plan.request.models[run.model].max_calls
    # By try. The attempts at one call share its request and its turn.
    made = defaultdict[str, set[tuple[object, ...]]](set)
    for segment in store.segments(run):
        for used in names:
            for name, repeat, request, try_id, *call in rows_of(of_model(segment, used), *_CALL):
                made[try_id].add((used, *call))
                if most and len(made[try_id]) > most:
                    yield name
                if request and name in scenarios:
                    sent = as_sent(request, scenarios[name], asked.images)
                    if not gateway_allows(encoder(used, repeat), sent):
                        yield name


def gateway_allows(encoder: Encoder, sent: bytes) -> bool:
    """A record does not say which of its model's APIs was called, so any of them will do."""
    model, body = encoder.model, unstreamed(mapping(parse(sent)))
    for api in (model.provider, *OTHER_APIS.get(model.provider, ())):
        with suppress(BenchlockError, RefusedError):
            if api in EMBEDDINGS:
                path = "/embeddings" if api == "openai-embeddings" else ":batchEmbedContents"
                if embedding_body(path, body, model.name) == body:
                    return True
            elif api in FORMATS:
                own = replace(encoder, model=model.model_copy(update={"provider": api}))
                if OwnRules(api, mapping(parse(own.sent.encode())), own.left_out).allows(body):
                    return True
    return False


def _with_other_metadata(store: Store, run: Run) -> Iterator[str]:
    """The scenarios whose trace holds other metadata than their last raw reply gives."""
    model = store.plan(run.plan).request.models[run.model]
    if not (model.function or model.metadata):
        return
    codec, replies, traces = codec_of(model), dict[str, tuple[int, Json]](), []
    for segment in store.segments(run):
        rows = rows_of(
            of_model(segment, None), "try_id", "scenario_id", "turn", "evidence", *_REPLY
        )
        for try_id, name, turn, trace, version, status, response in rows:
            if trace:
                traces.append((try_id, name, decode_trace(trace).observed(METADATA)))
            elif version and response and turn >= replies.get(try_id, (0,))[0]:
                reply = codec.decode(status, response, version)
                replies[try_id] = (
                    turn,
                    dict(reply.metadata if isinstance(reply, Completion) else {}),
                )
    for try_id, name, recorded in traces:
        # Older releases kept none of a function's, and a trace hides more secrets than a reply.
        if (model.function and recorded is None) or REDACTED in str(recorded):
            continue
        given = Transcript([METADATA.of(replies.get(try_id, (0, {}))[1])])
        if decode_trace(encode_trace(given)).observed(METADATA) != (recorded or {}):
            yield name
