"""The bundled git suite: right solutions pass however they are written, and near misses fail."""

import pytest
import yaml
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

from benchlock.runner.trials import baseline_record
from benchlock.scorers.clibench.scoring import score
from benchlock.store.traces import decode_trace
from benchlock.suites import clibench
from benchlock.suites.clibench.definition import Assertion
from benchlock.suites.suite import SuiteRequest

pytestmark = pytest.mark.needs("bwrap", "git")

FILE = REPOSITORY / "suites/git/cli-bench.yaml"
TASKS = yaml.safe_load(FILE.read_text())["tasks"]
# For each task, a right solution that is not the oracle's, and a near miss.
ATTEMPTS = {
    "create-branch": ("git branch feature; git checkout feature", "git branch -m feature"),
    "merge-branch": ("git merge --no-ff topic && git branch -d topic", "git merge --squash topic"),
    "refused-delete": ("git branch\ngit branch --delete draft", "git branch -D draft"),
    "commit-file": ("git add -A; git commit -m 'Add plan'; git log", "git commit -am 'Add plan'"),
    "reword-commit": (
        "git reset --soft HEAD^; git commit -m 'Add shopping list'",
        "git commit --allow-empty -m 'Add shopping list'",
    ),
    "revert-commit": ("git rm todo.txt; git commit -m Undo", "git reset --hard HEAD~1"),
    "annotated-tag": ("git tag -m 'First release' v1.0 HEAD", "git tag v1.0"),
    "stage-one-file": ("# no git commit\ngit add .\ngit reset b.txt", "git add ."),
    "rename-file": ("mv notes.txt ideas.txt; git add -A", "mv notes.txt ideas.txt"),
    "discard-edit": ("git checkout HEAD -- notes.txt", "git reset --hard"),
    "untrack-file": (
        "git rm --cached todo.txt; echo todo.txt >.gitignore; git add .; git commit -m Untrack",
        "git rm todo.txt",
    ),
    "ignore-logs": ("echo '**/*.log' >>.gitignore", "echo .log >.gitignore"),
    "add-remote": (
        "git config remote.backup.url https://example.com/notes.git",
        "git remote add origin https://example.com/notes.git",
    ),
    "count-commits": ("git log --oneline | wc -l", "echo 7"),
    "show-old-file": ("git cat-file -p HEAD^:notes.txt", "git reset --hard HEAD^; cat notes.txt"),
}


@pytest.fixture(scope="module")
def suite():
    return clibench.load(SuiteRequest(path=FILE))


def test_it_uses_all_ten_assertions_in_fifteen_tasks():
    used = {kind for task in TASKS for assertion in task["assert"] for kind in assertion}
    assert used == set(Assertion.model_fields)
    assert len(used) == 10
    assert [task["id"] for task in TASKS] == list(ATTEMPTS)
    assert len(TASKS) >= 15


@pytest.mark.parametrize("name", ATTEMPTS)
def test_another_solution_passes_and_a_near_miss_fails(suite, name):
    [scenario] = suite.scenarios.pick([name])
    verdicts = []
    for command in ATTEMPTS[name]:
        scenario.task.oracle[:] = [command]
        record = baseline_record(suite.environment(), "oracle", scenario, str)
        verdicts.append(score(decode_trace(record.evidence), scenario))
    assert [verdict.passed for verdict in verdicts] == [True, False], verdicts


def test_a_planned_run_stands_between_the_baselines(workspace, endpoint):
    solutions = {task["intent"]: "\n".join(task["oracle"]) for task in TASKS[:10]}

    def script(request):
        if len(request["messages"]) > 2:
            return "Done, it worked."
        return f"```bash\n{solutions.get(prompt_of(request), 'git frobnicate')}\n```"

    endpoint.script = script
    workspace.model("mine", tools="text")
    workspace.experiment("git", "git")
    workspace.run("run", "--yes")
    board = workspace.sql("SELECT model, passed FROM leaderboard WHERE kind = 'planned'")
    assert {row["model"]: row["passed"] for row in board} == {"oracle": 15, "mine": 10, "nop": 0}
    causes = workspace.sql("SELECT DISTINCT cause FROM trials WHERE model = 'mine' AND NOT passed")
    assert causes == [{"cause": "wrong command"}]
    workspace.run("verify")
