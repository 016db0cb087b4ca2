"""Each guide's commands and files, as they stand on its page. Models are scripted or random."""

import json
import re
import shutil

import pytest
from support.agents import running
from support.endpoint import Raw, completion, prompt_of
from support.reader import Reader
from support.workspace import REPOSITORY

CAPITALS = {"France": "Paris", "Peru": "Lima", "Japan": "Tokyo", "Australia": "Canberra"}
JUDGE_PASSES = '{"reason": "Scripted.", "pass": true, "score": 1}'


def with_random_weights(reader, folder):
    from support.tiny_models import tiny_model, tiny_tokenizer

    for seed, step in enumerate(("step-100", "step-200")):
        model = tiny_model(seed=seed, max_position_embeddings=1024)
        model.generation_config.eos_token_id = list(range(0, 258, 2))  # So that replies are short.
        model.save_pretrained(folder / step)
        tiny_tokenizer().save_pretrained(folder / step)
    reader.swaps = {"--model local": f"--model local --model-name {folder}/step-100"}


def readme(reader, workspace, endpoint):
    with_random_weights(reader, workspace.root.with_name("weights"))
    reader.follow()
    assert workspace.standing("local", experiment="words")["status"] == "scored"
    assert "verified" in reader.printed("benchlock verify")
    workspace.root = workspace.root.with_name("demo")
    assert workspace.standing("local", experiment="capitals")["trials"] == 24


def examples(reader, workspace, endpoint):
    reader.follow()
    assert workspace.standing("llamacpp", experiment="conversation")["status"] == "scored"


def start(reader, workspace, endpoint):
    endpoint.script = lambda request: CAPITALS[prompt_of(request).split()[-1].rstrip("?")]
    reader.follow()
    assert endpoint.calls == 4
    assert "Canberra" in reader.printed("benchlock sql")
    assert "quiz: verified" in reader.printed("benchlock verify")
    assert workspace.standing("llamacpp", experiment="quiz")["score"] == 1
    assert len(list(workspace.root.glob("bundles/*.zip"))) == 1
    assert workspace.shell("git", "status", "--porcelain").out == ""


def authoring(reader, workspace, endpoint):
    endpoint.script = lambda request: "About 2490"
    reader.follow()
    assert workspace.standing("llamacpp", "unplanned", "units")["score"] == 0
    assert workspace.standing("llamacpp", experiment="units")["score"] == 0.25


def batteries(reader, workspace, endpoint):
    """A folder of a few rows stands in for the hub."""
    choices = {"text": ["ice", "steam"], "label": ["A", "B"]}
    rows = {
        "arc_easy": {"question": "Which is cold?", "choices": choices, "answerKey": "A"},
        "gsm8k": {"question": "1 + 1?", "answer": "#### 2"},
    }
    for task, row in rows.items():
        for split, size in (("train", 6), ("validation", 2), ("test", 2)):
            asked = (row | {"question": f"{split} {n}: {row['question']}"} for n in range(size))
            text = "".join(f"{json.dumps(each)}\n" for each in asked)
            workspace.write(f"evals/rows/{task}/{split}.jsonl", text)
    with_random_weights(reader, workspace.root / "evals/checkpoints")
    reader.blocks = [
        (language, text.replace("{limit: 20}", "{limit: 20, data: rows}"))
        for language, text in reader.blocks
    ]
    reader.follow()
    assert workspace.standing("local", experiment="battery")["status"] == "scored"
    assert workspace.results("battery")["curves"]
    scored = "FROM suite_scores WHERE model = 'local' AND score IS NOT NULL"
    assert len(workspace.sql(scored)) == 3 * 2  # Runs by suites.


def judges(reader, workspace, endpoint):
    endpoint.script = lambda request: JUDGE_PASSES if request["model"] == "grader" else "Physics."
    reader.follow()
    assert "Scripted." in reader.printed("benchlock show")
    assert "You have labelled 6 of 6" in reader.printed("benchlock label")


def applications(reader, workspace, endpoint):
    deployed = Raw(200, {"data": {"text": "At 06:40."}})
    endpoint.script = lambda request: deployed if "question" in request else "Keep it on a lead."
    reader.follow()
    assert endpoint.calls == 8 + 8
    assert "Ferries run from" in endpoint.requests[0]["messages"][0]["content"]
    assert workspace.standing("helpdesk", experiment="application")["score"] == 2 / 8
    assert workspace.standing("service", "unplanned", "application")["score"] == 1 / 8


def solvers(reader, workspace, endpoint):
    def looks_it_up(request):
        if (last := request["messages"][-1])["role"] == "tool":
            return last["content"]
        function = {"name": "stock", "arguments": json.dumps({"item": last["content"].split()[2]})}
        call = {"id": "call_0", "type": "function", "function": function}
        return completion(None, "tool_calls", tool_calls=[call])

    endpoint.script = looks_it_up
    reader.follow()
    assert workspace.standing("llamacpp", "unplanned", "stock")["score"] == 1
    assert "stock" in reader.printed("benchlock show")


