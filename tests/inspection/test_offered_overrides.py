"""The overrides in the dashboard's command give the plan that the run had."""

from contextlib import chdir

import pytest

from benchlock.cli.arguments import job_of
from benchlock.pipeline.generate import generate
from benchlock.report.dashboard.grid import overrides
from benchlock.store.runs import Purpose
from benchlock.store.snapshot import ReportedRun


@pytest.mark.parametrize(
    "given",
    [
        ["~generation.seed", "~models.mine.extra_body.a.b", "~conditions.terse.system"],
        ["~models.mine.extra_body", "~models.mine.generation", "models.mine.generation.seed=3"],
    ],
)
def test_a_key_that_an_override_removed_is_removed_again(workspace, given):
    workspace.model("mine", extra_body={"a": {"b": 1}}, generation={"top_p": None})
    workspace.doubling(1, generation={"seed": 1}, conditions={"terse": {"system": "Be brief."}})
    with chdir(workspace.root):
        frozen, own = (generate(job_of(each)).selected for each in ([], given))
        cell = {"id": "1", "model": "mine", "condition": "terse", "purpose": Purpose.OVERRIDE}
        run = ReportedRun(**cell, plan=own.plan, scoring_plan=own.plan, scenarios=own.scenarios)
        assert (
            generate(job_of(overrides(run, frozen.plan))).selected.plan == own.plan != frozen.plan
        )
