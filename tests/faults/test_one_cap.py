"""Eight processes spend from one allowance that is smaller than the work."""

import pytest
from support.faults import Command, Gate, bill

MODELS = ["one", "two", "three", "four"]
SIZE = 30
# As the scripted endpoint reports its usage, and the workspace prices it.
USD_PER_CALL = 140e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cap", "at_first", "fewest", "most"),
    # Under so few dollars, a model's first call goes alone.
    [(["--calls", 70], 3, 70, 70), (["--usd", 0.01], 1, 50, int(0.01 / USD_PER_CALL))],
)
def test_eight_processes_never_pass_the_cap_or_repeat_a_trial(
    workspace, endpoint, cap, at_first, fewest, most
):
    workspace.doubling(
        SIZE, models=MODELS, generation={"max_tokens": 16}, execution={"concurrency": 3}
    )
    workspace.run("grant", *cap)
    endpoint.script = gate = Gate(0)
    # Two for each run, so that they contend both for a run and for the allowance.
    commands = [Command(workspace, "run", "--yes", "--models", name) for name in MODELS * 2]
    gate.wait_for(at_first * len(MODELS))
    gate.open()
    outcomes = [command.finish(None) for command in commands]

    assert {outcome.status for outcome in outcomes} in ({3}, {0, 3})
    assert any("no room for another call" in outcome.text for outcome in outcomes)
    assert fewest <= endpoint.calls <= most

    workspace.run("grant", "--calls", SIZE * len(MODELS))
    workspace.run("run")
    assert set(bill(endpoint).values()) == {1}
    assert [workspace.standing(name)["passed"] for name in MODELS] == [SIZE] * len(MODELS)
    assert workspace.results()["unplanned"] == []
    workspace.run("verify")
