"""A task, group or tag of lm-eval as a suite. Once a plan holds it, lm-eval is not asked again."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from benchlock.core.documents import Typed, read_text, validated
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.hashing import digest, short
from benchlock.core.scenario import Continuation, Scenario
from benchlock.core.versions import CUT_OFFS, LM_EVAL
from benchlock.core.wording import listed
from benchlock.scorers.built_in import built_in
from benchlock.scorers.grading import FIRST_CHOICE
from benchlock.scorers.lm_eval import process
from benchlock.scorers.lm_eval.scoring import ORIGINS, LmEval, Origin, Recipe
from benchlock.store.plan import ORACLE, TASK, Component, Method, in_suite
from benchlock.store.scenarios import Scenarios
from benchlock.store.source import Source
from benchlock.store.store import Store
from benchlock.suites.suite import Suite, SuiteRequest

Json = Mapping[str, Any]
_MOST_STOPS = 4
"""OpenAI takes no more. Scoring cuts a reply at all of the task's."""
_SETTINGS = {"until", "max_gen_toks", "temperature", "do_sample"}


class Options(Typed):
    num_fewshot: Annotated[int, Field(strict=True, ge=0)] | None = None
    """How many examples each prompt has. A task whose file says 0 keeps that."""
    limit: Annotated[int, Field(strict=True, ge=1)] | None = None
    """The first N documents of each task."""
    data: Annotated[str, Field(min_length=1)] | None = None
    """A folder that is read in place of the hub: FOLDER/TASK/SPLIT.jsonl, or else
    FOLDER/SPLIT.jsonl. A group leaves out the tasks that have neither, and says so."""
    metric: str | None = None
    """The score, such as `acc_norm`, `flexible-extract` or `exact_match,flexible-extract`."""
    apply_chat_template: bool = False
    """Sends a generation task as a conversation, with its examples as earlier turns."""


def load(name: str, request: SuiteRequest) -> Suite:
    try:
        return _load(name, request)
    except BenchlockError as error:
        raise BenchlockError(f"{LM_EVAL}:{name}: {error}") from None


def is_path(name: str) -> bool:
    return name.endswith((".yaml", ".yml"))


def _load(name: str, request: SuiteRequest) -> Suite:
    root, options = request.path, validated(Options, request.options, "options")
    file = (root / Path(name).expanduser()).resolve() if is_path(name) else None
    data = root / Path(options.data).expanduser() if options.data else None
    own = _own_files(file, root) if file and file.is_file() else []
    asked = Recipe(
        release=process.RELEASE,
        name=file.name if file else name,
        definition=short(digest(sorted((each.name, _hash(each)) for each in own))) if own else None,
        **options.model_dump(exclude={"data", "metric"}),
    )
    # lm-eval's process keeps what it has loaded, for as long as these stay the same.
    present = [*data.glob("*.jsonl"), *data.glob("*/*.jsonl")] if data else []
    arguments = {
        "name": str(file or name),
        "root": str(root),
        "data": data and str(data),
        "files": digest([asked.definition, sorted(each.stat().st_ctime_ns for each in present)]),
        "num_fewshot": asked.num_fewshot,
        "limit": asked.limit,
        "chat": asked.apply_chat_template,
    }
    process.forget_other_project()
    store = request.store
    if frozen := store and _frozen(store, request.member, asked, options.metric, data):
        (method, scenarios), warnings = frozen, list[str]()
        origin = Origin(arguments, scenarios)
    else:
        if data and not data.is_dir():
            raise BenchlockError(f"options.data: there is no folder {shown(data)}")
        if file and not own:
            raise BenchlockError(f"there is no file {shown(file)}")
        if not file:
            process.require_name(name)
        origin = Origin(arguments)
        method, scenarios, warnings = _build(origin, asked, data, options, request)
    scorer = LmEval(**method.scorer.options)
    ORIGINS[scorer.recipe.key] = origin
    if scorer.left_out:
        held = len(scorer.headlines)
        warnings.append(
            f"options.data holds only {held} of {name}'s {held + len(scorer.left_out)} tasks"
        )
    folder = file.parent if file and own else root
    return Suite(
        kind="questions",
        scenarios=scenarios,
        method=method,
        folder=folder,
        files=[each for each in own if each.is_relative_to(folder)],
        sources=dict.fromkeys(scorer.gated, Source(gated=True)),
        repeats=scorer.repeats,
        warnings=warnings,
    )


