"""Writing the recorded traces of an experiment as ATIF files."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from benchlock.analysis.trials import read_trials
from benchlock.errors import BenchlockError
from benchlock.exchange.atif import Json, to_atif
from benchlock.pipeline.rebuild import derived
from benchlock.solvers import solver_for
from benchlock.store.files import shown, write_file
from benchlock.store.lookup import find_run
from benchlock.store.runs import Purpose
from benchlock.store.snapshot import ReportedRun
from benchlock.store.store import Store


def export_atif(store: Store, reference: str | None, folder: Path) -> int:
    """One file for each answered trial of one run, or of every model's. Returns how many."""
    snapshot, _ = derived(store)
    runs = [each for each in snapshot.reported_runs if not each.is_baseline]
    written = 0
    for reported in [find_run(snapshot.reported_runs, reference)] if reference else runs:
        for name, trajectory in _trajectories(store, reported):
            try:
                write_file(folder / reported.id / name, json.dumps(trajectory, indent=2) + "\n")
            except OSError as error:
                raise BenchlockError(
                    f"{shown(folder)} cannot be written: {error.strerror}"
                ) from None
            written += 1
    if not written:
        raise BenchlockError(
            f"{store.experiment} has no trace to export: only an agent's answered trials have one"
        )
    return written


def _trajectories(store: Store, reported: ReportedRun) -> Iterator[tuple[str, Json]]:
    if not reported.run:
        return
    solver, model = None, reported.model
    if reported.was_prompted:
        solver = solver_for(reported.plan, reported.model, reported.condition)
        model = solver.model.name
    agent = {"name": "benchlock", "version": version("benchlock"), "model_name": model}
    if solver and (outside := solver.condition.agent):
        agent |= {"name": outside.name, "version": outside.version or "unknown"}
    if reported.purpose is Purpose.IMPORT and "agent" in (notes := reported.run.notes):
        agent |= {"name": notes["agent"], "version": notes["agent_version"]}
    run = {"experiment": store.experiment, "run_id": reported.id, "condition": reported.condition}
    trials = read_trials(store, reported.id, reported.scenarios.position)
    for scenario in reported.scenarios:
        system = solver.system(scenario) if solver else None
        for trial in trials[scenario.id]:
            if trial.trace:
                keys = {**run, "scenario_id": scenario.id, "repeat": trial.repeat}
                name = f"{quote(scenario.id, safe='')}.{trial.repeat}.json"
                yield name, to_atif(trial, system, scenario.prompt, agent, keys)
