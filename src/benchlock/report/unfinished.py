"""The model calls of a lost or pending trial, read from the record, as it has no transcript."""

from collections.abc import Collection, Iterator
from operator import itemgetter
from typing import Any

import pyarrow.compute as pc

from benchlock.core.scenario import Scenario
from benchlock.core.transcript import UsedCall
from benchlock.models.decoding import mapping, parse
from benchlock.models.gateway.reading import last_asked
from benchlock.store.snapshot import ReportedRun
from benchlock.store.store import Store
from benchlock.store.texts import with_texts
from benchlock.store.traces import decode_calls

_CONVERSATIONS = "messages", "contents", "input", "prompt"

Attempt = tuple[UsedCall, str | None]
"""A call, and why it failed if it did."""


def recorded_calls(
    store: Store, reported: ReportedRun, trials: Collection[tuple[str, int]]
) -> dict[tuple[str, int], list[Attempt]]:
    """By scenario and repeat, each attempt of its last try. Only where other models are used."""
    run, model = reported.run, reported.plan.request.models.get(reported.model)
    if not (trials and run and model and model.uses):
        return {}
    is_call = pc.field("scenario_id").isin([name for name, _ in trials])
    is_call &= pc.field("attempt").is_valid()
    paths = (path for path in store.segment_paths(run) if path.name in reported.segments)
    calls: dict[tuple[str, int], list[dict[str, Any]]] = {key: [] for key in trials}
    for path in paths:
        for call in store.segment(run, path).filter(is_call).to_pylist():
            calls.get((call["scenario_id"], call["repeat"]), []).append(call)
    called = {key: sorted(own, key=itemgetter("at_us")) for key, own in calls.items() if own}
    asked = store.scenarios(reported.plan).under(reported.condition)
    return {
        key: list(_attempts(reported, called[key], scenario))
        for key, scenario in zip(called, asked.pick(name for name, _ in called), strict=True)
    }


def _attempts(
    reported: ReportedRun, calls: list[dict[str, Any]], scenario: Scenario
) -> Iterator[Attempt]:
    model = reported.plan.request.models[reported.model]
    for call in calls:
        # An application's own call is the trial itself.
        if call["try_id"] != calls[-1]["try_id"] or (model.function and not call["used_model"]):
            continue
        tools = (f"{each.name}({each.arguments})" for each in decode_calls(call["tool_calls"]))
        yield (
            UsedCall(
                model=call["used_model"] or reported.model,
                asked=_asked(with_texts(call["request"] or b"", scenario)),
                said="\n".join(filter(None, [call["text"], *tools])),
                finish=call["finish_reason"] or "",
                input_tokens=call["input_tokens"],
                output_tokens=call["output_tokens"],
                is_reused=bool(call["reused_from"]),
            ),
            call["fault"] and (call["message"] or call["fault"]),
        )


def _asked(request: bytes) -> str | None:
    """What the request last asked, or None for embeddings, which are told apart by their keys."""
    body = mapping(parse(request))
    # The Responses API has `input` too, and always a cap.
    if body.keys() & {"requests", "content", "input"} and "max_output_tokens" not in body:
        return None
    return last_asked(next((body[key] for key in _CONVERSATIONS if key in body), None))
