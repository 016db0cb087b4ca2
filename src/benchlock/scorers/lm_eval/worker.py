"""Runs in lm-eval's environment, which has no Benchlock. It builds requests and scores replies.

Each line on stdin is a call, [NAME, ARGUMENTS], and each line on stdout its result.
"""

import hashlib
import json
import logging
import math
import os
import random
import re
import sys
import types
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub
import langdetect
import numpy as np
from lm_eval.api.group import Group
from lm_eval.api.metrics import mean
from lm_eval.api.task import ConfigurableTask, Task
from lm_eval.models.utils import normalize_gen_kwargs, postprocess_generated_text
from lm_eval.tasks._factory import TaskFactory
from lm_eval.tasks._index import Entry, Kind, TaskIndex
from lm_eval.tasks._yaml_loader import load_yaml

Json = dict[str, Any]
Values = dict[tuple[str, str], Any]
"""What a task gives one document, by metric and filter."""

INDEX = Path(sys.prefix) / "tasks.json"
SEED, OTHER_SEED = 0, 1234
"""lm-eval's own defaults: for `random`, and for NumPy and the choice of examples."""
UNLIKELY = -1000.0
LONGEST_QUOTE = 200
LENGTHS: dict[str, Callable[[str], int]] = {
    "acc": lambda _: 1,
    "acc_norm": len,
    "acc_bytes": lambda choice: len(choice.encode()),
}
"""What each metric of multiple choice divides a log-likelihood by."""


class Refusal(BaseException):
    """It is no Exception, since lm-eval swallows those where it loads a metric."""


def seed() -> None:
    random.seed(SEED)
    np.random.seed(OTHER_SEED)
    langdetect.DetectorFactory.seed = SEED


def as_json(value: Any) -> Any:
    """A cell that JSON cannot hold, such as a date or NaN, becomes text."""
    return json.loads(json.dumps(value, default=str), parse_constant=str)


def label(metric: str, filter_name: str) -> str:
    return metric if filter_name == "none" else f"{metric},{filter_name}"


def is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) and math.isfinite(value)


def _quoted(value: Any) -> str:
    text = str(value)
    return text if len(text) <= LONGEST_QUOTE else f"{text[: LONGEST_QUOTE - 1]}…"


