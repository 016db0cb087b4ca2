"""The scenarios, and what the page needs to find any run's trial of one."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from benchlock.core.hashing import canonical_json
from benchlock.report.dashboard.scripts import Scripts, packed, packed_table, shard_bounds
from benchlock.report.dashboard.trials import TrialIndex
from benchlock.report.scoring import scorings
from benchlock.solvers import solver_for
from benchlock.store.images import media_type
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.runs import NO_CONDITION, Purpose
from benchlock.store.scenario_cells import OPTIONAL_COLUMNS
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import ReportedRun, Snapshot

_LONG = ["system", "prompt", "task", "target", "inputs", *OPTIONAL_COLUMNS]
_LONG_INPUT = 5_000
_LEFT_OUT = {
    "prompt": "(This suite's texts are long, and are left out. `benchlock view` adds them.)",
    "inputs": "{}",
}
_SHARED = {"repeats", "generation", "max_turns", "sandbox"}
# A plan holds these of a model, but no override of the model can set them.
_NO_KEYS = {"weights", "source", "uses"}


def write_grid(snapshot: Snapshot, trials: TrialIndex, scripts: Scripts, is_whole: bool) -> None:
    # Drafts, filtered runs and development cases each bring a set of scenarios of their own.
    sets: dict[str, dict[str, Any]] = {}
    requests: dict[object, dict[str, Any]] = {}
    runs, first = {}, 0
    for reported in snapshot.reported_runs:
        scenarios, repeats = reported.scenarios, reported.repeats
        name = scenarios.sent_hash + scenarios.labels_hash
        if name not in sets:
            sets[name] = _write_scenarios(reported, len(sets), scripts, is_whole)
        # A long history is mostly runs that asked alike.
        asked = name, reported.plan.hash, reported.model, reported.condition, reported.was_prompted
        if asked not in requests:
            requests[asked] = _request(reported)
        runs[reported.id] = {
            "set": sets[name]["number"],
            "first": first,
            "repeats": packed(pa.chunked_array([repeats], pa.int64())),
            "began": reported.run and reported.run.began,
            "scoring": reported.scoring_plan.scoring_hash,
            "subset": bool(reported.run and reported.run.subset),
            "overrides": overrides(reported, snapshot.history.head),
            **requests[asked],
        }
        first += sum(repeats)
    plans = (snapshot.plan, *(each.scoring_plan for each in snapshot.reported_runs))
    methods = {plan.scoring_hash: plan.scoring.method for plan in plans if plan}
    scored = {name: [each._asdict() for each in scorings(own)] for name, own in methods.items()}
    index = {"sets": list(sets.values()), "runs": runs, "scorings": scored}
    scripts.write("grid", index | vars(trials))


def _write_scenarios(
    reported: ReportedRun, number: int, scripts: Scripts, is_whole: bool
) -> dict[str, Any]:
    scenarios, starts, first = reported.scenarios, list[int](), 0
    has_pairs = any(each.minimal_pairs for each in reported.scoring_plan.scoring.method.members)
    for table in _shown(scenarios, is_whole):
        for start, stop in shard_bounds(table, _LONG):
            part = table[start:stop].select([*_LONG, "cluster"])
            # The halves of a pair are compared by their inputs.
            rows = packed_table(part if has_pairs else _without_repeats(part))
            scripts.write(f"scenarios-{number}-{len(starts)}", {"rows": rows})
            starts.append(first + start)
        first += len(table)
    return {
        "number": number,
        "ids": list(scenarios.position),
        "slices": packed(scenarios.column("slices")),
        "pairs": packed(scenarios.column("cluster")) if has_pairs else None,
        "shards": starts,
        "images": _write_images(scenarios, scripts),
    }


def _shown(scenarios: Scenarios, is_whole: bool) -> Iterable[pa.Table]:
    if not scenarios.is_long:
        return [scenarios.table]
    if is_whole:
        return scenarios.chunks()
    table = scenarios.select("task", "target", "cluster")
    for name in {*_LONG} - {*table.column_names}:
        cell = pa.scalar(_LEFT_OUT.get(name), pa.string())
        table = table.append_column(name, pa.repeat(cell, len(table)))
    return [table]


def _without_repeats(scenarios: pa.Table) -> pa.Table:
    """A long input that its prompt holds word for word is shown there alone."""
    if pc.max(pc.binary_length(scenarios["inputs"])).as_py() < _LONG_INPUT:
        return scenarios
    cells = []
    for prompt, inputs in rows_of(scenarios, "prompt", "inputs"):
        values = from_json(inputs)
        for name, value in values.items():
            if isinstance(value, str) and len(value) >= _LONG_INPUT and value in prompt:
                values[name] = f"({len(value):,} characters, shown in the prompt)"
        cells.append(canonical_json(values))
    return scenarios.drop_columns("inputs").append_column("inputs", pa.array(cells))


def _write_images(scenarios: Scenarios, scripts: Scripts) -> dict[str, str]:
    """By each image's hash, the ending of its file."""
    endings = {}
    for name, data in sorted(scenarios.images.items()):
        endings[name] = str(media_type(data)).removeprefix("image/")
        (scripts.folder / "images").mkdir(exist_ok=True)
        (scripts.folder / "images" / f"{name}.{endings[name]}").write_bytes(data)
    return endings


