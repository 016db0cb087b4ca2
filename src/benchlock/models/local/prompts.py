"""From a request to tokens, and from a reply's text to its tool calls."""

import json
import re
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError

from benchlock.core.likelihood import Pair
from benchlock.models.decoding import mapping, parse
from benchlock.models.encoding import Json
from benchlock.models.local.likelihood import Scored
from benchlock.models.wire import Fault

_TOOL_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)


class UnfitError(Exception):
    """This model cannot take this request."""

    def __init__(self, message: str, fault: Fault = Fault.BAD_REQUEST) -> None:
        super().__init__(message)
        self.fault = fault


class Prompts:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        starts = (tokenizer.bos_token_id, tokenizer.eos_token_id)
        self._start = [each for each in starts if each is not None][:1]
        """What stands for an empty context."""
        self._start_text: str = tokenizer.decode(self._start)

    def scored(self, pair: Pair) -> Scored:
        """Split as lm-eval splits it: the text's tokens are the whole's, past the context's."""
        context, text = pair.at_seam()
        if context:
            before = self._raw(context)
            after = self._raw(context + text)[len(before) :]
        else:
            before, after = self._start, self.tokenizer.encode(text, add_special_tokens=False)
            after = after[1:] if after[:1] == before else after
        if not (before and after):
            raise UnfitError(f"the text {pair.text!r:.60} has no token of its own to score")
        return Scored(tuple(before), tuple(after))

    def prompt(self, request: Json) -> list[int]:
        if "prompt" in request:
            return self._raw(request["prompt"]) or self._start
        if request.get("tools"):
            self.require_tools()
        tokens: list[int] = self.tokenizer.encode(self._chat(request), add_special_tokens=False)
        return tokens

    def require_chat(self) -> None:
        if not self.tokenizer.chat_template:
            raise UnfitError(
                "it has no chat template, so it takes only raw text: use a suite that is scored "
                "by likelihood, an lm-eval task, or the model's instruction-tuned version"
            )

    def require_tools(self) -> None:
        """The template must show a model its tools, and spell a call as `tool_calls` reads it."""
        call = {"name": "look_up", "arguments": {"word": "a"}}
        offered = {"name": "offered_tool", "description": "", "parameters": {"type": "object"}}
        made = {"type": "function", "function": call | {"arguments": json.dumps(call["arguments"])}}
        messages = [{"role": "user", "content": "a"}, {"role": "assistant", "tool_calls": [made]}]
        with suppress(UnfitError):
            tools = [{"type": "function", "function": offered}]
            text = self._chat({"messages": messages, "tools": tools})
            if "offered_tool" in text and call in tool_calls(text)[1]:
                return
        raise UnfitError(
            "its chat template has no tools, or does not spell their calls as JSON in <tool_call> "
            "tags. For an agent set `tools: text` in its file; otherwise serve it, as with vLLM"
        )

    def _raw(self, text: str) -> list[int]:
        has_start = bool(self._start_text) and text.startswith(self._start_text)
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=not has_start)
        return tokens

    def _chat(self, request: Json) -> str:
        self.require_chat()
        try:
            text: str = self.tokenizer.apply_chat_template(
                list(map(_for_template, request["messages"])),
                tools=request.get("tools"),
                add_generation_prompt=True,
                tokenize=False,
                **request.get("chat_template_kwargs", {}),
            )
        except (TemplateError, TypeError, ValueError) as error:
            raise UnfitError(f"its chat template refuses the conversation: {error}") from None
        return text


def tool_calls(text: str) -> tuple[str, list[Json]]:
    """The rest of the text, and the calls. One that cannot be read has no name."""
    calls = [mapping(parse(each.encode())) for each in _TOOL_CALL.findall(text)]
    return (_TOOL_CALL.sub("", text).strip() if calls else text), calls


def _for_template(message: Json) -> Json:
    """Templates take a call's arguments as an object, and no null for content."""
    for call in message.get("tool_calls", ()):
        call["function"]["arguments"] = mapping(parse(call["function"]["arguments"].encode()))
    return {**message, "content": message.get("content") or ""}
