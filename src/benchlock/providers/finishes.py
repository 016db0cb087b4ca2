"""What a finish reason means, from version 2 of decoding on.

Gateways pass on the words of the vendors behind them, so all providers share one table.
"""

from collections.abc import Mapping

from benchlock.core.message import Finish
from benchlock.providers.failures import quote
from benchlock.providers.wire import Failure, Fault

_WORDS: Mapping[Finish | Fault, str] = {
    Finish.STOP: "stop end_turn stop_sequence eos eos_token",
    Finish.TOOL_CALLS: "tool_calls tool_use function_call",
    Finish.LENGTH: """
        length model_length max_tokens max_output_tokens max_messages
        model_context_window_exceeded reasoning_deadline_exceeded
    """,
    Finish.REFUSAL: """
        refusal sensitive content_filter content_filtered guardrail_intervened
        safety recitation language blocklist prohibited_content spii escalation model_armor
        image_safety image_recitation image_prohibited_content
    """,
    Finish.BAD_OUTPUT: """
        schema_enforcement_failed malformed_function_call malformed_response malformed_tool_use
        malformed_model_output unexpected_tool_call too_many_tool_calls no_image
    """,
    Fault.SERVER: "error abort aborted cancelled network_error insufficient_system_resource",
    Fault.UNFINISHED: "continuation pause_turn",
    Fault.BAD_REQUEST: "missing_thought_signature",
    Fault.ACCESS: "pup_limited_disabled",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}


def finish_of(reason: str | None, native: str | None = None) -> Finish | Failure:
    """A gateway may also give the vendor's `native` reason, which can say more than its own."""
    meaning = _meaning(native)
    if meaning in (Finish.STOP, Finish.TOOL_CALLS, Finish.OTHER):
        meaning = _meaning(reason)
    else:
        reason = native
    if isinstance(meaning, Fault):
        return Failure(meaning, f"the reply's finish reason is {quote(reason or '')}")
    return meaning


def _meaning(reason: str | None) -> Finish | Fault:
    # Gemini's Chat Completions endpoint gives two words, such as "content_filter: RECITATION".
    words = reversed((reason or "").lower().split(": "))
    return next((_MEANINGS[word] for word in words if word in _MEANINGS), Finish.OTHER)
