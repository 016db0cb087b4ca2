"""docs/support-bot.md, followed line by line. The bot's model and the judge are scripted."""

import re
import shlex

import pytest
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

COUNTS = re.compile(r"# bot (\d+), judge (\d+)$")
DOCUMENTED_URL = "http://127.0.0.1:9931/v1"


def scripted(request):
    """The bot's model recites the article that it was given."""
    if request["model"] == "grader":
        return '{"reason": "Scripted.", "pass": true, "score": 1}'
    if "JSON" in prompt_of(request):
        return '{"free_from": 60}'
    if "one word" in prompt_of(request):
        return "No"
    return request["messages"][0]["content"].rpartition("\n\n")[2]


def follow(workspace, block, gate_status=0):
    """Gives what the last command printed. One with no counts beside it may call only in CI."""
    endpoint = workspace.endpoint
    for line in block.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        before = endpoint.calls
        if program == "cd":
            workspace.root /= arguments[0]
            for file in workspace.root.glob("conf/models/*.yaml"):
                file.write_text(file.read_text().replace(DOCUMENTED_URL, endpoint.url))
        elif program == "benchlock":
            printed = workspace.run(*arguments, status=gate_status * (arguments[0] == "gate"))
        else:
            workspace.shell("bash", "-ec", line)
        models = [each["model"] for each in endpoint.requests[before:]]
        if stated := COUNTS.search(line):
            counts = [str(models.count(name)) for name in ("local", "grader")]
            assert counts == list(stated.groups()), f"{line}\n{printed.text}"
        elif line != "benchlock run --draft":
            assert not models, line
    return printed


@pytest.mark.slow
def test_the_page_goes_from_init_through_ten_edits_to_a_gate(workspace, endpoint, tmp_path):
    endpoint.script = scripted
    page = (REPOSITORY / "docs/support-bot.md").read_text()
    *at_home, in_ci = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    assert len(re.findall(r"(?m)^(perl|echo) ", "".join(at_home))) == 10
    workspace.root = shop = tmp_path.with_name(f"{tmp_path.name}-shop")
    workspace.write("README.md", "A shop.\n")
    workspace.shell("git", "init", "--quiet")
    workspace.commit()

    follow(workspace, "".join(at_home))

    assert "no oracle" in (workspace.root / "data/support-bot-2/report.md").read_text()
    assert workspace.standing("bot", experiment="support-bot-2")["score"] == 1
    assert workspace.standing("empty", experiment="support-bot-2")["score"] == 0
    assert workspace.shell("git", "status", "--porcelain").out == ""
    # Each pull request edits an article on which one rubric rests.
    for old, new, status in (("full refund", "whole refund", 0), ("30 days", "14 days", 1)):
        workspace.shell("git", "clone", "--quiet", shop, clone := tmp_path / f"clone-{status}")
        workspace.root, before = clone, endpoint.calls
        workspace.edit("evals/bot/articles/returns.txt", old, new)
        workspace.commit()
        gate = follow(workspace, in_ci, status)
        assert ("1 new failure: refund-window" in gate.words) == bool(status)
        assert endpoint.calls - before == 5 + 1  # The cases that read it, and the judge.
