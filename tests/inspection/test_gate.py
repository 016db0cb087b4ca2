import re
import shlex
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from support.endpoint import failure
from support.workspace import REPOSITORY, double, number_in

FILES = ("--junit", "out/gate.xml", "--summary", "out/gate.md")


@pytest.fixture
def sums(workspace):
    workspace.doubling(size=10, max_lost=2, execution={"max_attempts": 1})
    return workspace


def run(workspace, *flags, wrong=(), lost=(), saying="no"):
    def script(request):
        number = number_in(request)
        return failure(500) if number in lost else saying if number in wrong else double(request)

    workspace.endpoint.script = script
    workspace.run("run", "--yes", *flags, status=None)


def outcomes(workspace):
    """Of the JUnit cases that did not pass."""
    cases = ElementTree.parse(workspace.root / "out/gate.xml").iter("testcase")
    return {case.get("name"): case[0] for case in cases if len(case)}


def tags(workspace):
    return {name: outcome.tag for name, outcome in outcomes(workspace).items()}


def test_a_threshold_is_met_at_its_edge_and_nothing_is_called(sums, endpoint):
    run(sums, wrong=(1, 2, 3))
    for spelling in ("0.7", "70%", "70"):
        assert "70.0% meets" in sums.run("gate", "--threshold", spelling).out
    assert "70.0% is below" in sums.run("gate", "--threshold", "71%", status=1).err
    assert endpoint.calls == 10


def test_it_judges_the_latest_full_run(sums):
    run(sums)
    run(sums, "--draft", wrong=(1, 2))
    run(sums, "--filter", "1")
    run(sums, "--draft", "--filter", "2")
    assert "80.0% is below" in sums.run("gate", "--threshold", "0.9", status=1).err


@pytest.mark.slow
def test_a_lost_repeat_that_could_turn_a_vote_leaves_it_undecided(workspace):
    workspace.doubling(2, repeats=3, max_lost=1, execution={"max_attempts": 1, "concurrency": 1})
    workspace.edit("suites/sums/suite.yaml", "scorer:", "vote: majority\nscorer:")
    replies = {1: ["2", "2", "2"], 2: ["4", "7", failure(500)]}
    workspace.endpoint.script = lambda request: replies[number_in(request)].pop(0)
    workspace.run("run", "--yes")
    assert "50.0% to 100.0%" in workspace.run("gate", "--threshold", "0.8", status=3).err
    assert workspace.standing()["bounds"] == [0.5, 1]


def test_lost_trials_leave_it_undecided_only_where_they_matter(sums):
    run(sums, wrong=(1,), lost=(2, 3))
    sums.run("gate", "--threshold", "0.7")
    assert "70.0% to 90.0%" in sums.run("gate", "--threshold", "0.9", *FILES, status=3).err
    assert tags(sums) == {"gate: threshold": "error", "1": "failure", "2": "error", "3": "error"}
    sums.run("gate", "--threshold", "0.91", status=1)
    run(sums, "--draft", lost=(2, 5, 8))
    assert "past the limit of 2" in sums.run("gate", "--threshold", "0", status=3).err


def test_pending_trials_and_a_model_that_never_ran(workspace):
    workspace.doubling(size=10, models=["mine", "other"])
    workspace.run("grant", "--calls", 6)
    workspace.run("run", "--models", "mine", status=3)
    workspace.run("gate", "--threshold", "0.6", "--models", "mine")
    workspace.run("gate", "--threshold", "0.7", "--models", "mine", status=3)
    assert "other (default): it has no" in workspace.run("gate", "--threshold", 0.6, status=3).err


@pytest.mark.parametrize(
    ("wrong", "lost", "status", "words"),
    [
        (5, (), 0, "no significant drop on 10 scenarios: -50.0 points (p = 0.0625)"),
        (6, (), 1, "a significant drop on 10 scenarios: -60.0 points (p = 0.03125)"),
        (5, (10,), 3, "perhaps a drop"),
    ],
)
def test_a_drop_from_an_earlier_run(sums, wrong, lost, status, words):
    run(sums)
    run(sums, "--draft", wrong=range(1, wrong + 1), lost=lost)
    said = sums.run("gate", "--against", "mine", status=status).out
    assert words in said and "too small" not in said


def rows(outcome):
    return [" ".join(line.split()) for line in outcome.out.splitlines()]