def _hash(path: Path) -> str:
    """Whatever its line ends, which git may change."""
    content = hashlib.sha256()
    with path.open("rb") as lines:
        for line in lines:
            content.update(line.rstrip(b"\r\n") + b"\n")
    return short(content.hexdigest())


def _has_same_data(scorer: LmEval, data: Path | None) -> bool:
    if data is None or (frozen := scorer.recipe.data) is None:
        return data is None and scorer.recipe.data is None
    if any(any((data / task).glob("*.jsonl")) for task in scorer.left_out):
        return False
    present = {name: _hash(data / name) for name in frozen if (data / name).is_file()}
    return present == frozen or not (present or any(data.glob("**/*.jsonl")))


def _own_files(file: Path, root: Path) -> list[Path]:
    """A task's YAML with the files that it names: includes, Python, data and a group's members."""
    found = [file]
    for path in found:
        if path.suffix not in (".yaml", ".yml", ""):
            continue
        text = read_text(path)
        words = {word for word in re.findall(r"[\w./-]+", text) if len(word) < 200}
        named = [folder / word for word in words for folder in (path.parent, root)]
        for module in re.findall(r"!function\s+['\"]?([\w.]+)\.\w+", text):
            named.append(path.parent / f"{module.replace('.', '/')}.py")
        if re.search(r"(?m)^group:", text):
            named += (each for each in path.parent.rglob("*.yaml") if _names_in(each) & words)
        found += sorted({each.resolve() for each in named if each.is_file()} - {*found})
    return found


def _names_in(path: Path) -> set[str]:
    lines = re.findall(r"(?m)^['\"]?(?:task|group|tag)['\"]?:(.*(?:\n\s*- .*)*)", read_text(path))
    return set(re.findall(r"\w[\w.-]*", " ".join(lines)))


def _frozen(
    store: Store, suite: str, asked: Recipe, metric: str | None, data: Path | None
) -> tuple[Method, Scenarios] | None:
    """The plan's own, if it is what was asked for. Files that are absent have not changed."""
    if (head := store.history().head) is None:
        return None
    whole = head.scoring.method
    method = whole.suites[suite].method if suite in whole.suites else whole
    if method.scorer.name != LM_EVAL:
        return None
    scorer = LmEval(**method.scorer.options)
    apart = {"data"} if asked.definition else {"data", "definition"}
    is_same = scorer.recipe.model_dump(exclude=apart) == asked.model_dump(exclude=apart)
    if not (is_same and scorer.metric == metric and _has_same_data(scorer, data)):
        return None
    scenarios = store.scenarios(head)
    # Diagnostics and their judges are the experiment's, which adds them again.
    own = method.model_copy(update={"diagnostics": {}, "judges": {}, "sandbox": {}})
    return own, Scenarios.collect(_members(scenarios, suite)) if whole.suites else scenarios


def _members(battery: Scenarios, suite: str) -> Iterator[Scenario]:
    """One suite's scenarios, as they were before they joined the battery."""
    prefix = in_suite(suite, "")
    for each in battery:
        if each.id.startswith(prefix):
            own = each.id.removeprefix(prefix)
            yield replace(each, id=own, slices={TASK: each.inputs["task"]} if "/" in own else {})