class Splits(dict[str, Any]):
    """FOLDER/SPLIT.jsonl. A task opens its examples' split even if it shows none of them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.absent, self.read = folder, list[Path](), list[Path]()

    def __missing__(self, split: str) -> Any:
        rows = []
        if (path := self.folder / f"{split}.jsonl").is_file():
            self.read.append(path)
            with path.open("rb") as lines:
                rows = [_row(path, *each) for each in enumerate(lines, 1) if each[1].strip()]
        if not rows:
            self.absent.append(path)
        columns = dict.fromkeys(name for row in rows for name in row)
        self[split] = datasets.Dataset.from_dict({c: [row.get(c) for row in rows] for c in columns})
        return self[split]

    def require_all(self, outcome: str = "") -> None:
        if self.absent:
            raise Refusal(f"options.data: {self.absent[-1]} is missing or empty{outcome}")


def _row(path: Path, number: int, line: bytes) -> Json:
    with suppress(ValueError):
        if isinstance(row := json.loads(line), dict):
            return row
    raise Refusal(f"{path}, line {number}: it is not a JSON object")


class Factory(TaskFactory):  # type: ignore[misc]
    """Makes tasks as lm-eval does, but from local files if given, and none that runs an answer."""

    def __init__(self, data: str | None) -> None:
        super().__init__()
        self.data, self.left_out = Path(data) if data else None, list[str]()

    def folder_of(self, task: str) -> Path:
        assert self.data
        # lm-eval calls a task that is written inside its group GROUP::TASK.
        folders = (self.data / name for name in (task, task.rpartition("::")[2]))
        return next(filter(Path.is_dir, folders), self.data)

    def _load_full_config(self, entry: Entry, overrides: Json | None = None) -> Any:
        _vet(entry)
        return super()._load_full_config(entry, overrides)

    def _build_task(self, entry: Entry, overrides: Json | None) -> Any:
        if self.data and not any(self.folder_of(entry.name).glob("*.jsonl")):
            _vet(entry)
            self.left_out.append(entry.name)
            return types.SimpleNamespace(task_name=entry.name)
        return super()._build_task(entry, overrides)

    def load(self, entry: Entry, registry: dict[str, Entry]) -> Any:
        from_hub, opened = ConfigurableTask.download, list[Splits]()

        def from_files(task: Any, *_: Any, **__: Any) -> None:
            task.dataset = Splits(self.folder_of(task.config.task or entry.name))
            opened.append(task.dataset)

        ConfigurableTask.download = from_files if self.data else from_hub
        try:
            return self.build(entry, registry=registry)
        except Exception as error:
            for splits in opened[-1:]:
                splits.require_all(f", and lm-eval raised {error!r:.300}")
            raise
        finally:
            ConfigurableTask.download = from_hub


def _vet(entry: Entry) -> None:
    """Before its data is fetched, and without resolving `!function`, which imports its Python."""
    if _is_unsafe(config := load_yaml(entry.yaml_path, resolve_func=False)):
        raise Refusal(f"{entry.name} runs a model's code outside any sandbox, so it is refused")
    if config.get("output_type") == "loglikelihood_rolling":
        raise Refusal(f"{entry.name} is a perplexity over whole texts, which is not supported")


def _is_unsafe(config: Any) -> bool:
    if not isinstance(config, dict):
        return False
    members = config["task"] if isinstance(config.get("task"), list) else []
    return bool(config.get("unsafe_code")) or any(map(_is_unsafe, members))


class Built:
    """One task, with its requests by document."""

    def __init__(self, task: Any, num_fewshot: int | None, limit: int | None, chat: bool) -> None:
        self.task, self.name = task, task.task_name
        if getattr(task, "UNSAFE_CODE", False):  # A task that is a Python class may say so.
            raise Refusal(f"{self.name} runs a model's code outside any sandbox, so it is refused")
        if getattr(task, "MULTIMODAL", False):
            raise Refusal(f"{self.name} sends images or sound, which is not supported")
        # As in lm-eval, a task that states 0 examples keeps that.
        own = task.get_config("num_fewshot")
        self.shots = (own or 0) if num_fewshot is None or own == 0 else num_fewshot
        task.set_config("num_fewshot", self.shots)
        task.set_fewshot_seed(OTHER_SEED)
        if self.shots and isinstance(task.dataset, Splits):
            task.dataset.require_all()
        task.build_all_requests(
            limit=limit,
            apply_chat_template=chat,
            fewshot_as_multiturn=chat,
            chat_template=(lambda messages, **_: json.dumps(messages)) if chat else None,
        )
        self.requests: dict[int, list[Any]] = defaultdict(list)
        for each in task.instances:
            self.requests[each.doc_id].append(each)
        kinds = {(each.request_type, each.idx > 0) for each in task.instances}
        self.generates = kinds == {("generate_until", False)}
        if not (self.generates or {kind for kind, _ in kinds} == {"loglikelihood"}):
            raise Refusal(f"{self.name} makes requests of a kind, or a mix, that is not supported")
        self.repeats = task.instances[0].repeats if self.generates else 1
        self._scored: dict[tuple[Any, ...], Values] = {}
        self._filtered: dict[tuple[Any, ...], dict[str, Any]] = {}

    def document(self, doc_id: int) -> Json:
        requests = self.requests[doc_id]
        asked = {"doc": as_json(requests[0].doc), "contexts": [each.args[0] for each in requests]}
        if self.generates:
            asked["generation"] = as_json(normalize_gen_kwargs(requests[0].args[1]))
        else:
            asked["continuations"] = [each.args[1] for each in requests]
        content = json.dumps(asked, sort_keys=True).encode()
        return asked | {"doc_id": doc_id, "hash": hashlib.sha256(content).hexdigest()[:24]}

    def target(self, doc_id: int) -> Any:
        """The right reply, or the place of the right continuation. None if there is none."""
        task, doc = self.task, self.requests[doc_id][0].doc
        gold = task.doc_to_text(doc) if task.multiple_input else task.doc_to_target(doc)
        gold = gold[0] if isinstance(gold, list) and gold else gold
        choices = task.doc_to_choice(doc) if task.config.doc_to_choice is not None else []
        if self.generates:
            gold = choices[gold] if choices and isinstance(gold, int) else gold
            return gold if isinstance(gold, str) else None
        gold = 0 if not choices else choices.index(gold) if gold in choices else gold
        return gold if gold in range(len(self.requests[doc_id])) else None

    def reference(self, doc_id: int) -> str:
        """The reply that the target stands for."""
        target = self.target(doc_id)
        if self.generates:
            return str(target or "")
        places = range(len(self.requests[doc_id]))
        return json.dumps([[0, True] if at == target else [UNLIKELY, False] for at in places])

    def values(self, doc_id: int, replies: list[str]) -> Values:
        """Of as many replies as the task has `repeats`."""
        if (key := (doc_id, *replies)) not in self._scored:
            self._scored[key] = self._values(self.requests[doc_id], replies)
            self._filtered[key] = dict(self.requests[doc_id][0].filtered_resps)
        return self._scored[key]

    def _values(self, requests: list[Any], replies: list[str]) -> Values:
        if self.generates:
            until = normalize_gen_kwargs(requests[0].args[1])["until"]
            requests[0].resps = [postprocess_generated_text(each, until, None) for each in replies]
        else:
            for request, likelihood in zip(requests, json.loads(replies[0]), strict=True):
                request.resps = [tuple(likelihood)]
        self.task._instances = requests
        values: Values = {}
        # For each document, so that its score does not depend on which were scored before it.
        seed()
        self.task.apply_filters()
        for name in requests[0].filtered_resps:
            results = [each.filtered_resps[name] for each in requests]
            found = self.task.process_results(requests[0].doc, results)
            values |= {(metric, name): value for metric, value in found.items()}
        return values

    def aggregation(self, metric: str) -> Callable[[list[Any]], Any]:
        found: Callable[[list[Any]], Any] = self.task.aggregation().get(metric, mean)
        return found

    def numbers(self, doc_id: int, reply: str) -> dict[str, float]:
        """The metrics that are a mean over documents, for one reply by itself."""
        values = self.values(doc_id, [reply] * self.repeats)
        # Further filters of a task with repeats are votes, which one reply cannot show.
        first = next((name for _, name in values), None)
        return {
            label(metric, name): float(value)
            for (metric, name), value in values.items()
            if is_number(value)
            and self.aggregation(metric).__name__ in ("mean", "nanmean")
            and (self.repeats == 1 or name == first)
        }

    def extracted(self, doc_id: int, reply: str) -> dict[str, str | int]:
        """By metric, what its filter took from the reply, or the place of the chosen option."""
        replies, task = [reply] * self.repeats, self.task
        values = self.values(doc_id, replies)
        if self.generates:
            taken = self._filtered[doc_id, *replies]
            return {label(metric, name): _quoted(taken[name]) for metric, name in values}
        if task.OUTPUT_TYPE != "multiple_choice" or task.config.process_results is not None:
            return {}
        choices = task.doc_to_choice(self.requests[doc_id][0].doc)
        options = list(zip(choices, json.loads(reply), strict=False))
        return {
            label(metric, name): int(
                np.argmax([np.divide(x, LENGTHS[metric](str(text))) for text, (x, _) in options])
            )
            for metric, name in values
            if metric in LENGTHS
        }

    def headlines(self) -> list[str]:
        """The metrics that could be the score, in the task's own order."""
        doc_id, is_better = next(iter(self.requests)), self.task.higher_is_better()
        found = self.numbers(doc_id, self.reference(doc_id))
        # By filter, and then as `metric_list` has them.
        filters = list(dict.fromkeys(name.partition(",")[2] for name in found))
        listed = {metric: place for place, metric in enumerate(is_better)}

        def place(name: str) -> tuple[int, int]:
            metric, _, filter_name = name.partition(",")
            return filters.index(filter_name), listed.get(metric, len(listed))

        return [
            name
            for name in sorted(found, key=place)
            if 0 <= found[name] <= 1 and is_better.get(name.partition(",")[0]) is not False
        ]

    def oracle_misses(self, headline: str) -> Iterator[int]:
        for doc_id in self.requests:
            value = self.numbers(doc_id, self.reference(doc_id)).get(headline, 0)
            if self.target(doc_id) is None or round(value, 9) != 1:
                yield doc_id

    def figures(self, replies: dict[int, list[str]]) -> Json:
        """Under lm-eval's own keys. Every full set of a document's replies counts once."""
        items, size = defaultdict(list), self.repeats
        for doc_id, texts in replies.items():
            for start in range(0, len(texts) - size + 1, size):
                for key, value in self.values(doc_id, texts[start : start + size]).items():
                    items[key].append(value)
        seed()
        found: Json = {"sample_len": len(replies)}
        for (metric, name), each in items.items():
            # One that cannot be had, as F1 cannot with a third class, must not cost the others.
            with suppress(Exception, Refusal):
                found[f"{metric},{name}"] = self.aggregation(metric)(each)
        return found


