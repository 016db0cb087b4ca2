"""The samples that lm-eval writes under `--log_samples`: a line for each document and filter."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.message import Message
from benchlock.core.transcript import Transcript
from benchlock.exchange.atif import Json
from benchlock.exchange.importers.logs import Log, Sample, numbers_among, pooled, reading
from benchlock.exchange.imports import Options, Source
from benchlock.exchange.new_suite import Case

_WHAT = "a sample of lm-eval"
_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]*\d)")
_OF_RESULTS = ("system_instruction_sha", "chat_template_sha", "fewshot_as_multiturn")
_OF_MODEL = ("model", "model_sha", "model_dtype", "peft_sha", "delta_sha")
_KEYS = (b'"doc_id"', b'"resps"', b'"filtered_resps"')


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".jsonl":
        return False
    with suppress(OSError), path.open("rb") as file:
        first = next(filter(bytes.strip, file), b"")
        return all(key in first for key in _KEYS)
    return False


def sources(paths: Sequence[Path], options: Options) -> list[Source]:
    return pooled([_log(path) for path in paths], options)


def _log(path: Path) -> Log:
    documents: dict[int, list[Json]] = defaultdict(list)
    for number, text in enumerate(read_text(path).split("\n"), start=1):
        with reading(place := f"{shown(path)} line {number}", _WHAT):
            if text.strip():
                line = json.loads(text)
                documents[int(line["doc_id"])].append({**line, "place": place})
    with reading(shown(path), "a file of lm-eval's samples"):
        firsts = [lines[0] for lines in documents.values()]
        by_index = all(_is_ranked(line) and _fits_as_index(line) for line in firsts)
        sent = [each for each in _requests(firsts[0])[0][1:] if isinstance(each, dict)]
    samples = [each for at in sorted(documents) for each in _samples(documents[at], by_index)]
    reduced = {name for each in samples if each.epoch > 1 for name in each.scores}
    named = _NAME.match(path.stem)
    task = named["task"] if named else path.stem
    beside = path.with_name(f"results_{named['date']}.json") if named else path
    with reading(shown(beside), "a file of lm-eval's results"):
        results = json.loads(read_text(beside)) if named and beside.exists() else {}
        settings = {**_settings(results, task), "sent": sent}
        execution = str(results.get("date", beside.name)) if results else None
        model = results.get("model_name") or None
    return Log("lm-eval", task, model, samples, shown(path), settings, execution, sorted(reduced))


def _settings(results: Json, task: str) -> Json:
    config = results.get("config") or {}
    of_task = (results.get("configs") or {}).get(task) or {}
    return {
        **{key: results.get(key) for key in _OF_RESULTS},
        **{key: config.get(key) for key in _OF_MODEL},
        **{key: _arguments(config.get(key)) for key in ("model_args", "gen_kwargs")},
        # Its metadata holds the model's arguments again.
        "task": {**of_task, "metadata": None},
        "version": (results.get("versions") or {}).get(task),
        "num_fewshot": (results.get("n-shot") or {}).get(task),
    }


def _arguments(written: object) -> object:
    """Older releases of lm-eval keep them as one text, such as `a=1,b=2`."""
    if not isinstance(written, str):
        return written
    pairs = (each.partition("=") for each in written.split(","))
    return {key.strip(): value.strip() for key, _, value in pairs}


def _samples(lines: Sequence[Json], by_index: bool) -> list[Sample]:
    """One for each reply. They share the scores, which lm-eval gives to all of them together."""
    line = lines[0]
    with reading(line["place"], _WHAT):
        case, replies = _ranked(line, by_index) if _is_ranked(line) else _generated(line)
        return [
            Sample(
                # lm-eval counts from 0, and a suite's cases count from 1.
                id=str(line["doc_id"] + 1),
                place=line["place"],
                columns={**line["doc"], "doc": line["doc"], "doc_id": line["doc_id"]},
                epoch=epoch,
                case=case,
                transcript=Transcript([Message.assistant(reply)]),
                loss="lm-eval got no reply" if reply is None else None,
                scores=numbers_among(_scores(lines)),
            )
            for epoch, reply in enumerate(replies, start=1)
        ]


def _scores(lines: Sequence[Json]) -> Json:
    """Named as in lm-eval's results, such as `exact_match,strict-match`."""
    scores: Json = {}
    for line in lines:
        suffix = "" if line.get("filter", "none") == "none" else f",{line['filter']}"
        # Older releases do not list their metrics.
        metrics = line.get("metrics") or [name for name in line if name != "doc_id"]
        own = {name + suffix: line[name] for name in metrics}
        if own.keys() & scores.keys():
            raise BenchlockError(f"{line['place']}: doc_id {line['doc_id']} is there twice")
        scores |= own
    return scores


def _requests(line: Json) -> list[list[object]]:
    arguments = line["arguments"]
    if isinstance(arguments, dict):
        return [list(each.values()) for each in arguments.values()]
    return list(arguments)


def _is_ranked(line: Json) -> bool:
    """Whether the model gave each choice a likelihood, and wrote nothing."""
    first, *others = _requests(line)
    if first[1:] and isinstance(first[1], dict):
        return False
    if not others:
        raise BenchlockError(
            f"{line['place']}: the task measures the likelihood of one text, so it has no reply "
            "or choice to score; only generate_until and multiple_choice tasks can be imported"
        )
    return True


def _generated(line: Json) -> tuple[Case, Sequence[str | None]]:
    case = Case(_messages(_requests(line)[0][0]), _targets(line["target"]))
    return case, line["resps"][0] or [None]


def _messages(context: object) -> list[tuple[str, str]]:
    """For a chat API, lm-eval wraps the messages' JSON in a list."""
    if isinstance(context, list):
        return [(each["role"], each["content"]) for each in json.loads(context[0])]
    return [("user", str(context))]


def _targets(target: object) -> list[str]:
    """lm-eval writes several accepted answers as Python prints a list."""
    if re.fullmatch(r"(?s)\[['\"].*['\"]\]", text := str(target)):
        with suppress(ValueError, SyntaxError):
            return [str(each) for each in ast.literal_eval(text)]
    return [text] if text.strip() else []


def _choices(line: Json) -> tuple[str, list[str], int]:
    """What the requests share, where they differ, and which of them was likeliest."""
    # For mutual information, each choice is asked again with no context.
    requests = [[str(part) for part in each] for each in _requests(line)]
    contexts, endings = zip(*([each for each in requests if each[0]] or requests), strict=True)
    chances = [float(each[0][0]) for each in line["resps"][: len(contexts)]]
    shared, choices = (contexts, endings) if len(set(contexts)) == 1 else (endings, contexts)
    return shared[0], [each.strip() for each in choices], chances.index(max(chances))


def _fits_as_index(line: Json) -> bool:
    """A target such as 2 may be a choice's place or its text. lm-eval's own verdict tells."""
    _, choices, best = _choices(line)
    places = [str(place) for place in range(len(choices))]
    named = re.split(r",\s*", str(line["target"]).strip("[]"))
    is_right = str(best) in named
    return set(named) <= set(places) and line.get("acc", is_right) == is_right


def _ranked(line: Json, by_index: bool) -> tuple[Case, list[str]]:
    prompt, choices, best = _choices(line)
    target = _targets(line["target"])
    if by_index:
        target = [choices[int(place)] for place in re.findall(r"\d+", str(line["target"]))]
    return Case([("user", prompt)], target), [choices[best]]
