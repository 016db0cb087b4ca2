"""A user's own function under test."""

import pytest

from benchlock.models.application import Application

ASYNC = """
import asyncio, sys
from helpers import double

async def answer(prompt, factor):
    await asyncio.sleep(0)
    print("thinking")
    assert "benchlock" not in sys.modules
    return {"text": double(prompt, factor), "cost_usd": 0.25, "sources": ["a"]}
"""
UNWELL = """
import os, sys, time

def answer(prompt):
    number = int(prompt.split()[1])
    if os.path.exists("unwell"):
        if number == 1:
            raise KeyError(os.environ["APP_KEY"])
        if number in (2, 3):
            (sys.exit if number == 2 else os._exit)(0)
        time.sleep(600 * (number == 4))
        if number == 5:
            return None
    return str(2 * number)
"""


def application(workspace, source, size=2, execution=None, **keys):
    workspace.write("app.py", source)
    model = {"provider": "python", "function": "app.py:answer", "concurrency": 1}
    workspace.write("conf/models/mine.yaml", {"mine": model | keys})
    workspace.doubling(size, execution=execution or {})


def test_it_is_capped_recorded_and_frozen(workspace):
    workspace.write("helpers.py", "double = lambda text, by: str(by * int(text.split()[1]))\n")
    application(workspace, ASYNC, extra_body={"factor": 2})
    workspace.run("grant", "--calls", 1)
    workspace.run("run", status=3)
    workspace.run("grant", "--calls", 2)
    workspace.run("run")

    mine = workspace.standing()
    assert (mine["score"], mine["spend"]["calls"], mine["spend"]["cost_usd"]) == (1, 2, 0.5)
    [call] = workspace.sql("select request_json, response_json from calls where scenario_id = '1'")
    assert call["response_json"]["sources"] == ["a"]
    assert call["request_json"] == {
        "model": "app.py:answer",
        "messages": [{"role": "user", "content": "Double 1"}],
        "arguments": {"factor": 2},
    }
    workspace.run("verify")

    workspace.edit("helpers.py", "by *", "1 + by *")
    assert "helpers.py changed" in workspace.run("gate", "--threshold", "1", status=2).err


def test_whatever_befalls_it_loses_one_trial(workspace, monkeypatch):
    monkeypatch.setenv("APP_KEY", "a-secret-of-the-app")
    application(workspace, UNWELL, size=6, execution={"timeout_s": 2}, api_key_env="APP_KEY")
    unwell = workspace.write("unwell", "")
    workspace.run("run", "--yes", status=3)

    trials = workspace.sql("select loss from trials where model = 'mine' order by scenario_id")
    *losses, last = (each["loss"] for each in trials)
    causes = [
        "raised KeyError at app.py line 8: '[redacted]'",
        "raised SystemExit",
        "ended its process with status 0",
        "took over 2 s",
        "must return text",
    ]
    assert [cause in loss for cause, loss in zip(causes, losses, strict=True)] == [True] * 5
    assert last is None

    unwell.unlink()
    workspace.run("run", "--yes")
    assert (workspace.standing()["score"], workspace.standing()["spend"]["calls"]) == (1, 11)


def test_a_system_prompt_is_never_dropped(workspace):
    application(workspace, "def answer(prompt): return '2'", size=1)
    workspace.edit("suites/sums/suite.yaml", "target:", "system: Be brief.\ntarget:")
    assert "a parameter `system`" in workspace.run("run", "--draft", "--yes", status=3).err

    workspace.write("app.py", "def answer(prompt, system): return str(len(system.split()))")
    workspace.run("run", "--yes")
    assert workspace.standing()["score"] == 1


@pytest.mark.parametrize(
    ("source", "keys", "cause"),
    [
        ("import absent", {}, "cannot be imported: ModuleNotFoundError at app.py line 1"),
        ("", {"function": "other.py:answer"}, "other.py:answer names no file"),
        ("", {"function": None}, "go together"),
    ],
)
def test_one_that_cannot_be_called_binds_nothing(workspace, source, keys, cause):
    application(workspace, source)
    model = {"provider": "python", "function": "app.py:answer"} | keys
    workspace.write("conf/models/mine.yaml", {"mine": model})

    assert cause in workspace.run("run", "--yes", status=2).err
    assert not list(workspace.root.glob("data/sums/runs/*"))


def test_its_source_is_all_that_it_imports_from_the_project(workspace):
    files = {
        "src/bot/__init__.py": "",
        "src/bot/app.py": "import json, settings\nfrom . import search\nfrom .text.clean import f",
        "src/bot/search.py": "def later():\n    from bot.index import load",
        "src/bot/index.py": "from . import search",
        "src/bot/text/clean.py": "",
        "settings.py": "",
    }
    for name, text in (files | {"src/bot/unused.py": ""}).items():
        workspace.write(name, text)

    found = Application.at(workspace.root, "src/bot/app.py:answer")

    assert list(found.source) == sorted(files)
    assert found.entry == (str(workspace.root / "src"), str(workspace.root), "bot.app", "answer")


def test_what_it_raises_names_no_home_folder(workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace.root.parent))
    source = "import os\ndef answer(prompt): open(os.path.abspath('../index.db'))"
    application(workspace, source, size=1)
    workspace.run("run", "--yes", status=3)
    assert "No such file or directory: '~/index.db'" in workspace.standing()["cause"]
