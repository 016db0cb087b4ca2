"""Inspect's logs: `.json`, and `.eval`, which is a zip file of the same JSON in pieces."""

import json
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from benchlock.console import note
from benchlock.core.message import Message, Reasoning, Text, Usage
from benchlock.core.transcript import Ending, Event, Transcript
from benchlock.errors import BenchlockError
from benchlock.exchange.atif import Json, tool_run
from benchlock.exchange.importers.logs import (
    Log,
    Sample,
    numbers_among,
    opens_with,
    pooled,
    reading,
)
from benchlock.exchange.imports import Options, Source
from benchlock.exchange.new_suite import Case
from benchlock.store.documents import read_text
from benchlock.store.files import shown

# Inspect compresses with Zstandard, which older Pythons cannot read.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_OPENING = re.compile(rb'(?s)\W*"(version"\s*:.*"eval"\s*:|eval"\s*:)\s*\{')
_HEADER = "header.json"
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_STOPS = {
    "max_tokens": Ending.CUT_OFF,
    "model_length": Ending.OUT_OF_CONTEXT,
    "content_filter": Ending.REFUSAL,
}
_LIMITS = {
    "time": Ending.OUT_OF_TIME,
    "working": Ending.OUT_OF_TIME,
    "context": Ending.OUT_OF_CONTEXT,
}


def recognises(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".eval" or (suffix == ".json" and opens_with(path, _OPENING))


def sources(paths: Sequence[Path], options: Options) -> list[Source]:
    return pooled([_log(path) for path in paths], options)


def _log(path: Path) -> Log:
    with reading(shown(path), "an Inspect log"):
        if path.suffix.lower() == ".eval":
            header, samples = _unzipped(path)
        else:
            header = json.loads(read_text(path))
            samples = [_sample(path, each) for each in header.get("samples") or ()]
        status, about = header["status"], header["eval"]
        if status == "started":
            raise BenchlockError(f"{shown(path)} has not finished: let Inspect finish it")
        if not samples:
            raise BenchlockError(f"{shown(path)} has no samples, and its status is {status}")
        order = {str(name): at for at, name in enumerate(about["dataset"].get("sample_ids") or ())}
        if status != "success":
            reached = f"{len({each.id for each in samples})} of {len(order) or 'its'} cases"
            note(f"warning: {shown(path)} has the status {status}, and holds {reached}")
        # A zip file has them in the order in which they finished.
        samples.sort(key=lambda each: order.get(each.id, 0))
        return Log("inspect", str(about["task"]), str(about["model"]), samples)


def _unzipped(path: Path) -> tuple[Json, list[Sample]]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was written again has two entries, and its name gives the last.
            names = dict.fromkeys(archive.namelist())
            if _HEADER not in names:
                raise BenchlockError(f"{shown(path)} has not finished: let Inspect finish it")
            files = [name for name in names if re.fullmatch(r"samples/.*\.json", name)]
            samples = [_sample(path, json.loads(archive.read(name))) for name in files]
            return json.loads(archive.read(_HEADER)), samples
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(error) from None
    except OSError as error:
        raise BenchlockError(f"{shown(path)} cannot be read: {error.strerror}") from None


def _sample(path: Path, sample: Json) -> Sample:
    given, target = sample["input"], sample.get("target") or []
    given = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages, metadata = sample.get("messages") or [], sample.get("metadata") or {}
    opening = list(takewhile(lambda each: not _is_generated(each), messages))
    sent = [(each["role"], _text(each, sample)) for each in opening or given]
    return Sample(
        id=str(sample["id"]),
        place=f"{shown(path)} sample {sample['id']}",
        columns={**metadata, "metadata": metadata, "id": sample["id"]},
        epoch=int(sample["epoch"]),
        case=Case(sent, [target] if isinstance(target, str) else target),
        transcript=Transcript(_events(messages[len(opening) :], sample), _ending(sample)),
        loss=_loss(sample),
        scores=numbers_among(dict(_scores(sample.get("scores") or {}))),
        usage=_spent(list((sample.get("model_usage") or {}).values())),
    )


def _is_generated(message: Json) -> bool:
    """The replies of few-shot examples are not."""
    return message["role"] == "assistant" and message.get("source") != "input"


def _loss(sample: Json) -> str | None:
    """An error's message is left out, as it often holds paths of another machine."""
    if error := sample.get("error"):
        kind = re.match(r"\w+(?=\()", error["message"])
        return f"Inspect recorded an error{f': {kind[0]}' if kind else ''}"
    return "Inspect marks it as invalid" if sample.get("invalidation") else None


def _ending(sample: Json) -> Ending:
    if limit := sample.get("limit"):
        return _LIMITS.get(limit["type"], Ending.OUT_OF_TURNS)
    choices = sample["output"].get("choices") or [{}]
    return _STOPS.get(choices[0].get("stop_reason", ""), Ending.FINISHED)


def _events(messages: Sequence[Json], sample: Json) -> list[Event]:
    outputs = {each.get("tool_call_id"): each for each in messages if each["role"] == "tool"}
    events: list[Event] = []
    for message in messages:
        if message["role"] == "user":
            events.append(Message.user(_text(message, sample)))
        elif message["role"] == "assistant":
            said = Reasoning(_reasoning(message)), Text(_text(message, sample))
            events.append(Message("assistant", said))
            for call in message.get("tool_calls") or ():
                output = _text(outputs.get(call["id"], {}), sample)
                events.append(tool_run(call["function"], call["arguments"], output))
    # Scorers read the output. An agent that submits its answer by a tool sets it apart.
    output = sample["output"]
    choices = output.get("choices") or [{"message": {}}]
    answer = output.get("completion") or _text(choices[0]["message"], sample)
    if answer and answer != Transcript(events).answer:
        events.append(Message.assistant(answer))
    return events


def _parts(message: Json) -> list[Json]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _reasoning(message: Json) -> str:
    parts = (part for part in _parts(message) if part["type"] == "reasoning")
    return "\n\n".join(part["reasoning"] for part in parts if not part.get("redacted"))


def _text(message: Json, sample: Json) -> str:
    """Long text may stand among the attachments. An image is only named."""
    parts = [part for part in _parts(message) if part["type"] != "reasoning"]
    texts = [part["text"] if part["type"] == "text" else f"[{part['type']}]" for part in parts]
    attached = {f"attachment://{key}": text for key, text in sample.get("attachments", {}).items()}
    return "\n".join(str(attached.get(text, text)) for text in texts)


def _scores(scores: Json) -> Iterator[tuple[str, Any]]:
    for name, score in scores.items():
        if isinstance(value := score["value"], dict):
            yield from ((f"{name}.{key}", _number(each)) for key, each in value.items())
        else:
            yield name, _number(value)


def _number(value: Any) -> Any:
    """As Inspect's own metrics read it."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return float(value)
    return _GRADES.get(value, _WORDS.get(value.lower()))


def _spent(by_model: Sequence[Json]) -> Usage:
    """Inspect counts cached tokens apart from the rest of the input."""
    inputs = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
    costs = [each.get("total_cost") for each in by_model]
    if not by_model:
        return Usage()
    return Usage(
        sum(each.get(name) or 0 for each in by_model for name in inputs),
        sum(each.get("output_tokens") or 0 for each in by_model),
        cost_usd=None if None in costs else sum(filter(None, costs)),
    )
