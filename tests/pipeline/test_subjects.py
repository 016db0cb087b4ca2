"""A score is of one subject: other weights, another address or other files never share it."""

import pytest
from support.endpoint import Endpoint, completion
from support.teams import Clone
from support.workspace import double, number_in

from benchlock.store.plan import PlannedModel
from benchlock.store.runs import OTHER_ADDRESS, OTHER_FILES, OWN, Subject

APP = """\
import sys
from pathlib import Path

sys.path.insert(0, "src")
from bot import times


def answer(prompt):
    return str(times(int(prompt.split()[1]), int(Path("prompts/factor.txt").read_text())))
"""


def named(name, right_up_to=10):
    def reply(request):
        said = completion(double(request) if number_in(request) <= right_up_to else "0")
        said.body["model"] = name
        return said

    return reply


@pytest.fixture
def others():
    servers = Endpoint(), Endpoint()
    for server, right in zip(servers, (5, 9), strict=True):
        server.script = named("scripted-1", right)
    yield servers
    for server in servers:
        server.close()


def scores(workspace):
    rows = workspace.sql("SELECT kind, score FROM leaderboard WHERE model = 'mine' ORDER BY score")
    return [(row["kind"], row["score"]) for row in rows]


def half_done(workspace, **model):
    workspace.model("mine", **model)
    workspace.doubling(10, execution={"concurrency": 1})
    workspace.run("grant", "--calls", 5)
    workspace.run("run", status=3)
    workspace.run("grant", "--calls", 100)


@pytest.mark.parametrize(
    ("then", "now", "change"),
    [
        ({"tool": "1"}, {"tool": "2"}, "the tool was rebuilt"),
        ({"files": {"a": "1", "b": "1"}}, {"files": {"a": "1"}}, OTHER_FILES),
        ({"files": {"a": "1", "b": "1"}}, {"files": {"a": "1"}, "beside": {"b": "2"}}, None),
        ({"files": {"a": "1"}, "beside": {"b": "1"}}, {"files": {"a": "1", "b": "1"}}, None),
        ({"address": "1"}, {"address": "2"}, None),
        ({"address": "1"}, {"address": "2", "readdressed": [OWN]}, OTHER_ADDRESS),
        ({"address": "1", "readdressed": [OWN]}, {"address": "2"}, OTHER_ADDRESS),
        ({}, {"address": "2", "readdressed": [OWN]}, OTHER_ADDRESS),
        ({"uses": {"unpinned": "1"}}, {"uses": {"unpinned": "2"}}, OTHER_ADDRESS),
    ],
)
def test_what_makes_a_model_with_a_revision_another_subject(then, now, change):
    keys = {"provider": "openai", "name": "m"}
    model = PlannedModel(**keys, revision="1", uses={"unpinned": keys})
    assert Subject(**now).change_since(Subject(**then), model) == change


@pytest.mark.parametrize("revision", [None, "step-100"])
def test_a_sweep_over_addresses_makes_a_run_of_each(workspace, endpoint, others, revision):
    workspace.model("mine", revision=revision)
    workspace.doubling(10)
    endpoint.script = named("scripted-1", 1)
    sweep = f"models.mine.base_url={endpoint.url},{others[0].url},{others[1].url}"
    for _ in range(2):
        workspace.run("run", "-m", sweep, "--yes")
        assert [each.calls for each in (endpoint, *others)] == [10, 10, 10]
    assert scores(workspace) == [("planned", 0.1), ("unplanned", 0.5), ("unplanned", 0.9)]
    workspace.run("verify")
    assert "another address" in workspace.run("gate", "--threshold", "80%", status=2).err
    for server, status in ((endpoint, 1), (others[1], 0)):
        override = f"models.mine.base_url={server.url}"
        workspace.run("gate", override, "--threshold", "80%", status=status)


def test_a_sweep_over_revisions_makes_a_run_of_each(workspace, endpoint):
    workspace.doubling(2)
    workspace.run("run", "-m", "models.mine.revision=null,100,200", "--yes")
    assert endpoint.calls == 6
    assert len(workspace.results()["unplanned"]) == 2