class Loaded:
    """A task, a group or a tag."""

    def __init__(self, name: str, root: str, data: str | None, **asking: Any) -> None:
        os.chdir(root)
        seed()
        registry, factory = read_index(), Factory(data)
        entry = registry.get(name)
        if entry is None:
            path = Path(name)
            entry = TaskIndex.entry_from_config(load_yaml(path, resolve_func=False))
            if entry is None:
                raise Refusal("its file names no `task` or `group`")
            entry.yaml_path = path
            registry |= TaskIndex.build([path.parent]) if entry.kind is Kind.GROUP else {}
        made = factory.load(entry, registry)
        self.group = made if isinstance(made, Group) else None
        self.is_one = entry.kind in (Kind.TASK, Kind.PY_TASK)
        tasks = made.get_all_tasks() if self.group is not None else [made] if self.is_one else made
        self.tasks = {t.task_name: Built(t, **asking) for t in tasks if isinstance(t, Task)}
        self.left_out = factory.left_out
        if not self.tasks:
            raise Refusal(f"options.data: {data} has no SPLIT.jsonl, nor any in a task's folder")
        # IFEval only prints that the download failed, and would fail on the first long reply.
        if any(each.endswith("instructions_util") for each in sys.modules):
            try:
                sys.modules["nltk"].data.find("tokenizers/punkt_tab")
            except LookupError:
                raise Refusal(
                    "nltk's punkt_tab could not be downloaded: put it in a folder, as "
                    "tokenizers/punkt_tab, and name that folder in NLTK_DATA"
                ) from None


