"""The model calls of a lost or pending trial, read from the record, as it has no transcript."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.transcript import UsedCall
from benchlock.models.decoding import mapping, parse
from benchlock.models.gateway.reading import last_asked
from benchlock.store.snapshot import ReportedRun
from benchlock.store.store import Store
from benchlock.store.texts import with_texts
from benchlock.store.traces import decode_calls

_CONVERSATIONS = "messages", "contents", "input", "prompt"


def recorded_calls(
    store: Store, reported: ReportedRun, scenario_id: str, repeat: int
) -> Iterator[tuple[UsedCall, str | None]]:
    """Each attempt of its last try, with why it failed. Only where other models are used."""
    model = reported.plan.request.models.get(reported.model)
    if not (reported.run and model and model.uses):
        return
    is_call = (pc.field("scenario_id") == scenario_id) & (pc.field("repeat") == repeat)
    is_call &= pc.field("attempt").is_valid()
    if not (parts := [segment.filter(is_call) for segment in store.segments(reported.run)]):
        return
    calls = pa.concat_tables(parts).sort_by("at_us").to_pylist()
    [scenario] = store.scenarios(reported.plan).under(reported.condition).pick([scenario_id])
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