def test_a_model_outside_the_plan_follows_its_variable(workspace, endpoint, others, monkeypatch):
    workspace.doubling(10)
    workspace.model("other", base_url=None, base_url_env="OTHER_URL")
    for server in others:
        monkeypatch.setenv("OTHER_URL", server.url)
        workspace.run("run", "models=[other]", "--yes")
        assert server.calls == 10


def test_a_run_stops_when_its_replies_name_another_model(workspace, endpoint):
    half_done(workspace)
    endpoint.script = named("scripted-2", 0)
    assert "'scripted-2'" in workspace.run("run", status=3).err
    assert (endpoint.calls, workspace.standing()["answered"]) == (6, 5)
    endpoint.script = double
    workspace.run("run")
    assert workspace.standing()["served_models"] == ["scripted-1"]
    assert scores(workspace) == [("planned", 1)]
    workspace.run("verify")


def test_a_router_can_say_that_it_varies_after_it_has_answered(workspace, endpoint):
    half_done(workspace)
    endpoint.script = named("scripted-2")
    workspace.model("mine", varies=True)
    workspace.run("amend", "--reason", "It is a router")
    workspace.run("run")
    assert (endpoint.calls, scores(workspace)) == (10, [("planned", 1)])
    workspace.run("verify")


def test_a_server_that_moves_needs_a_revision(workspace, others):
    half_done(workspace)
    workspace.model("mine", base_url=others[1].url)
    for flags in (["--yes"], ["--dry-run"]):
        assert "`revision`" in workspace.run("run", *flags, status=2).err
    workspace.model("mine", base_url=others[1].url, revision="step-100")
    workspace.run("amend", "--reason", "The same weights, on another port")
    workspace.run("run")
    assert (others[1].calls, scores(workspace)) == (5, [("planned", 0.9)])
    workspace.run("verify")
    workspace.run("gate", "--threshold", "90%")
    workspace.model("mine", base_url=others[1].url, revision="step-200")
    assert "cannot be changed" in workspace.run("amend", "--reason", "Later", status=2).err
    assert "revision" in workspace.run("gate", "--threshold", "90%", status=2).err


def test_a_mistyped_address_binds_nothing(workspace, endpoint):
    closed = Endpoint()
    closed.close()
    workspace.model("mine", base_url=closed.url)
    workspace.doubling(3)
    workspace.run("run", "--yes", status=3)
    workspace.model("mine", base_url=f"{endpoint.url}/")
    workspace.run("run", "--yes")
    workspace.model("mine", base_url=endpoint.url.replace("127.0.0.1", "localhost"))
    workspace.run("run", "--yes")
    assert (endpoint.calls, workspace.standing()["score"]) == (3, 1)


def test_two_clones_that_finish_one_run_on_different_models_get_no_score(tmp_path, endpoint):
    ours = Clone.start(tmp_path / "ours", endpoint, 2, execution={"max_attempts": 1})
    endpoint.script = lambda request: None
    ours.run("run", "--yes", status=3)
    ours.commit()
    theirs = ours.clone(tmp_path / "theirs")
    for clone, name in ((ours, "scripted-1"), (theirs, "scripted-2")):
        endpoint.script = named(name)
        clone.run("run", "--yes")
        clone.commit()
    ours.merge(theirs)
    assert "several models" in ours.run("run", status=3).words


@pytest.fixture
def bot(tmp_path, endpoint):
    clone = Clone.start(tmp_path / "bot", endpoint, 2, execution={"concurrency": 1})
    clone.write("app.py", APP)
    clone.write("src/bot.py", "def times(a, b):\n    return a * b\n")
    clone.write("prompts/factor.txt", "2\n")
    clone.write("README.md", "A bot.\n")
    clone.write(
        "conf/models/mine.yaml", {"mine": {"provider": "python", "function": "app.py:answer"}}
    )
    return clone


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("src/bot.py", "*", "-"), ("prompts/factor.txt", "2", "3"), ("app.py", "[1]", "[1] + '0'")],
)
def test_other_files_are_another_application(bot, name, old, new):
    # Before they are committed, so that tracking a file is seen to change nothing.
    bot.run("run", "--yes")
    bot.commit()
    bot.run("gate", "--threshold", "100%")
    bot.edit(name, old, new)
    assert f"{name} changed" in bot.run("gate", "--threshold", "100%", status=2).err
    bot.run("verify")
    bot.run("run", "--yes")
    assert scores(bot) == [("unplanned", 0), ("planned", 1)]
    assert bot.standing(kind="unplanned")["reason"] == "the application's files changed"
    bot.run("gate", "--threshold", "100%", status=1)
    bot.git("checkout", name)
    bot.run("gate", "--threshold", "100%")
    assert name not in "".join(
        each.read_text() for each in bot.root.glob("data/*/runs/pl*/*/*.json")
    )