_loaded: dict[str, Loaded] = {}


def loaded(source: Json) -> Loaded:
    if (key := json.dumps(source, sort_keys=True)) not in _loaded:
        _loaded[key] = Loaded(**{name: source[name] for name in source if name != "files"})
    return _loaded[key]


def write_index() -> None:
    """To read all of lm-eval's files takes many seconds, so that is done once."""
    folder = Path(sys.modules["lm_eval.tasks"].__path__[0])
    rows = {
        name: [each.kind.name, each.yaml_path and str(each.yaml_path), sorted(each.tags)]
        for name, each in TaskIndex.build([folder]).items()
    }
    INDEX.write_text(json.dumps(rows))


def read_index() -> dict[str, Entry]:
    return {
        name: Entry(name, Kind[kind], path, tags=set(tags))
        for name, (kind, path, tags) in json.loads(INDEX.read_text()).items()
    }


def is_gated(data_set: str) -> bool:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", data_set) or Path(data_set).exists():
        return False  # It is a kind of file, such as `json`, or a folder.
    try:
        about = huggingface_hub.dataset_info(data_set, timeout=30)
    except Exception:
        # It came from the cache. Only someone with a token can have put a gated one there.
        return huggingface_hub.get_token() is not None
    return bool(about.gated or about.private)


