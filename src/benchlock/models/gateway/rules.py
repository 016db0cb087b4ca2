"""From the request that an agent wrote to the one that the plan allows."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.versions import ENCODING, NEWEST
from benchlock.models import PROVIDERS, Request
from benchlock.models.decoding import mapping, mappings
from benchlock.models.encoding import Json

# These bring in text that the provider holds, which no size of a request bounds.
_STORED = ("previous_response_id", "conversation", "prompt", "cachedContent", "cached_content")
_REFERENCES = ("file_id", "file_url", "fileData", "file_data", "url")
_UNBOUNDED = re.compile(
    r"item_reference|additional_tools|container_upload|(input_)?(file|document|audio|video).*"
)
_HOLDERS = ("content", "parts", "output", "source", "image_url", "functionResponse")


@dataclass(frozen=True, kw_only=True)
class Format:
    base_path: str
    """What the vendor's SDK expects its base URL to end in."""
    path: str
    """A pattern for the path of a model call."""
    conversation: str
    fields: str
    """Those that pass, beside the conversation and the tools, with spaces between."""
    within: Mapping[str, str] = field(default_factory=dict)
    """The same for a field that holds others."""
    own_tools: str
    """A pattern for the types of tool that the agent runs itself."""
    thinking: str
    """The fields that change how much a model thinks. A dot in a name nests it."""
    counting: tuple[str, str] | None = None
    """A pattern for the path that counts a request's tokens, and the field of its answer."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """For each header that passes, a pattern for the values that do."""


FORMATS: Mapping[str, Format] = {
    "openai": Format(
        base_path="/v1",
        path=r".*/chat/completions",
        conversation="messages",
        fields="tool_choice parallel_tool_calls response_format temperature top_p seed stop "
        "frequency_penalty presence_penalty reasoning_effort verbosity prompt_cache_key",
        own_tools="function",
        thinking="reasoning_effort",
    ),
    "openai-responses": Format(
        base_path="/v1",
        path=r".*/responses",
        conversation="input",
        fields="instructions tool_choice parallel_tool_calls text temperature top_p reasoning "
        "include store truncation prompt_cache_key",
        within={"reasoning": "effort summary context"},
        own_tools="function|custom|namespace|local_shell|apply_patch",
        thinking="reasoning.effort",
        counting=(r".*/responses/input_tokens", "input_tokens"),
    ),
    "anthropic": Format(
        base_path="",
        path=r".*/messages",
        conversation="messages",
        fields="system tool_choice stop_sequences thinking output_config cache_control",
        own_tools=r"custom|(bash|text_editor|memory)_\d+",
        thinking="thinking output_config.effort output_config.task_budget",
        counting=(r".*/messages/count_tokens", "input_tokens"),
        # Other betas have their own prices, run tools at the provider or change the thinking.
        headers={
            "anthropic-version": r"\d{4}-\d\d-\d\d",
            "anthropic-beta": r"(claude-code|effort|fine-grained-tool-streaming"
            r"|mid-conversation-system|structured-outputs)-[\d-]{8,10}",
        },
    ),
    "gemini": Format(
        base_path="",
        path=r".*/models/.+:(generateContent|streamGenerateContent)",
        conversation="contents",
        fields="systemInstruction system_instruction toolConfig tool_config safetySettings "
        "generationConfig",
        within={
            "generationConfig": "temperature topP topK seed stopSequences thinkingConfig "
            "responseMimeType responseSchema responseJsonSchema"
        },
        own_tools="functionDeclarations|function_declarations",
        thinking="generationConfig.thinkingConfig",
        counting=(r".*/models/.+:countTokens", "totalTokens"),
    ),
}


class RefusedError(Exception):
    """The gateway forwards no such request. The agent is told why."""


class Rules:
    def __init__(
        self,
        api: str,
        frozen: Json,
        left_out: Iterable[str],
        encoding: int = NEWEST[ENCODING],
        own: Format | None = None,
    ) -> None:
        """`frozen` are the run's settings as a body holds them, and `left_out` its null ones."""
        self.format = own or FORMATS[api]
        if encoding < 3:  # These plans left the thinking to the agent, and go on sending the same.
            self.format = replace(self.format, thinking="", counting=None, headers={})
        self._frozen = frozen
        self._left_out = [path for name in left_out for path in _paths_of(api, name)]
        self._left_out += [name.split(".") for name in self.format.thinking.split()]

    def apply(self, asked: Json) -> Json:
        """The body to send, less what asks for a stream. Applied to that, it changes nothing."""
        if stored := [name for name in _STORED if asked.get(name)]:
            raise RefusedError(f"`{stored[0]}` is not forwarded: send the whole conversation")
        body = _only(asked, f"{self.format.conversation} {self.format.fields}")
        if self.format.conversation not in body:
            raise RefusedError(f"the request has no `{self.format.conversation}`")
        for name in (self.format.conversation, "system", "systemInstruction", "system_instruction"):
            _require_bounded(body.get(name))
        for name, fields in self.format.within.items():
            if name in body:
                body[name] = _only(mapping(body[name]), fields)
        if tools := [tool for tool in mappings(asked.get("tools")) if self._is_own(tool)]:
            body["tools"] = tools
        for path in self._left_out:
            body = _without(body, path)
        if self.format.thinking and type(items := body[self.format.conversation]) is list:
            body[self.format.conversation] = list(_without_changes_of_effort(items))
        return _overlaid(body, self._frozen)

    def headers(self, given: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Those of the agent's that go to the model."""
        passed: dict[str, set[str]] = {}
        for name, values in given:
            pattern = self.format.headers.get(name.lower())
            for value in map(str.strip, values.split(",")):
                if pattern and re.fullmatch(pattern, value, re.ASCII):
                    passed.setdefault(name.lower(), set()).add(value)
        return {name: ",".join(sorted(values)) for name, values in passed.items()}

    def _is_own(self, tool: Json) -> bool:
        """A tool that the provider runs is a way out of the sandbox, and has a price of its own."""
        if tool.get("type") == "tool_search":
            return tool.get("execution") == "client"
        # Anthropic's plain tools state no type, and Gemini's are known by their keys.
        kinds = [tool.get("type") or "custom"] if tool.keys() & {"type", "name"} else list(tool)
        return all(re.fullmatch(self.format.own_tools, str(kind)) for kind in kinds)


def _without_changes_of_effort(conversation: list[Any]) -> Iterator[Any]:
    """Two of the APIs let an item of the conversation set the effort from there on."""
    for item in conversation:
        if "output_config" in mapping(item):
            if item.get("content"):
                yield _without(item, ["output_config"])
        elif mapping(item).get("type") != "configuration_update":
            yield item


def _require_bounded(value: Any) -> None:
    """Only text and inline images have a known most tokens, and make a provider fetch nothing."""
    for part in mappings(value if type(value) is list else [value]):
        places = [part.get(name) for name in _REFERENCES]
        places += [url] if type(url := part.get("image_url")) is str else []
        inline = mapping(part.get("inlineData") or part.get("inline_data"))
        if (
            any(place and not str(place).startswith("data:image/") for place in places)
            or _UNBOUNDED.fullmatch(str(part.get("type")))
            or (inline and not str(inline.get("mimeType")).startswith("image/"))
            or "inline_data" in part
        ):
            raise RefusedError("only text and inline images are forwarded: no file or address")
        for name in _HOLDERS:
            _require_bounded(part.get(name))


def _paths_of(api: str, setting: str) -> list[list[str]]:
    """Where a body holds a setting, if the API has it."""
    provider = PROVIDERS[api]
    with suppress(BenchlockError):
        body = provider.encode(Request(model="", messages=(), generation={setting: 0}))
        return [path for path in _leaves(provider.settings(body)) if path != ["model"]]
    return []


def _leaves(tree: Json) -> Iterator[list[str]]:
    for name, value in tree.items():
        yield from ([name, *path] for path in _leaves(value)) if type(value) is dict else [[name]]


def _only(body: Json, names: str) -> Json:
    return {name: body[name] for name in names.split() if body.get(name) is not None}


def _without(body: Json, path: list[str]) -> Json:
    first, *rest = path
    if rest and type(body.get(first)) is dict:
        return {**body, first: _without(body[first], rest)}
    return {name: value for name, value in body.items() if name != first}


def _overlaid(body: Json, frozen: Json) -> Json:
    return body | {
        name: _overlaid(mapping(body.get(name)), value) if type(value) is dict else value
        for name, value in frozen.items()
    }
