"""Writing the recorded traces of an experiment as ATIF files."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from benchlock.errors import BenchlockError
from benchlock.formats.atif import Json, to_atif
from benchlock.pipeline.rebuild import derived
from benchlock.plan.lookup import find_run
from benchlock.plan.roster import Entrant
from benchlock.plan.runs import Purpose
from benchlock.plan.store import Store
from benchlock.results.trials import read_trials
from benchlock.runner.prompting import Prompter
from benchlock.tables.files import shown, write_file


def export_atif(store: Store, reference: str | None, folder: Path) -> int:
    """One file for each answered trial of one run, or of every model's. Returns how many."""
    roster, _ = derived(store)
    runs = [each for each in roster.entrants if not each.is_baseline]
    written = 0
    for entrant in [find_run(roster.entrants, reference)] if reference else runs:
        for name, trajectory in _trajectories(store, entrant):
            try:
                write_file(folder / entrant.id / name, json.dumps(trajectory, indent=2) + "\n")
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


def _trajectories(store: Store, entrant: Entrant) -> Iterator[tuple[str, Json]]:
    if not (entrant.run and entrant.plan.has_agents):
        return
    prompter, model = None, entrant.model
    if entrant.was_prompted:
        prompter = Prompter(entrant.plan, entrant.model, entrant.condition)
        model = entrant.plan.request.models[entrant.model].name
    agent = {"name": "benchlock", "version": version("benchlock"), "model_name": model}
    if notes := entrant.run.notes if entrant.purpose is Purpose.IMPORT else None:
        agent |= {"name": notes["agent"], "version": notes["agent_version"]}
    run = {"experiment": store.experiment, "run_id": entrant.id, "condition": entrant.condition}
    trials = read_trials(store, entrant.id, entrant.scenarios.position)
    for scenario in entrant.scenarios:
        system = prompter.system(scenario) if prompter else None
        for trial in trials[scenario.id]:
            if trial.trace:
                keys = {**run, "scenario_id": scenario.id, "repeat": trial.repeat}
                name = f"{quote(scenario.id, safe='')}.{trial.repeat}.json"
                yield name, to_atif(trial, system, scenario.prompt, agent, keys)
