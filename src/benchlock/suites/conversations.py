"""A scenario's messages, tools and images, from the spellings that data sets have to ours."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from typing import Any

from benchlock.core.scenario import Example, Scenario
from benchlock.models.resending import earlier_answer
from benchlock.store.images import media_type
from benchlock.suites.tools import function_in, standard_tools

_Json = dict[str, Any]
_ROLES = {name: name for name in ("system", "user", "assistant", "tool")}
# As OpenAI, ShareGPT and Gemini also spell them.
_ROLES |= {"developer": "system", "human": "user", "gpt": "assistant", "model": "assistant"}
# How JPEG, PNG and WebP label their EXIF block.
_EXIF = re.compile(rb"Exif\0|eXIf|EXIF")
_ORIENTATION = 0x0112


def in_standard_form(scenario: Scenario, version: int) -> Scenario:
    """By that version of `cases`. ValueError names whatever could not be sent."""
    if scenario.is_plain:
        return scenario
    messages = list(_messages(_one_turn(_listed(scenario.messages, "messages"))))
    if version > 1:
        messages = list(map(_without_reasoning, messages))
    system, prompt = [scenario.system], scenario.prompt
    while messages and messages[0]["role"] == "system":
        system.append(messages.pop(0)["content"])
    if any(each["role"] == "system" for each in messages):
        raise ValueError("messages: a system message must come before all others")
    if not prompt and messages and messages[-1]["role"] == "user":
        prompt = messages.pop()["content"]
    follows_tool = messages and messages[-1]["role"] == "tool" and not scenario.images
    if not (prompt or follows_tool or scenario.continuations):
        raise ValueError("nothing is asked: give a prompt, or end `messages` with a user's")
    return replace(
        scenario,
        system="\n\n".join(filter(None, system)) or None,
        fewshot=[_example(each, version) for each in _listed(scenario.fewshot, "fewshot")],
        messages=messages,
        prompt=prompt,
        images=_images(scenario.images, version),
        tools=standard_tools(_listed(scenario.tools, "tools"), version),
        follow_ups=[
            _text(each, "follow_ups") for each in _listed(scenario.follow_ups, "follow_ups")
        ],
    )


def _listed(value: object, key: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"{key}: give a list, not {value!r:.60}")
    return value


def _text(value: object, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{key}: give text, not {value!r:.60}")
    return value


def _example(written: object, version: int) -> Example:
    if not isinstance(written, list | tuple) or len(written) not in (2, 3):
        raise ValueError(f"fewshot: give (prompt, answer), not {written!r:.60}")
    prompt, answer, images = Example(*written)
    return Example(_text(prompt, "fewshot"), _text(answer, "fewshot"), _images(images, version))


def _images(images: object, version: int) -> Sequence[bytes]:
    for data in (listed := _listed(images, "images")):
        if not isinstance(data, bytes) or not media_type(data):
            raise ValueError(
                f"images: give the bytes of a PNG, JPEG, GIF or WebP file, not {data!r:.60}"
            )
    return list(map(upright, listed)) if version > 1 else listed


def _one_turn(written: Sequence[Any]) -> Sequence[Any]:
    """BFCL has a list of messages for each turn."""
    if not (written and all(isinstance(each, list) for each in written)):
        return written
    if len(written) > 1:
        raise ValueError(
            f"messages: these are {len(written)} turns, with no replies between them; "
            "give one, and the later ones as `follow_ups`"
        )
    return _listed(written[0], "messages")


def _without_reasoning(message: _Json) -> _Json:
    if message["role"] != "assistant":
        return message
    return message | {"content": earlier_answer(message["content"], "tool_calls" in message)}


def _messages(written: Sequence[Any]) -> Iterator[_Json]:
    """The APIs refuse a tool call with no result, and a result with no call."""
    unanswered: list[str] = []
    for number, each in enumerate(written, start=1):
        key = f"messages: number {number}"
        role = each.get("role", each.get("from")) if isinstance(each, Mapping) else None
        if (role := _ROLES.get(str(role).lower())) is None:
            raise ValueError(f"{key} needs a `role`: system, user, assistant or tool")
        content = _content(each.get("content", each.get("value")), key)
        if role == "tool":
            call = each.get("tool_call_id") or next(iter(unanswered), None)
            if call not in unanswered:
                raise ValueError(f"{key} is the result of no tool call just before it")
            unanswered.remove(call)
            yield {"role": role, "content": content, "tool_call_id": call}
        elif unanswered:
            break
        elif role == "assistant" and each.get("tool_calls"):
            listed = enumerate(_listed(each["tool_calls"], key))
            calls = [_call(call, f"call{number:03}{index:02}", key) for index, call in listed]
            unanswered = [call["id"] for call in calls]
            yield {"role": role, "content": content, "tool_calls": calls}
        else:
            yield {"role": role, "content": _text(content, key)}
    if unanswered:
        raise ValueError("messages: a tool call must be followed by its result, with role `tool`")


def _content(written: object, key: str) -> str:
    if written is None or isinstance(written, str):
        return written or ""
    texts = [
        part.get("text") if isinstance(part, Mapping) else part for part in _listed(written, key)
    ]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{key} may hold only text; a picture goes in `images`")
    return "\n".join(map(str, texts))


def _call(written: Any, spare_id: str, key: str) -> _Json:
    function = function_in(written, key)
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    try:
        is_object = isinstance(json.loads(text), dict)
    except ValueError:
        is_object = False
    if not is_object:
        raise ValueError(f"{key}: the arguments of {function['name']} must be a JSON object")
    return {"id": str(written.get("id") or spare_id), "name": function["name"], "arguments": text}


@lru_cache(maxsize=16)
def upright(data: bytes) -> bytes:
    """A photo turned as its EXIF tag says, since the APIs drop the tag. Others keep their bytes."""
    if not _EXIF.search(data):
        return data
    from PIL import Image, ImageOps, JpegImagePlugin

    with warnings.catch_warnings(action="ignore"):
        try:
            photo = Image.open(BytesIO(data))
            if photo.getexif().get(_ORIENTATION) not in range(2, 9):
                return data
        except Image.DecompressionBombError:
            raise ValueError("images: a photo has too many pixels; shrink it") from None
        except (OSError, SyntaxError, ValueError):
            return data  # No viewer would find the tag either.
        settings: dict[str, Any] = {"format": photo.format, "lossless": True}
        if isinstance(photo, JpegImagePlugin.JpegImageFile):
            # Its own tables keep its quality and its size.
            sampling = JpegImagePlugin.get_sampling(photo)
            settings = {"format": "JPEG", "qtables": photo.quantization, "subsampling": sampling}
        try:
            turned, file = ImageOps.exif_transpose(photo), BytesIO()
            turned.save(file, exif=b"", icc_profile=photo.info.get("icc_profile"), **settings)
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"images: a photo cannot be turned upright ({error})") from None
    return file.getvalue()
