"""Finding, in the record, the calls that cost more than their worst case.

The record travels with the project, so a later command, a new grant and a clone all know of them.
Each is weighed at today's price, so correcting a model's `price` clears what that explains.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Message, Usage
from benchlock.core.project import Project
from benchlock.core.versions import DECODING, NEWEST
from benchlock.models import CODECS, Completion
from benchlock.models.images import input_bound
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overrun
from benchlock.store.parquet import rows_of
from benchlock.store.records import RECORDS
from benchlock.store.reuse import model_of
from benchlock.store.runs import Run
from benchlock.store.store import Store
from benchlock.store.texts import bytes_left_out

# So that a long history does not slow every command.
_RECENT_RUNS = 50
_ACCOUNTS = ("finish_reason", "requested", "input_tokens", "output_tokens", "charged_nanos")


def with_overruns(project: Project, endpoint: Endpoint) -> Endpoint:
    """It learns from the model's latest runs in every experiment."""
    if not any(each.has_worst_case for each in endpoint.with_used):
        return endpoint
    runs = []
    for name in project.recorded_experiments():
        with suppress(BenchlockError):  # Damage stops only the experiment that has it.
            store = Store(project, name)
            runs += [(store, run) for run in store.runs() if run.model == endpoint.model]
    for store, run in sorted(runs, key=lambda each: each[1].invocation)[-_RECENT_RUNS:]:
        with suppress(BenchlockError):
            endpoint = with_overruns_of(store, run, endpoint)
    return endpoint


def with_overruns_of(store: Store, run: Run, endpoint: Endpoint) -> Endpoint:
    config, overrun = endpoint.config, endpoint.overrun
    model = model_of(store, run, endpoint.used_as)
    same = ("provider", "name", "cap_field")
    if model and all(getattr(model, key) == getattr(config, key) for key in same):
        for path in store.segment_paths(run) if endpoint.has_worst_case else ():
            for found in _overruns(path, endpoint):
                overrun = found.merged(overrun)
    uses = {name: with_overruns_of(store, run, each) for name, each in endpoint.uses.items()}
    return replace(endpoint, overrun=overrun, uses=uses)


def _overruns(path: Path, endpoint: Endpoint) -> Iterator[Overrun]:
    """Bodies are read only where a call's accounts leave a doubt."""
    for group, accounts in enumerate(RECORDS.chunks(path, *_ACCOUNTS, "used_model")):
        replies = pc.equal(accounts["used_model"].fill_null(""), endpoint.used_as or "")
        replies = pc.and_(replies, accounts["finish_reason"].is_valid())
        replies = pc.and_(replies, accounts["requested"].is_valid())
        rows = list(rows_of(accounts.filter(replies), *_ACCOUNTS[1:]))
        caps = {text: json.loads(text)["max_tokens"] for text in {row[0] for row in rows}}
        least = {text: endpoint.worst_nanos(0, cap, False) or 0 for text, cap in caps.items()}
        doubts = {
            place: (caps[requested], Usage(*tokens))
            for place, (requested, *tokens, charged) in enumerate(rows)
            if None in tokens
            or 0 in tokens
            or max(charged or 0, endpoint.cost_nanos(Usage(*tokens)) or 0) > least[requested]
        }
        if not doubts:
            continue
        [bodies] = RECORDS.chunks(path, "request", "response", "cost_nanos", groups=[group])
        calls = rows_of(bodies.filter(replies).take(list(doubts)), *bodies.column_names)
        for (cap, usage), call in zip(doubts.values(), calls, strict=True):
            if found := _overrun(endpoint, cap, usage, *call):
                yield found


def _overrun(
    endpoint: Endpoint,
    max_tokens: int,
    usage: Usage,
    request: bytes | None,
    response: bytes | None,
    cost_nanos: int | None,
) -> Overrun | None:
    size = input_bound(request) + bytes_left_out(request) if request else usage.input_tokens or 0
    # A request for tools or a schema gets a preamble, which is not the server's fault.
    has_preamble = not request or b'"tools"' in request or b"chema" in request
    worst = endpoint.worst_nanos(size, max_tokens, has_preamble) or 0
    cost = max(cost_nanos or 0, endpoint.cost_nanos(usage) or 0)
    if 0 < cost <= worst and usage.output_tokens:
        return None
    if response is None:  # It was withheld, and only its accounts are left.
        stated = replace(usage, cost_usd=cost / 1e9 if endpoint.application else None)
        return endpoint.overrun_in(Message("assistant", (), usage=stated), worst, max_tokens)
    codec = endpoint.service or CODECS[endpoint.config.provider]
    reply = codec.decode(200, response, NEWEST[DECODING])
    if not isinstance(reply, Completion):
        return None
    return endpoint.overrun_in(reply.message, worst, max_tokens)