def test_depends_narrows_an_application_but_keeps_its_imports(bot):
    bot.edit("conf/models/mine.yaml", "python", "python\n  depends: [prompts]")
    bot.commit()
    bot.run("run", "--yes")
    bot.write("README.md", "A better bot.\n")
    bot.write("prompts/factor.txt", "").write_bytes(b"2\r\n")
    bot.run("gate", "--threshold", "100%")
    (bot.root / "src/bot.py").unlink()
    assert "1 file removed" in bot.run("gate", "--threshold", "100%", status=2).err


def test_an_application_above_the_project_keeps_its_own_keys(workspace, tmp_path):
    key = "zq7Lm2Xv9Rt4Kp8Wd3Hs"
    workspace.write("../.env", f"APP_API_KEY={key}\n")
    workspace.write("../lib/keys.py", "KEY = open('../.env').read().split('=')[1].strip()\n")
    bot = "from lib.keys import KEY\n\n\ndef answer(prompt):\n    raise KeyError(KEY)\n"
    workspace.write("../src/bot.py", bot)
    workspace.shell("git", "init", "--quiet", tmp_path)
    model = {"provider": "python", "function": "../src/bot.py:answer"}
    workspace.write("conf/models/mine.yaml", {"mine": model})
    workspace.doubling(1)
    printed = workspace.run("run", "--yes", status=3).text
    assert "KeyError" in printed
    assert key not in printed + str(workspace.sql("FROM calls"))


def test_a_run_stops_when_its_files_change_under_it(bot, monkeypatch):
    monkeypatch.setattr("benchlock.pipeline.subjects._WATCH_EVERY_S", 0)
    bot.edit("app.py", "    return", "    Path('README.md').write_text(prompt)\n    return")
    bot.commit()
    assert "README.md changed" in bot.run("run", "--yes", status=3).err
    assert bot.standing()["answered"] == 1


def test_the_gate_refuses_a_run_that_was_asked_otherwise(workspace):
    workspace.doubling(2, conditions={"plain": {"system": "Be brief."}})
    workspace.run("run", "--yes")
    workspace.edit("conf/experiment/sums.yaml", "brief", "wrong")
    assert "conditions.plain.system" in workspace.run("gate", "--threshold", "1", status=2).err


@pytest.mark.parametrize("keys", [{"generation": {"seed": 7}}, {"extra_body": {"seed": 7}}])
def test_each_repeat_has_its_own_seed(workspace, endpoint, keys):
    workspace.model("mine", **keys)
    workspace.doubling(2, repeats=3)
    workspace.run("run", "--yes")
    seeds = sorted(request["seed"] for request in endpoint.requests)
    assert seeds == [7, 7, 1_000_010, 1_000_010, 2_000_013, 2_000_013]
    workspace.run("verify")


def test_a_model_is_not_swapped_into_limits_that_a_successor_has_raised(workspace, endpoint):
    workspace.doubling(2)
    workspace.run("run", "--yes")
    workspace.run("fork", "sums-2", "generation.max_tokens=4000")
    workspace.model("hosted")
    swap = "run", "experiment=sums", "models=[hosted]"
    for flag in ("--yes", "--dry-run"):
        assert "experiment=sums-2" in workspace.run(*swap, flag, status=2).err
    assert endpoint.calls == 2
    workspace.run(*swap, "models.hosted.generation.max_tokens=512", "--yes")
