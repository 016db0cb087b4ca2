"""Scripted streams in each provider's spelling."""

import json

USAGE = {"input_tokens": 100, "output_tokens": 10}


def sse(*events):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def chat_events(*pieces):
    return [
        *({"choices": [{"delta": {"content": piece}}]} for piece in pieces),
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}},
        "[DONE]",
    ]


def responses_events(*pieces):
    message = {"type": "message", "content": [{"type": "output_text", "text": "".join(pieces)}]}
    response = {"status": "completed", "output": [message], "usage": USAGE}
    return [
        *({"type": "response.output_text.delta", "delta": piece} for piece in pieces),
        {"type": "response.completed", "response": response},
    ]


def anthropic_events(*pieces):
    deltas = ({"type": "text_delta", "text": piece} for piece in pieces)
    return [
        {"type": "message_start", "message": {"usage": USAGE | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ]


def gemini_events(*pieces):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10}
    return [
        *({"candidates": [{"content": {"parts": [{"text": piece}]}}]} for piece in pieces),
        {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage},
    ]


EVENTS = {
    "openai": chat_events,
    "openai-responses": responses_events,
    "anthropic": anthropic_events,
    "gemini": gemini_events,
}