def build(source: Json) -> Json:
    suite = loaded(source)
    fetched = set() if source["data"] else {each.task.DATASET_PATH for each in suite.tasks.values()}
    aggregates = (suite.group.aggregate_metric_list if suite.group is not None else None) or []
    return {
        "is_one": suite.is_one,
        "gated": sorted(each for each in fetched if each and is_gated(each)),
        "files": [
            str(path)
            for each in suite.tasks.values()
            if isinstance(each.task.dataset, Splits)
            for path in each.task.dataset.read
        ],
        "left_out": suite.left_out,
        "aggregates": [[each.metric, each.filter_list, each.weight_by_size] for each in aggregates],
        "tasks": {
            name: {
                "shots": task.shots,
                "repeats": task.repeats,
                "headlines": task.headlines(),
                "documents": [
                    task.document(each) | {"target": task.target(each)} for each in task.requests
                ],
            }
            for name, task in suite.tasks.items()
        },
    }


def hashes(source: Json) -> Json:
    tasks = loaded(source).tasks.items()
    return {name: [task.document(each)["hash"] for each in task.requests] for name, task in tasks}


def oracle_miss(source: Json, headlines: dict[str, str]) -> tuple[str, int] | None:
    """The first document whose own target does not earn a full score."""
    tasks = loaded(source).tasks.items()
    return next(((name, at) for name, t in tasks for at in t.oracle_misses(headlines[name])), None)


def score(source: Json, task: str, doc_id: int, reply: str) -> Json:
    built = loaded(source).tasks[task]
    return {"values": built.numbers(doc_id, reply), "extracted": built.extracted(doc_id, reply)}


def aggregate(source: Json, replies: list[tuple[str, int, str]]) -> list[tuple[Any, str, float]]:
    """Each figure's task or inner group, name and value. Those of the whole have no task."""
    suite = loaded(source)
    by_task: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task, doc_id, text in replies:
        by_task[task][doc_id].append(text)
    of_tasks = {name: suite.tasks[name].figures(each) for name, each in by_task.items()}
    parts: dict[str | None, Json] = {None if suite.is_one else k: v for k, v in of_tasks.items()}
    if suite.group is not None:
        parts |= {each.name: each.aggregate(of_tasks) for each in suite.group.get_all_groups()}
        parts[None] = suite.group.aggregate(of_tasks)
    return [
        (part, key.removesuffix(",none"), float(value))
        for part, figures in parts.items()
        for key, value in figures.items()
        if "," in key and is_number(value)
    ]


def _refuse_fetching(name: str, *_: Any, **__: Any) -> None:
    raise Refusal(f"its metric {name} would be downloaded and run as code, so it is refused")


def serve() -> None:
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Tasks print.
    logging.disable(logging.WARNING)
    sys.modules["evaluate"] = stand_in = types.ModuleType("evaluate")
    vars(stand_in).update(load=_refuse_fetching, combine=_refuse_fetching)
    calls: list[Callable[..., Any]] = [write_index, build, hashes, oracle_miss, score, aggregate]
    by_name = {each.__name__: each for each in calls}
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            said = json.dumps({"result": by_name[name](**arguments)})
        except Refusal as refusal:
            said = json.dumps({"error": str(refusal)})
        except Exception as error:
            said = json.dumps({"error": f"lm-eval raised {type(error).__name__}: {error}"[:1000]})
        print(said, file=results, flush=True)


if __name__ == "__main__":
    serve()
