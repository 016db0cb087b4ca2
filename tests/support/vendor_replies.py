"""A scripted reply in each provider's spelling: a thought, the text "42" and one tool call."""

import json

ARGUMENTS = {"command": "ls"}

REPLIES = {
    "openai": {
        "id": "c1",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted-1",
        "service_tier": "default",
        "choices": [
            {
                "index": 0,
                "finish_reason": "tool_calls",
                "message": {
                    "role": "assistant",
                    "content": "42",
                    "reasoning_content": "hmm",
                    "tool_calls": [
                        {
                            "id": "call_1",
                            "type": "function",
                            "function": {"name": "shell", "arguments": json.dumps(ARGUMENTS)},
                            "extra_content": {"google": {"thought_signature": "c2ln"}},
                        }
                    ],
                },
            }
        ],
        "usage": {
            "prompt_tokens": 100,
            "completion_tokens": 30,
            "total_tokens": 130,
            "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
            "completion_tokens_details": {"reasoning_tokens": 20},
        },
    },
    "openai-responses": {
        "id": "r1",
        "object": "response",
        "created_at": 0,
        "model": "scripted-1",
        "service_tier": "default",
        "status": "completed",
        "error": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [
            {
                "type": "reasoning",
                "id": "rs_1",
                "summary": [{"type": "summary_text", "text": "hmm"}],
                "encrypted_content": "c2ln",
            },
            {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": "42", "annotations": []}],
            },
            {
                "type": "function_call",
                "id": "fc_1",
                "call_id": "call_1",
                "name": "shell",
                "arguments": json.dumps(ARGUMENTS),
            },
        ],
        "usage": {
            "input_tokens": 100,
            "output_tokens": 30,
            "total_tokens": 130,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
            "output_tokens_details": {"reasoning_tokens": 20},
        },
    },
    "anthropic": {
        "id": "m1",
        "type": "message",
        "role": "assistant",
        "model": "scripted-1",
        "stop_reason": "tool_use",
        "content": [
            {"type": "thinking", "thinking": "hmm", "signature": "c2ln"},
            {"type": "redacted_thinking", "data": "c2VjcmV0"},
            {"type": "text", "text": "42"},
            {"type": "tool_use", "id": "call_1", "name": "shell", "input": ARGUMENTS},
        ],
        "usage": {
            "input_tokens": 30,
            "cache_read_input_tokens": 60,
            "cache_creation_input_tokens": 10,
            "output_tokens": 30,
            "output_tokens_details": {"thinking_tokens": 20},
            "service_tier": "standard",
        },
    },
    "gemini": {
        "modelVersion": "scripted-1",
        "candidates": [
            {
                "finishReason": "STOP",
                "content": {
                    "role": "model",
                    "parts": [
                        {"text": "hmm", "thought": True},
                        {"text": "42"},
                        {
                            "functionCall": {"id": "call_1", "name": "shell", "args": ARGUMENTS},
                            "thoughtSignature": "c2ln",
                        },
                    ],
                },
            }
        ],
        "usageMetadata": {
            "promptTokenCount": 95,
            "toolUsePromptTokenCount": 5,
            "cachedContentTokenCount": 60,
            "candidatesTokenCount": 10,
            "thoughtsTokenCount": 20,
            "totalTokenCount": 130,
            "serviceTier": "standard",
        },
    },
}


def chat(content, finish="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, **message}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def as_bytes(reply):
    return reply if isinstance(reply, bytes) else json.dumps(reply).encode()


CHAT_APIS = ("openai", "openai-responses", "anthropic", "gemini")
