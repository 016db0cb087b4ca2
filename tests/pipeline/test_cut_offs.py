import threading

import pytest
from support.endpoint import completion
from support.workspace import double, number_in

from benchlock.pipeline.corrections import amend

EXPERIMENT = "conf/experiment/sums.yaml"
THINKING = completion("<think>Twice that would", "length")
OWN_CAPS = """\
from benchlock import Scenario

def make():
    for n in range(8):
        own = {"max_tokens": 50}
        yield Scenario(id=str(n), prompt=f"Double {n}", target=str(2 * n), generation=own)
"""


def thinker(request):
    return (
        THINKING if request["model"] == "mine" and request["max_tokens"] < 100 else double(request)
    )


def capped(workspace, script=thinker, concurrency=1, **keys):
    workspace.doubling(
        8, generation={"max_tokens": 50}, execution={"concurrency": concurrency}, **keys
    )
    workspace.endpoint.script = script


def test_the_run_stops_and_an_amendment_raises_the_cap(workspace, endpoint):
    capped(workspace)
    err = workspace.run("run", "--yes", status=3).err
    assert "cut off at 50 tokens, before any answer. Raise generation.max_tokens, then" in err
    assert endpoint.calls == 5

    workspace.edit(EXPERIMENT, "max_tokens: 50", "max_tokens: 40")
    workspace.run("amend", "--reason", "Less room", status=2)
    workspace.edit(EXPERIMENT, "max_tokens: 40", "max_tokens: 500")
    said = workspace.run("amend", "--reason", "Room to think").out
    assert "from 50 to 500" in " ".join(said.split())
    workspace.run("run", "--yes")
    assert workspace.standing()["passed"] == 8
    assert workspace.standing(kind="unplanned")["answered"] == 5
    workspace.run("verify")


def test_beside_a_model_that_answered_only_its_own_cap_can_rise(workspace, endpoint):
    capped(workspace, models=["mine", "other"])
    assert "Raise models.mine.generation" in workspace.run("run", "--yes", status=3).err
    workspace.edit(EXPERIMENT, "max_tokens: 50", "max_tokens: 500")
    assert "other has answered" in workspace.run("amend", "--reason", "Room", status=2).err

    workspace.edit(EXPERIMENT, "max_tokens: 500", "max_tokens: 50")
    workspace.model("mine", generation={"max_tokens": 500})
    workspace.run("amend", "--reason", "Room")
    workspace.run("run", "--yes")
    assert (workspace.standing()["passed"], endpoint.calls) == (8, 5 + 8 + 8)


@pytest.mark.slow
@pytest.mark.parametrize("file", [EXPERIMENT, "conf/models/mine.yaml"])
def test_a_scenarios_own_cap_is_the_one_to_raise(workspace, endpoint, file):
    """As in lm-eval's tasks, it lies below the default cap."""
    workspace.write("suites/sums/make.py", OWN_CAPS)
    workspace.write("suites/sums/suite.yaml", {"generator": "make.py:make"})
    workspace.experiment("sums", "sums", execution={"concurrency": 1})
    endpoint.script = thinker
    assert "cut off at 50 tokens" in workspace.run("run", "--yes", status=3).err

    indent = "  " * (file != EXPERIMENT)
    text = (workspace.root / file).read_text()
    workspace.write(file, f"{text}{indent}generation: {{max_tokens: 40}}\n")
    workspace.run("amend", "--reason", "Less room", status=2)
    workspace.edit(file, "max_tokens: 40", "max_tokens: 200")
    workspace.run("amend", "--reason", "Room to think")
    workspace.run("run", "--yes")
    assert workspace.standing()["passed"] == 8
    workspace.run("verify")


def test_run_again_it_goes_on_and_samples_nothing_twice(workspace, endpoint):
    capped(workspace)
    workspace.run("run", "--yes", status=3)
    workspace.run("run", "--yes")
    assert (workspace.standing()["score"], endpoint.calls) == (0, 8)


def test_an_answer_that_was_in_flight_lets_the_run_go_on(workspace, endpoint):
    five_are_cut_off = threading.Event()

    def script(request):
        if number_in(request) == 6:
            threading.Timer(0.3, five_are_cut_off.set).start()
        if number_in(request) > 1:
            return THINKING
        five_are_cut_off.wait(60)
        return double(request)

    capped(workspace, script, concurrency=2)
    # So near a dollar cap, the first call would go alone.
    workspace.run("grant", "--calls", 8)
    workspace.run("run")
    assert (workspace.standing()["passed"], endpoint.calls) == (1, 8)


def test_a_reply_that_shows_part_of_an_answer_stands(workspace, monkeypatch):
    capped(workspace, lambda request: completion("It is 1 1 1", "length"))
    workspace.run("run", "--yes")
    workspace.edit(EXPERIMENT, "max_tokens: 50", "max_tokens: 500")
    assert "benchlock fork" in workspace.run("amend", "--reason", "Room", status=2).err

    monkeypatch.setattr(amend, "shows_answer", lambda reply: False)
    workspace.run("amend", "--reason", "Past the rule")
    assert "which had answered" in workspace.run("verify", status=1).out


@pytest.mark.parametrize(
    "closing", [["publish"], ["amend", "--withhold", "mine:1", "--reason", "x"]]
)
def test_a_run_that_is_published_or_withheld_stands(workspace, closing):
    capped(workspace)
    workspace.run("run", "--yes", status=3)
    workspace.run("run", "--yes")
    workspace.run(*closing)
    workspace.edit(EXPERIMENT, "max_tokens: 50", "max_tokens: 500")
    assert "benchlock fork" in workspace.run("amend", "--reason", "Room", status=2).err