def _build(
    origin: Origin, asked: Recipe, data: Path | None, options: Options, request: SuiteRequest
) -> tuple[Method, Scenarios, list[str]]:
    built = origin.ask("build")
    files = map(Path, built["files"])
    hashes = data and {each.relative_to(data).as_posix(): _hash(each) for each in files}
    recipe = asked.model_copy(update={"data": hashes})
    tasks, aggregates = built["tasks"], built["aggregates"]
    headlines = {
        name: _headline(name, task["headlines"], options.metric, aggregates)
        for name, task in tasks.items()
    }
    scenarios = Scenarios.collect(
        _scenario(name, each, built["is_one"], recipe.apply_chat_template)
        for name, task in tasks.items()
        for each in task["documents"]
    )
    warnings = list(dict.fromkeys(_doubts(tasks, options)))
    baselines = {ORACLE: Component(name=ORACLE)}
    if miss := origin.ask("oracle_miss", headlines=headlines):
        del baselines[ORACLE]
        if miss[1] > 0:
            warnings.append(f"there is no oracle: {miss[0]}'s own target fails document {miss[1]}")
    firsts = [task["documents"][0] for task in tasks.values()]
    if all(len(each.get("continuations", ())) > 1 for each in firsts):
        baselines[FIRST_CHOICE] = Component(name=FIRST_CHOICE)
    written = {
        "recipe": recipe.content(),
        "metric": options.metric,
        "headlines": headlines,
        "repeats": max(task["repeats"] for task in tasks.values()),
        "shots": sorted({task["shots"] for task in tasks.values()}),
        "gated": built["gated"],
        "left_out": built["left_out"],
    }
    # A tag, and a group that says nothing, get the mean of their tasks.
    scored = {each.partition(",")[0] for each in headlines.values()}
    rules = [each for each in aggregates if each[0] in scored] or aggregates
    is_by_size = len(tasks) == 1 or bool(rules and rules[0][2])
    method = Method(
        scorer=built_in(LM_EVAL, written, request.versions, "options"),
        baselines=baselines,
        checks={CUT_OFFS: request.versions[CUT_OFFS]},
        weights={} if is_by_size else dict.fromkeys(tasks, 1 / len(tasks)),
    )
    return method, scenarios, warnings


def _headline(task: str, fit: list[str], named: str | None, aggregates: list[Any]) -> str:
    """The one that the user names, or else the group's, or else the task's first."""
    if not fit:
        raise BenchlockError(
            f"{task} has no metric that gives each document a value from 0 to 1, "
            "so it could have no interval or paired test, and is refused"
        )
    if named:
        wanted = [each for each in fit if named in (each, *each.split(","), f"{each},none")]
        if not wanted:
            raise BenchlockError(f"options.metric: {task} can be scored by {' or '.join(fit)}")
        return wanted[0]
    of_group = (
        each
        for metric, filters, _ in aggregates
        for each in fit
        if each.partition(",")[0] == metric
        and (not filters or (each.partition(",")[2] or "none") in filters)
    )
    return next(of_group, fit[0])


def _doubts(tasks: Json, options: Options) -> Iterator[str]:
    if fixed := [k for k, task in tasks.items() if options.num_fewshot and not task["shots"]]:
        yield f"num_fewshot does not apply to {listed(fixed)}, whose own file says 0"
    for task in tasks.values():
        if unsent := sorted(task["documents"][0].get("generation", {}).keys() - _SETTINGS):
            yield f"the task's {listed(unsent)} is not sent; set it for the model"


def _scenario(task: str, document: Json, is_one: bool, is_chat: bool) -> Scenario:
    doc_id, contexts = document["doc_id"], document["contexts"]
    opening: dict[str, Any] = {"prompt": contexts[0], "is_raw": True}
    if texts := document.get("continuations", ()):
        if is_chat:
            raise BenchlockError(
                f"options.apply_chat_template: {task} asks for likelihoods, which are taken on "
                "raw text; leave the option out for it"
            )
    elif is_chat:
        opening = _conversation(task, json.loads(contexts[0]))
    generation = {}
    if settings := document.get("generation"):
        stop = list(filter(None, settings["until"]))[:_MOST_STOPS]
        generation = {
            "max_tokens": settings["max_gen_toks"],
            "temperature": settings.get("temperature", float(settings["do_sample"])),
            **({"stop": stop} if stop else {}),
        }
    return Scenario(
        id=str(doc_id) if is_one else f"{task}/{doc_id}",
        **opening,
        continuations=[
            Continuation(None if context == contexts[0] else context, text)
            for context, text in zip(contexts, texts, strict=False)
        ],
        generation=generation,
        target=document["target"],
        inputs={"task": task, "doc_id": doc_id, "doc": document["doc"], "hash": document["hash"]},
        slices={} if is_one else {TASK: task},
    )


def _conversation(task: str, messages: list[dict[str, str]]) -> dict[str, Any]:
    *earlier, last = messages
    if last["role"] != "user":
        raise BenchlockError(
            f"options.apply_chat_template: {task} begins the model's reply for it, "
            "which only raw text can do; leave the option out for it"
        )
    system = earlier.pop(0)["content"] if earlier and earlier[0]["role"] == "system" else None
    return {"system": system, "messages": earlier, "prompt": last["content"]}
