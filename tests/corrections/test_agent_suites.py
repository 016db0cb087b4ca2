import pytest
from support.agents import FILE, running, turn_of

pytestmark = pytest.mark.needs("bwrap")
REASON = ("--reason", "a correction")


def test_the_recorded_oracle_must_pass_the_new_scoring(workspace, endpoint):
    def write(pattern):
        task = {"id": "greet", "intent": "Say hello.", "oracle": ["sh -c 'echo hello'"]}
        task["assert"] = [{"ran": pattern}]
        workspace.write(FILE, {"cli": "cat", "help_modes": ["none"], "tasks": [task]})

    replies = [running("printf hello"), "Done."]
    endpoint.script = lambda request: replies[turn_of(request)]
    write("echo")
    workspace.experiment("memo", "memo")
    workspace.run("run", "--yes")
    workspace.run("pin", "mine", "greet", "--verdict", "pass")
    assert "should pass" in workspace.run("check", status=1).out

    write("printf")
    assert "the recorded oracle fails greet" in workspace.run("amend", *REASON, status=2).err
    write("echo|printf")
    workspace.run("amend", *REASON)
    workspace.run("amend", *REASON, "--withhold", "mine:greet")
    now = workspace.standing(experiment="memo")
    assert (now["findings"]["earlier"][0]["passed"], now["passed"]) == (0, 1)
    assert workspace.sql("SELECT trace FROM trials WHERE model = 'mine'") == [{"trace": None}]
    workspace.run("run")
    workspace.run("verify")
    assert endpoint.calls == 2
