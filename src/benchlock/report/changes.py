"""What became of each scenario between an earlier run and a later one, paired by id."""

import json
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace
from string import digits
from typing import Any

import numpy as np
import pyarrow as pa

from benchlock.core.scenario import ASSERT, THRESHOLD
from benchlock.core.versions import ASSERTIONS, LM_EVAL
from benchlock.report.outcomes import Outcomes
from benchlock.report.statistics.tally import Mask
from benchlock.scorers.templated import columns_used
from benchlock.store.parquet import rows_of
from benchlock.store.plan import in_suite, suite_of
from benchlock.store.scenario_cells import OPTIONAL_COLUMNS
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import ReportedRun

_WORDING = ("system", "prompt", *OPTIONAL_COLUMNS)


@dataclass(frozen=True)
class Changes:
    """Each list holds scenarios' ids."""

    since: str
    """The earlier run."""
    new_failures: list[str]
    undecided: list[str]
    """New failures or not, as the trials that either run lacks would have gone."""
    fixed: list[str]
    reworded: list[str]
    redefined: list[str]
    """Their label, checks or setup changed."""
    added: list[str]
    removed: list[str]


def renumbered(old: Outcomes, new: Outcomes) -> Outcomes:
    """The earlier run under the later one's ids, where both only number their rows.

    A case is then known by what it asks, so one that is inserted shifts no other.
    """
    before, after = old.reported.scenarios, new.reported.scenarios
    if before is after or not (are_numbered(before) and are_numbered(after)):
        return old
    names: dict[str, str] = {}
    # Each pass pairs only what the earlier ones left, and the last goes by number alone.
    for key in ((*_WORDING, "inputs"), _WORDING, ("inputs",), ("scenario_id",)):
        free, paired = defaultdict[str, deque[str]](deque), set(names.values())
        for name, *cells in rows_of(after.table, "scenario_id", *key):
            if name not in paired:
                free[repr((name.rstrip(digits), cells))].append(name)
        for name, *cells in rows_of(before.table, "scenario_id", *key):
            if name not in names and (alike := free[repr((name.rstrip(digits), cells))]):
                names[name] = alike.popleft()
    ids = [
        names.get(name) or name + " (as it was)" * (name in after.position)
        for name in before.position
    ]
    column = before.table.schema.get_field_index("scenario_id")
    field = before.table.field(column)
    table = before.table.set_column(column, field, pa.array(ids, field.type))
    return replace(old, reported=replace(old.reported, scenarios=Scenarios(table, before.images)))


def are_numbered(scenarios: Scenarios) -> bool:
    """Whether they count from 1, in each suite of a battery."""
    counts = Counter[str]()
    for name in scenarios.position:
        counts[suite := name.rstrip(digits)] += 1
        if name != f"{suite}{counts[suite]}" or suite not in ("", in_suite(suite_of(name), "")):
            return False
    return True


def changes_since(old: Outcomes, new: Outcomes) -> Changes:
    before, after = old.reported, new.reported
    then, now = _verdicts(old), _verdicts(new)
    certain, undecided = new_failures(old, new, np.ones_like(new.judged))
    return Changes(
        since=before.id,
        new_failures=certain,
        undecided=undecided,
        fixed=[name for name in now if now[name] == {True} and False in then.get(name, ())],
        reworded=_differing(_wordings(before), _wordings(after)),
        redefined=_differing(_definitions(before), _definitions(after)),
        added=[name for name in now if name not in then],
        removed=[name for name in then if name not in now],
    )


def new_failures(old: Outcomes, new: Outcomes, counts: Mask) -> tuple[list[str], list[str]]:
    """Among the trials that count: the certain ones, and those that hang on a missing trial."""
    # A trial that the earlier run lost may have failed then too.
    at_its_worst = old.with_values(old.values, np.ones_like(old.judged))
    certain = _failing_anew(at_its_worst, new.supposing(True, counts))
    possible, known = _failing_anew(old, new.supposing(False, counts)), set(certain)
    return certain, [name for name in possible if name not in known]


def _failing_anew(old: Outcomes, new: Outcomes) -> list[str]:
    """Scenarios that fail and did not before, or that passed at times and now never do.

    One that the earlier run lacks counts too. Otherwise a new id would hide a failure.
    """
    before = _verdicts(old)
    return [
        name
        for name, now in _verdicts(new).items()
        if False in now
        and (False not in (then := before.get(name, ())) or (True in then and True not in now))
    ]


def _verdicts(run: Outcomes) -> dict[str, set[bool]]:
    """By scenario, which verdicts its trials had."""
    passes, failures = (run.per_scenario(run.judged & each) for each in (run.passed, ~run.passed))
    return {
        name: {verdict for verdict, count in ((True, passed), (False, failed)) if count}
        for name, passed, failed in zip(
            run.reported.scenarios.position, passes.tolist(), failures.tolist(), strict=True
        )
    }


def _wordings(run: ReportedRun) -> dict[str, Any]:
    return {name: cells for name, *cells in rows_of(run.scenarios.table, "scenario_id", *_WORDING)}


def criteria(run: ReportedRun) -> dict[str, Any]:
    """What each answer is held to: its label, the scorer, and the cells that the scorer reads."""
    found = {}
    for name, label, inputs in rows_of(run.scenarios.table, "scenario_id", "target", "inputs"):
        scorer = run.scoring_plan.scoring.method.of(name).scorer
        read = {ASSERT, THRESHOLD} if scorer.name == ASSERTIONS else columns_used([scorer])
        read = {"task", "doc"} if scorer.name == LM_EVAL else read
        options, cells = scorer.options, json.loads(inputs) if read else {}
        if scorer.name == LM_EVAL:
            # Its other options choose documents and examples, and decide no verdict.
            rules = {key: options["recipe"].get(key) for key in ("release", "definition")}
            options = rules | {"metric": options["headlines"][cells["task"]]}
        found[name] = label, scorer.name, options, {key: cells.get(key) for key in read}
    return found


def _definitions(run: ReportedRun) -> dict[str, Any]:
    """A task also holds the tool's help, which is the tool's change and not the task's."""
    rows, own = rows_of(run.scenarios.table, "scenario_id", "task"), criteria(run)
    return {name: (own[name], task and json.loads(task) | {"help": None}) for name, task in rows}


def _differing(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [name for name, value in after.items() if before.get(name, value) != value]