def _request(reported: ReportedRun) -> dict[str, Any]:
    """What the run added to each scenario's own system prompt, its settings and its agent."""
    if not reported.was_prompted:
        return {"system": {"values": [None]}, "settings": None}
    solver = solver_for(reported.plan, reported.model, reported.condition)
    # Only a scenario's task can change what is added.
    asked = reported.scenarios
    scenarios = asked if any(asked.tasks) else asked.pick(islice(asked.position, 1))
    added = [solver.system(replace(each, system=None)) for each in scenarios]
    agent = reported.plan.request.conditions[reported.condition].agent
    return {
        "system": packed(pa.chunked_array([added], pa.string())),
        "settings": solver.encoder.sent,
        "agent": agent and " ".join(filter(None, [agent.name, agent.version])),
    }


def overrides(reported: ReportedRun, frozen: Plan | None) -> list[str] | None:
    """None where they chose other scenarios, addresses or used models: the record lacks how."""
    if not reported.was_prompted:
        return []
    if frozen is None:
        return list(_differences("", {}, _settings(reported.plan, reported)))
    if _was_redirected(reported, frozen):
        return None
    usual, own = _settings(frozen, reported), _settings(reported.plan, reported)
    if reported.model in frozen.request.models:
        models = [plan.request.models[reported.model] for plan in (frozen, reported.plan)]
        if _identities(models[0]) != _identities(models[1]):
            return None
        for settings, model in zip((usual, own), models, strict=True):
            settings["models"] = {reported.model: model.model_dump(exclude=_NO_KEYS)}
            settings["uses"] = {x: y.model_dump(exclude=_NO_KEYS) for x, y in model.uses.items()}
    if "sandbox" in usual:  # It is never removed whole, as it also holds the engine.
        own.setdefault("sandbox", {})
    return list(_differences("", usual, own))


def _was_redirected(reported: ReportedRun, frozen: Plan) -> bool:
    """Whether an override gave it other scenarios, another address or other mounts."""
    run, ours, usual = reported.run, reported.plan.request, frozen.request
    if run is None or reported.purpose is Purpose.PLANNED:
        return False
    if run.seen.readdressed or ours.sandbox.get("mounts") != usual.sandbox.get("mounts"):
        return True
    is_whole = reported.purpose in (Purpose.OVERRIDE, Purpose.AGAIN) and not run.subset
    return is_whole and ours.scenarios != usual.scenarios


def _identities(model: PlannedModel) -> dict[str, tuple[str | None, ...]]:
    """Of the models that it uses. A swap brings an address and a price, which no plan holds."""
    return {name: (each.provider, each.name) for name, each in model.uses.items()}


def _settings(plan: Plan, reported: ReportedRun) -> dict[str, Any]:
    settings = plan.request.model_dump(include=_SHARED, exclude_defaults=True)
    condition = plan.request.conditions.get(reported.condition)
    if condition and (condition.content() or reported.condition != NO_CONDITION):
        settings["conditions"] = {reported.condition: condition.content()}
    return settings


def _differences(prefix: str, usual: Mapping[str, Any], own: Mapping[str, Any]) -> Iterator[str]:
    removed = [name for name in usual if name not in own]
    if any(usual[name] is None for name in removed):  # Hydra removes a null only with its parent.
        yield f"~{prefix[:-1]}"
        usual, removed = {}, []
    yield from (f"~{prefix}{name}" for name in removed)
    for name, value in own.items():
        if name in usual and usual[name] == value:
            continue
        before = usual[name] if isinstance(usual.get(name), dict) else {}
        if isinstance(value, dict) and (value or before):
            yield from _differences(f"{prefix}{name}.", before, value)
        else:
            yield f"{prefix}{name}={_literal(value)}"


def _literal(value: Any) -> str:
    """In Hydra's grammar, where a backslash is special only before a quote or `${`."""
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_literal(each)}" for name, each in value.items()) + "}"
    if isinstance(value, str):
        plain = re.sub(r"(\\*)(\$\{|\")", r"\1\1\\\2", value)
        return '"' + re.sub(r"(\\+)\Z", r"\1\1", plain) + '"'
    return json.dumps(value)