def test_reworded_scenarios_are_paired_by_id_and_every_change_is_listed(sums):
    def cases(**numbers):
        lines = (f"{name},{n},{2 * n}" for name, n in numbers.items())
        sums.write("suites/sums/cases.csv", "\n".join([f"id,{header}", *lines]))

    header = (sums.root / "suites/sums/cases.csv").read_text().partition("\n")[0]
    before = dict(zip("abcdefghijkl", range(1, 13), strict=True))
    cases(**before, gone=13)
    run(sums, wrong=(11, 12))
    cases(**before | {"a": 21, "b": 22}, extra=14)
    run(sums, "--draft", wrong=(21, 22, *range(3, 10), 11, 14))

    assert {
        "new failures 10 a, b, c, d, e, f, g, h, i, extra",
        "fixed 1 l",
        "reworded 2 a, b",
        "label, checks or setup changed 2 a, b",
        "added 1 extra",
        "removed 1 gone",
    } <= set(rows(outcome := sums.run("gate", "--against", "mine", *FILES, status=1)))
    assert "a significant drop on 12 scenarios: -66.7 points" in outcome.err
    assert "| reworded | 2 | a, b |" in (sums.root / "out/gate.md").read_text()
    is_new = {name: "new failure" in outcomes(sums)[name].get("message") for name in "ak"}
    assert is_new == {"a": True, "k": False}

    assert "removed 1 gone" in rows(sums.run("show", "--against", "mine"))
    shown = sums.run("show", "a", "--against", "mine").out
    assert "asked differs at the prompt, line 1, column 8" in shown
    assert "They part at the reply" in shown
    assert "no scenario 'extra'" in sums.run("show", "extra", "--against", "mine", status=2).err

    cases(other=1)
    run(sums, "--draft")
    assert "no scenario with the same id" in sums.run("gate", "--against", "mine", status=2).err


def test_rules_that_need_no_significance(sums):
    def gate(*flags, status=0):
        return sums.run("gate", "--against", "mine", *flags, status=status).text

    run(sums, wrong=(1,))
    run(sums, "--draft", wrong=(2,))
    assert "+0.0 points is within" in gate("--max-drop", "0")
    assert "1 new failure: 2" in gate("--no-new-failures", status=1)

    run(sums, "--draft", wrong=(1,), lost=(2,))
    assert "perhaps a new failure: 2" in gate("--no-new-failures", status=3)
    assert "-10.0 points to +0.0" in gate("--max-drop", "5%", status=3)

    since = "--against", sums.results()["unplanned"][-1]["run_id"], "--no-new-failures"
    run(sums, "--draft", wrong=(1, 2))
    undecided = sums.run("gate", *since, status=3)
    assert "earlier run, perhaps a new failure: 2" in undecided.err
    assert "new failures 0 perhaps new failures 1 2" in undecided.words
    assert "; new failure" not in undecided.words

    run(sums, "--draft", wrong=range(1, 9))
    assert "-70.0 points is past the allowed drop of 69" in gate("--max-drop", "69", status=1)
    assert "--max-drop decides" in gate("--max-drop", "0.7")

    for bad, cause in [("1", "one point is 1%"), ("much", "from 0 to 100%")]:
        assert cause in gate("--max-drop", bad, status=2)
    assert "give --against" in sums.run("gate", "--no-new-failures", status=2).err


def test_a_flaky_scenario_is_a_new_failure_only_once_it_never_passes(workspace):
    workspace.doubling(size=2, repeats=2, execution={"concurrency": 1})

    def run_with(*flags, **wrong):
        left = {1: wrong["one"], 2: wrong["two"]}

        def script(request):
            left[number_in(request)] -= 1
            return "no" if left[number_in(request)] >= 0 else double(request)

        workspace.endpoint.script = script
        workspace.run("run", "--yes", *flags)

    run_with(one=1, two=1)
    run_with("--draft", one=1, two=2)
    outcome = workspace.run("gate", "--against", "mine", "--no-new-failures", status=1)
    assert "1 new failure: 2" in outcome.err


def test_it_says_when_no_drop_could_be_significant(sums):
    run(sums, wrong=range(1, 6))
    run(sums, "--draft", wrong=range(1, 11))
    assert "too small" in sums.run("gate", "--against", "mine", *FILES).out
    [outcome] = (each for name, each in outcomes(sums).items() if name.startswith("gate"))
    assert outcome.tag == "skipped" and "add --max-drop" in outcome.get("message")


def test_a_rise_is_no_drop(sums):
    run(sums, wrong=range(1, 9))
    assert "itself the latest" in sums.run("gate", "--against", "mine", status=2).err
    run(sums, "--draft")
    assert "+80.0 points" in sums.run("gate", "--against", "mine").out


def test_refusals_are_written_to_the_files_too(sums):
    assert "no full run" in sums.run("gate", "--threshold", "0.5", status=2).err
    run(sums)
    assert "nothing to judge mine by" in sums.run("gate", status=2).err
    for bad in ("high", "101", "nan", "-1"):
        assert "from 0 to 100%" in sums.run("gate", "--threshold", bad, status=2).err
    sums.run("gate", "--threshold", "0.5", *FILES)
    assert tags(sums) == {}
    sums.edit("suites/sums/cases.csv", "\n1,2\n", "\n1,3\n")
    refusal = sums.run("gate", "--threshold", "0.5", *FILES, status=2).err
    assert "another version" in refusal and "the label of scenario 1 changed" in refusal
    assert "`benchlock amend --reason TEXT`" in refusal
    assert tags(sums) == {"gate": "error"}
    assert (sums.root / "out/gate.md").read_text().startswith("# Gate refused")
    sums.edit("suites/sums/cases.csv", "\n1,3\n", "\n11,3\n")
    assert "amend" not in sums.run("gate", "--threshold", "0.5", status=2).err


