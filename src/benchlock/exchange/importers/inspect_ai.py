"""Inspect's logs: `.json`, and `.eval`, which is a zip file of the same JSON in pieces."""

import json
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import comb
from pathlib import Path
from statistics import median, mode
from typing import Any, NamedTuple

from benchlock.core.console import note
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.message import Message, Reasoning, Text, Usage
from benchlock.core.transcript import Ending, Event, Transcript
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

# Inspect compresses with Zstandard, which older Pythons cannot read.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_OPENING = re.compile(rb'(?s)\W*"(version"\s*:.*"eval"\s*:|eval"\s*:)\s*\{')
_HEADER, _REDUCTIONS = "header.json", "reductions.json"
_MOST_MEMBER_BYTES, _MOST_BYTES = 256 * 2**20, 8 * 2**30
_ATTACHED = "attachment://"
_SETTINGS = (
    *("model_args", "model_base_url", "model_generate_config", "model_roles"),
    *("task_args", "task_version", "solver", "solver_args", "sandbox"),
)
_MEAN = "mean"
_REDUCERS: dict[str, Callable[[Sequence[float]], float]] = {
    "max": max,
    "median": median,
    "mode": mode,
}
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
    return pooled(list(_without_retried([_log(path) for path in paths])), options)


class _Attempt(NamedTuple):
    log: Log
    task_id: str | None
    created: str
    has_succeeded: bool


def _without_retried(attempts: Sequence[_Attempt]) -> Iterator[Log]:
    """A retry keeps its task's id, and takes over the samples that had finished."""
    for each in attempts:
        retries = (one for one in attempts if one.task_id == each.task_id)
        last = max(retries, key=lambda one: (one.has_succeeded, one.created))
        if each.has_succeeded or not each.task_id or last is each:
            yield each.log
        else:
            note(f"{each.log.place} is left out, as {last.log.place} is its retry.")


def _log(path: Path) -> _Attempt:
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
        samples, reduced = _with_reductions(samples, header)
        log = Log(
            "inspect",
            str(about["task"]),
            str(about["model"]),
            samples,
            shown(path),
            _settings(header, bool(reduced)),
            about.get("eval_id") or about.get("run_id"),
            reduced,
        )
        return _Attempt(log, about.get("task_id"), about.get("created", ""), status == "success")


def _settings(header: Json, is_reduced: bool) -> Json:
    about, plan = header["eval"], header.get("plan") or {}
    config = about.get("config") or {}
    return {
        **{key: about.get(key) for key in _SETTINGS},
        **{key: value for key, value in config.items() if key.endswith("_limit")},
        **({"reducer": _reducers(header), "epochs": config.get("epochs")} if is_reduced else {}),
        "plan": [{each["solver"]: each.get("params")} for each in plan.get("steps") or ()],
        "generation": plan.get("config"),
        "scorers": [{each["name"]: each.get("options")} for each in about.get("scorers") or ()],
    }


def _reducers(header: Json) -> list[str]:
    stated = (header["eval"].get("config") or {}).get("epochs_reducer")
    used = (each.get("reducer") or _MEAN for each in _reductions(header))
    return list(dict.fromkeys(stated or used)) or [_MEAN]


def _reductions(header: Json) -> list[Json]:
    """Scores over a sample's epochs. Older releases of Inspect keep them under `results`."""
    return header.get("reductions") or (header.get("results") or {}).get("sample_reductions") or []


def _with_reductions(samples: list[Sample], header: Json) -> tuple[list[Sample], list[str]]:
    """Gives each epoch its sample's reduced scores, so that their mean is Inspect's number.

    The first reducer has the scorer's plain name, as it has Inspect's headline.
    """
    reducers = _reducers(header)
    if reducers == [_MEAN]:
        return samples, []
    epochs: dict[tuple[str, str], list[float]] = defaultdict(list)
    for sample in sorted(samples, key=lambda each: each.epoch):
        for name, value in () if sample.loss else sample.scores.items():
            epochs[sample.id, name].append(value)
    stated = {
        (each.get("reducer"), str(score["sample_id"]), name): value
        for each in _reductions(header)
        for score in each["samples"]
        for name, value in _scores({each["scorer"]: score})
    }
    together: dict[str, Json] = defaultdict(dict)
    for (case, name), values in epochs.items():
        for reducer in (each for each in reducers if each != _MEAN):
            title = name if reducer == reducers[0] else f"{name},{reducer}"
            together[case][title] = stated.get((reducer, case, name), _reduce(reducer, values))

    def scores(sample: Sample) -> dict[str, float]:
        shared = numbers_among(together[sample.id])
        if reducers[0] == _MEAN:
            return {**sample.scores, **shared}
        return shared | {f"{name},{_MEAN}": value for name, value in sample.scores.items()}

    names = {name for own in together.values() for name in own}
    return [replace(each, scores=scores(each)) for each in samples], sorted(names)


def _reduce(reducer: str, values: Sequence[float]) -> float | None:
    """For a log that lacks Inspect's own figures, as one that was cancelled does."""
    if reducer in _REDUCERS:
        return _REDUCERS[reducer](values)
    if not (counting := re.fullmatch(r"(at_least|pass_at)_(\d+)", reducer)):
        return None
    k, total, right = int(counting[2]), len(values), sum(value >= 1 for value in values)
    if counting[1] == "at_least":
        return float(right >= k)
    return 1 - comb(total - right, k) / comb(total, k) if k <= total else None


def _unzipped(path: Path) -> tuple[Json, list[Sample]]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was written again has two entries, and its name gives the last.
            names = dict.fromkeys(archive.namelist())
            if _HEADER not in names:
                raise BenchlockError(f"{shown(path)} has not finished: let Inspect finish it")
            files = [name for name in names if re.fullmatch(r"samples/.*\.json", name)]
            others = [name for name in (_HEADER, _REDUCTIONS) if name in names]
            _check_sizes(path, [archive.getinfo(name) for name in (*others, *files)])
            header = _member(archive, _HEADER)
            if _REDUCTIONS in names:
                header["reductions"] = _member(archive, _REDUCTIONS)
            return header, [_sample(path, _member(archive, name)) for name in files]
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(error) from None
    except OSError as error:
        raise BenchlockError(f"{shown(path)} cannot be read: {error.strerror}") from None


def _check_sizes(path: Path, members: Sequence[zipfile.ZipInfo]) -> None:
    sizes = [each.file_size for each in members]
    if max(sizes) > _MOST_MEMBER_BYTES or sum(sizes) > _MOST_BYTES:
        raise BenchlockError(
            f"{shown(path)} is too large: unpacked, a sample may take "
            f"{_MOST_MEMBER_BYTES // 2**20} MiB and a log {_MOST_BYTES // 2**30} GiB"
        )


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    """Read in small steps, since the size that a member states is checked only between them."""
    with archive.open(name) as file:
        return json.loads(b"".join(iter(partial(file.read, 4096), b"")))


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
    """Whether the model wrote it, unlike the reply in a few-shot example."""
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
    attached = sample.get("attachments", {})
    keys = (text.removeprefix(_ATTACHED) if text.startswith(_ATTACHED) else None for text in texts)
    return "\n".join(str(attached.get(key, text)) for key, text in zip(keys, texts, strict=True))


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