def agents(reader, workspace, endpoint):
    endpoint.script = lambda request: (
        "Done." if request["messages"][-1]["role"] == "tool" else running("git switch -c feature")
    )
    reader.follow()
    assert "git switch -c feature" in reader.printed("benchlock show")
    assert workspace.standing("llamacpp", "unplanned", "agents-draft")["score"] == 1
    assert "codex" in reader.printed("benchlock run experiment=codex")
    assert endpoint.calls == 2


def results(reader, workspace, endpoint):
    reader.follow()
    for command in ("benchlock sql", "python"):
        assert "puppy" in reader.printed(command) and "money" in reader.printed(command)
    assert "helpdesk 0.75" in reader.printed("python")


def corrections(reader, workspace, endpoint):
    reader.follow()
    assert "early" in reader.printed("benchlock review")
    assert workspace.standing("helpdesk", experiment="application")["passed"] == 7
    assert workspace.standing("helpdesk", experiment="application-2")["passed"] == 8
    workspace.run("verify")


def publishing(reader, workspace, endpoint):
    reader.follow()
    assert "verified" in reader.printed("benchlock verify bundles")
    [scores] = workspace.root.glob("scores/*.zip")
    assert b"ferry" not in scores.read_bytes()


def gate(reader, workspace, endpoint):
    """tests/inspection/test_gate.py runs the commands of its workflow."""
    reader.follow()
    assert "1 new failure: last" in reader.printed("benchlock gate")
    assert "21:45" in workspace.run("show", "last", "--against", "helpdesk").out


def spending(reader, workspace, endpoint):
    reader.follow()
    for step in reader.steps:
        assert len(step.asked) == int(step.comment.partition(" ")[0] or 0), step.command
    assert endpoint.calls == 25


def importing(reader, workspace, endpoint):
    shutil.copytree(REPOSITORY / "tests/importing/logs", workspace.root / "logs")
    reader.follow()
    assert workspace.standing("old", "unplanned", "sums")["passed"] == 2
    assert workspace.standing("new", "unplanned", "sums")["passed"] == 3
    assert all(workspace.results(task)["unplanned"] for task in ("legs", "choices"))


def recites_its_article(request):
    if request["model"] == "grader":
        return JUDGE_PASSES
    if "JSON" in prompt_of(request):
        return '{"free_from": 60}'
    if "one word" in prompt_of(request):
        return "No"
    return request["messages"][0]["content"].rpartition("\n\n")[2]


def support_bot(reader, workspace, endpoint):
    endpoint.script, shop = recites_its_article, workspace.root
    workspace.write("README.md", "A shop.\n")
    workspace.shell("git", "init", "--quiet")
    workspace.commit()
    _, in_ci = reader.blocks.pop()

    reader.follow()

    assert sum(step.command.startswith(("perl", "echo")) for step in reader.steps) == 10
    assert "no oracle" in (workspace.root / "data/support-bot-2/report.md").read_text()
    assert workspace.standing("bot", experiment="support-bot-2")["score"] == 1
    assert workspace.standing("empty", experiment="support-bot-2")["score"] == 0
    for step in reader.steps:
        counts = f"bot {step.asked.count('local')}, judge {step.asked.count('grader')}"
        assert counts == (step.comment or "bot 0, judge 0"), step.command
    # Each pull request edits an article on which one rubric rests.
    for old, new, status in (("full refund", "whole refund", 0), ("30 days", "14 days", 1)):
        workspace.shell("git", "clone", "--quiet", shop, clone := shop.with_name(f"pull-{status}"))
        workspace.root, before = clone, endpoint.calls
        workspace.edit("evals/bot/articles/returns.txt", old, new)
        workspace.commit()
        reader.type(f"{in_ci.rstrip()}    # exits with {status}")
        assert ("1 new failure: refund-window" in reader.printed("benchlock gate")) == bool(status)
        # The cases that read it, and the judge.
        assert endpoint.calls - before == len(reader.steps[-2].asked) == 5 + 1


GUIDES = {
    "README.md": readme,
    "examples/README.md": examples,
    "docs/start.md": start,
    "docs/authoring.md": authoring,
    "docs/batteries.md": batteries,
    "docs/judges.md": judges,
    "docs/applications.md": applications,
    "docs/support-bot.md": support_bot,
    "docs/solvers.md": solvers,
    "docs/agents.md": agents,
    "docs/results.md": results,
    "docs/corrections.md": corrections,
    "docs/publishing.md": publishing,
    "docs/gate.md": gate,
    "docs/spending.md": spending,
    "docs/importing.md": importing,
}
NEEDS = {"docs/batteries.md": ["lm-eval"], "docs/agents.md": ["bwrap"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=pytest.mark.needs(*NEEDS.get(page, []))) for page in GUIDES]
)
def test_a_guide_works_as_printed(page, workspace, endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda address: True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    workspace.root = tmp_path / "home"
    workspace.root.mkdir()
    GUIDES[page](Reader(workspace, page), workspace, endpoint)


def test_every_guide_is_in_the_table_and_in_the_readme():
    pages = {f"docs/{path.name}" for path in REPOSITORY.glob("docs/*.md")}
    assert pages - set(GUIDES) == {"docs/architecture.md", "docs/speed.md"}
    assert pages <= set(re.findall(r"docs/[\w-]+\.md", (REPOSITORY / "README.md").read_text()))