def test_an_outdated_run_of_a_model_that_is_no_longer_listed_is_left_out(sums):
    sums.model("former")
    run(sums, "--draft", "--models", "former")
    sums.edit("suites/sums/cases.csv", "\n1,2\n", "\n11,22\n")
    run(sums, "--draft")
    assert "Not judged: former" in sums.run("gate", "--threshold", "1").out
    sums.run("gate", "--threshold", "1", "--models", "mine,former", status=2)


def test_a_models_text_stays_text_in_the_files(sums):
    run(sums, wrong=(1,), saying="]]></failure>\x1b[0m\x08\uffff & <b>é")
    sums.run("gate", "--threshold", "1", *FILES, status=1)
    assert "]]></failure>\\x1b[0m\\x08\ufffd & <b>é" in outcomes(sums)["1"].text
    root = ElementTree.parse(sums.root / "out/gate.xml").getroot()
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("11", "2", "0")
    summary = (sums.root / "out/gate.md").read_text()
    assert summary.startswith("# Gate failed: sums") and "| mine | 1 | 0/1 passed" in summary


@pytest.mark.needs("bwrap")
def test_the_thresholds_of_a_cli_bench_file(notes, workspace):
    notes.attempts["eggs"] = ["notes append eggs"]
    notes.run()
    for thresholds, status in [
        ({"default": 60}, 1),
        ({"default": 60, "tolerance": 10}, 0),
        ({"default": 60, "models": {"mine": 50}}, 0),
        ({"models": {"another": 50}}, 2),
        ({"default": 60, "behavior": "informational"}, 0),
    ]:
        notes.change(thresholds=thresholds)
        last = workspace.run("gate", notes.file, status=status)
    assert "warning" in last.out and "50.0% is below" in last.out
    workspace.run("gate", notes.file, "--threshold", "60", status=1)


@pytest.mark.needs("bwrap")
def test_the_documented_job_passes_despite_an_informational_task(notes, workspace):
    notes.change(eggs={"behavior": "informational"}, thresholds={"default": 100})
    notes.attempts["eggs"] = ["notes append eggs"]
    page = (REPOSITORY / "docs/gate.md").read_text()
    workflow = yaml.safe_load(re.search(r"```yaml\n(# .github.*?)```", page, re.DOTALL)[1])
    scripts = "\n".join(step.get("run", "") for step in workflow["jobs"]["bench"]["steps"])
    for command in re.findall(r"^benchlock (.*)", scripts, re.MULTILINE):
        arguments = shlex.split(command.replace("$GITHUB_STEP_SUMMARY", "summary.md"))
        workspace.run(*arguments, *["--models", "mine"] * (arguments[0] == "run"))
    assert tags(workspace) == {"eggs": "skipped"}
    summary = (workspace.root / "summary.md").read_text()
    assert "100.0% meets" in summary
    assert "No rule counts the informational tasks: eggs." in summary


@pytest.mark.needs("bwrap")
def test_the_tool_is_asked_for_its_version_even_under_a_bound_plan(notes, workspace):
    workspace.run("run", "--yes")
    workspace.run("gate", "--threshold", "1")
    notes.tool.write_text(notes.tool.read_text() + "# A fix.\n")
    assert "the tool was rebuilt" in workspace.run("gate", "--threshold", "1", status=2).err
    assert "the tool was rebuilt" in workspace.run("run", "--yes").words
    notes.tool.write_text(notes.tool.read_text().replace("1.0", "1.1"))
    assert "`notes` is 'notes 1.1' here" in workspace.run("run", status=2).err
    assert "tool.version changed" in workspace.run("gate", "--threshold", "1", status=2).err
    workspace.run("run", "--draft", "--yes")
    assert "no significant drop on 2" in workspace.run("gate", "--against", "mine").out


@pytest.mark.needs("bwrap", "git")
def test_git_ignores_what_a_bare_file_derives(notes, workspace):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=workspace.root, text=True)

    (workspace.root / ".gitignore").unlink(missing_ok=True)
    git("init", "--quiet")
    notes.run()
    assert any(workspace.root.glob("data/*/derived/site/*"))
    untracked = git("status", "--porcelain", "--untracked-files=all")
    assert "results.json" in untracked
    assert "derived" not in untracked and ".benchlock" not in untracked


def test_a_refusal_loses_its_secrets_in_the_files_too(sums):
    key = "kq7Zr2Vx9LmT4bWn8HsD3yFc6JpA"
    sums.write(".env", f"SHOP_API_KEY={key}\n")
    assert "[redacted]" in sums.run("gate", "--threshold", key, *FILES, status=2).err
    for name in ("gate.xml", "gate.md"):
        text = (sums.root / "out" / name).read_text()
        assert key not in text and "redacted" in text
