"""The scenarios, and what the page needs to find any run's trial of one."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from benchlock.report.dashboard.overrides import overrides
from benchlock.report.dashboard.scripts import Scripts, packed, packed_table, shard_bounds
from benchlock.report.dashboard.trials import TrialIndex
from benchlock.runner.encoding import Encoder
from benchlock.store.hashing import canonical_json
from benchlock.store.images import media_type
from benchlock.store.parquet import rows_of
from benchlock.store.scenarios import OPTIONAL_COLUMNS, Scenarios
from benchlock.store.snapshot import ReportedRun, Snapshot

_LONG = ["system", "prompt", "task", "target", "inputs", *OPTIONAL_COLUMNS]
_LONG_INPUT = 5_000


def write_grid(snapshot: Snapshot, trials: TrialIndex, scripts: Scripts) -> None:
    # Drafts, filtered runs and development cases each bring a set of scenarios of their own.
    sets: dict[str, dict[str, Any]] = {}
    runs, first = {}, 0
    for reported in snapshot.reported_runs:
        scenarios, repeats = reported.scenarios, reported.repeats
        name = scenarios.sent_hash + scenarios.labels_hash
        if name not in sets:
            sets[name] = _write_scenarios(reported, len(sets), scripts)
        runs[reported.id] = {
            "set": sets[name]["number"],
            "first": first,
            "repeats": packed(pa.chunked_array([repeats], pa.int64())),
            "began": reported.run and reported.run.began,
            "subset": bool(reported.run and reported.run.subset),
            "overrides": overrides(reported, snapshot.history.head),
            **_request(reported),
        }
        first += sum(repeats)
    index = {"sets": list(sets.values()), "runs": runs}
    scripts.write("grid", index | vars(trials))


def _write_scenarios(reported: ReportedRun, number: int, scripts: Scripts) -> dict[str, Any]:
    table, starts = reported.scenarios.table, []
    has_pairs = reported.scoring_plan.scoring.method.minimal_pairs
    for shard, (start, stop) in enumerate(shard_bounds(table, _LONG)):
        part = table[start:stop].select([*_LONG, "cluster"])
        # The halves of a pair are compared by their inputs.
        rows = packed_table(part if has_pairs else _without_repeats(part))
        scripts.write(f"scenarios-{number}-{shard}", {"rows": rows})
        starts.append(start)
    return {
        "number": number,
        "ids": table["scenario_id"].to_pylist(),
        "slices": packed(table["slices"]),
        "pairs": packed(table["cluster"]) if has_pairs else None,
        "shards": starts,
        "images": _write_images(reported.scenarios, scripts),
    }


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
    encoder = Encoder(reported.plan, reported.model, reported.condition)
    # Only a scenario's task can change what is added.
    table = reported.scenarios.table
    scenarios = Scenarios(
        table if any(reported.scenarios.tasks) else table[:1], reported.scenarios.images
    )
    added = [encoder.solver.system(replace(each, system=None)) for each in scenarios]
    agent = reported.plan.request.conditions[reported.condition].agent
    return {
        "system": packed(pa.chunked_array([added], pa.string())),
        "settings": encoder.sent,
        "agent": agent and " ".join(filter(None, [agent.name, agent.version])),
    }
