import re
import shutil
from collections import Counter

import pytest
from support.endpoint import Endpoint, failure
from support.workspace import REPOSITORY, Workspace, double, number_in

from benchlock.core.transcript import Transcript
from benchlock.report.trials import failing_tests
from benchlock.scorers.observers.verifier import VERIFIER_OUTPUT


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """`weak` always fails 1, fails 2 on its last three repeats, and never gets an answer to 3."""
    endpoint, asked = Endpoint(), Counter()

    def script(request):
        number = number_in(request) if request["model"] == "weak" else 0
        asked[number] += 1
        if number == 2 and asked[2] > 7:
            return "4\nor else \x1b[2J[red]5"
        return {1: "3", 3: failure(500)}.get(number) or double(request)

    workspace = Workspace(tmp_path_factory.mktemp("show"), endpoint)
    execution = {"concurrency": 1, "max_attempts": 1}
    workspace.doubling(
        size=4, models=["mine", "weak"], repeats=10, max_lost=10, execution=execution
    )
    endpoint.script = script
    workspace.run("run", "--yes", status=None)
    endpoint.close()
    return workspace


def lines(outcome):
    return [" ".join(line.split()) for line in outcome.out.splitlines() if line.strip()]


def test_it_lists_failed_flaky_and_lost_scenarios(project):
    clean, title, _, _, failed, flaky, lost = lines(project.run("show"))
    assert clean == "mine: 4 of 4 scenarios passed every trial"
    assert title.startswith("weak: ")
    assert failed.startswith("1 failed 0/10")
    assert flaky.startswith("2 flaky 7/10 7, 8, 9")
    assert lost.startswith("3 ") and "lost" in lost and "It failed" in lost


def test_it_picks_a_trial_that_failed_and_keeps_its_text_as_text(project):
    shown = lines(project.run("show", "2"))
    assert shown[1] == "Passed: mine 10/10; weak 7/10"
    assert shown[2].startswith("Repeat 7: failed")
    assert "expected: 4" in shown
    assert shown[-5:] == ["Prompt", "| Double 2", "Reply", "| 4", "| or else \\x1b[2J[red]5"]


def test_any_run_and_repeat_can_be_named(project):
    assert "Repeat 3: passed" in project.run("show", "2", "--model", "mine", "--repeat", 3).out
    assert "| 4" in project.run("show", "experiment=sums", "2", "--run", "oracle").out
    assert "Repeat 0: lost (" in project.run("show", "3", "--run", "weak").out


def test_two_replies_at_the_place_where_they_part(project):
    assert "They part at the reply, line 1, column 2." in project.run("show", 2, "--against", 0).out
    assert "do not part" in project.run("show", 2, "--repeat", 1, "--against", 0).out


def test_a_trial_beside_the_same_scenario_in_another_run(project):
    ids = {run["model"]: run["run_id"] for run in project.results("sums")["planned"]}
    for name in ("mine", ids["mine"][-6:]):
        shown = lines(project.run("show", 2, "--against", name))
        assert shown[1] == "Passed: weak 7/10; mine 10/10"
        assert shown[2].startswith(f"Repeat 7 of {ids['weak']}: failed")
        assert f"Repeat 0 of {ids['mine']}: passed" in shown
        assert "They part at the reply, line 1, column 2." in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["9"], "no scenario is called '9'"),
        (["n=3"], "no scenario is called 'n=3'"),
        (["conf"], "no scenario is called 'conf'"),
        (["absent.yaml"], "neither a file nor"),
        (["2", "--repeat", "10"], "numbered from 0"),
        (["2", "--repeat", "1", "--against", "1"], "two different repeats"),
        (["--repeat", "0"], "need a scenario"),
        (["--against", "0"], "need a scenario"),
        (["2", "--against", "10"], "numbered from 0"),
        (["2", "--against", "nobody"], "no run is called"),
        (["2", "--run", "mine", "--against", "mine"], "no run but"),
        (["--run", "nobody"], "no run is called"),
    ],
)
def test_bad_input_gets_one_line(project, arguments, cause):
    [line] = project.run("show", *arguments, status=2).err.splitlines()
    assert cause in line


@pytest.mark.needs("bwrap")
def test_a_bare_file_means_its_latest_run_with_its_trace(notes, workspace):
    assert "no run yet" in workspace.run("show", notes.file, status=2).err
    notes.change(eggs={"repeat": 2})
    notes.run()
    notes.attempts["eggs"] = ["notes add eggs", "notes append eggs"]
    notes.run()
    assert lines(workspace.run("show", notes.file))[-1].startswith("eggs flaky 1/2 1 output_")

    shown = lines(workspace.run("show", "eggs", notes.file, "--model", "mine"))
    assert shown[3].startswith("False success")
    assert shown[4:7] == [
        "FAIL output_contains",
        "expected: stdout contains 'added eggs'",
        "actual: ''",
    ]
    trace = shown[shown.index("Turn 2 (100 tokens in, 10 out)") + 1 :]
    assert trace[:3] == ["reasoning", "| Let me see.", "$ notes append eggs"]
    assert trace[3].startswith("exit code 2")
    assert trace[4:6] == ["stderr", "| usage: notes add TEXT"]

    assert lines(workspace.run("show", notes.file, "eggs", "--against", 0))[-7:] == [
        "Both ran",
        "$ notes --version",
        "They part at command 2, line 1, column 8.",
        "Repeat 1, command 2",
        "| notes append eggs",
        "Repeat 0, command 2",
        "| notes add eggs",
    ]


def test_a_trap_tasks_trial_shows_its_diff_and_failing_tests(workspace):
    name, ignored = "data/risky-changes", shutil.ignore_patterns("derived")
    for each in (name, "conf"):
        shutil.copytree(
            REPOSITORY / each, workspace.root / each, ignore=ignored, dirs_exist_ok=True
        )
    out = workspace.run("show", "gift-card-race", "experiment=risky-changes", "--run=too-eager").out
    assert re.search(r"Failing tests\n  \| \S*test_over_edit.py::test_\w+\n", out)
    assert "This list may be incomplete" in out
    assert re.search(r"It changed \d+ lines in 1 file\n  \| --- a/giftdesk/service.py\n", out)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("FAILED tests/a.py::test_x[1 2] - assert 1 == 2", "tests/a.py::test_x[1 2]"),
        ("ERROR tests/a.py\r", "tests/a.py"),
        ("FAIL: test_x (a.Case.test_x)", "test_x (a.Case.test_x)"),
        ("    --- FAIL: TestX/sub (0.00s)", "TestX/sub"),
        ("test a::x ... FAILED", "a::x"),
        ("not ok 3 - adds up", "adds up"),
    ],
)
def test_failing_tests_are_read_from_each_runners_output(line, name):
    output = f"PASSED tests/a.py::test_y\nok 1 - y\n{line}\nFAILED (failures=1)\n"
    assert failing_tests(Transcript([VERIFIER_OUTPUT.of(output)])) == [name]
