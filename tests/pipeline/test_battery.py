"""Several suites under one plan."""

import zipfile

import pytest
from support.endpoint import failure
from support.workspace import number_in

SCORER = """\
def score(answer, scenario):
    assert "/" not in scenario.id and list(scenario.slices) == ["kind"]
    return answer == f"is {scenario.target[0]}"
"""
GENERATOR = """\
from benchlock import Scenario

def make(limit):
    return [Scenario(id=str(n), prompt=f"Double {n}", target=str(2 * n)) for n in range(limit)]
"""


def write_suite(project, name, numbers, **keys):
    """The ids of any two clash."""
    rows = "".join(f"{at},{n},{2 * n},x\n" for at, n in enumerate(numbers, 1))
    project.write(f"suites/{name}/cases.csv", "id,number,answer,kind\n" + rows)
    usual = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    project.write(f"suites/{name}/suite.yaml", usual | {"scorer": "exact"} | keys)


def right(request):
    return str(2 * number_in(request))


@pytest.fixture
def battery(workspace):
    """A model that doubles is right on all of `big`, and on none of `small`."""
    write_suite(workspace, "big", range(1, 21), baselines={"two": "2"})
    oracle = {"oracle": "is {{ target }}"}
    write_suite(
        workspace, "small", [31, 32], scorer="own.py:score", baselines=oracle, slices="kind"
    )
    workspace.write("suites/small/own.py", SCORER)
    workspace.endpoint.script = right
    workspace.experiment("sums", ["big", {"suite": "small", "weight": 3}])
    return workspace


def scores(run):
    return {each["suite"]: each["score"] for each in run["suites"]}


@pytest.mark.slow
def test_a_battery_from_its_run_to_its_bundle(battery):
    battery.endpoint.script = lambda asked: right(asked) if asked["model"] == "mine" else "0"
    battery.experiment("sums", ["big", {"suite": "small", "weight": 3}], models=["mine", "weak"])
    assert "small: oracle: 2/2" in battery.run("check").text
    shown = battery.run("run", "--yes").words
    assert "mine 100.0% a 0.0% a 25.0%" in shown and "weak 0.0% b 0.0% a 0.0%" in shown
    assert "weighted: big 25.0%, small 75.0%" in shown
    assert battery.standing("oracle")["score"] == 1
    two = battery.standing("two")
    assert (two["status"], two["score"], scores(two)) == (
        "partial",
        None,
        {"big": 0.05, "small": None},
    )
    counts = "SELECT suite, count(*) AS n FROM trials WHERE model = 'mine' GROUP BY 1 ORDER BY 1"
    assert battery.sql(counts) == [{"suite": "big", "n": 20}, {"suite": "small", "n": 2}]
    mean = "SELECT sum(score * weight) AS mean FROM suite_scores WHERE model = 'mine'"
    assert battery.sql(mean) == [{"mean": 0.25}]
    table = battery.run("export", "latex").out
    assert r"Model & big & small & Mean" in table and "Partial" not in table
    assert "big: 20 cases, exact." in table and "big: 20 cases, exact." in shown
    assert "two: this baseline does not apply to small, so it has no mean" in shown
    assert "25.0% is below" in battery.run("gate", "--threshold", "50%", status=None).words
    assert "+25.0" in battery.run("compare", "mine", "weak").text
    battery.run("show", "small/1", "--run", "mine")
    battery.run("review")
    battery.run("pin", "mine", "small/1", "--verdict", "fail")
    assert "small: pinned answers: 1/1" in battery.run("check").text

    battery.edit(
        "suites/small/own.py",
        'answer == f"is {scenario.target[0]}"',
        "scenario.target[0] in answer",
    )
    assert "own.py of the suite small changed" in battery.run("run", status=2).err
    battery.edit("conf/experiment/sums.yaml", "weight: 3", "weight: 1")
    battery.run("amend", "--reason", "Too strict")
    mine = battery.standing()
    assert (mine["findings"]["earlier"][0]["score"], mine["score"]) == (0.25, 1)

    table = battery.run("export", "latex").out
    assert r"mine & 100.0\% a & 100.0\% a (amended) & 100.0\% a (amended)" in table
    assert "Amendment 1: Too strict." in table

    battery.run("publish")
    [bundle] = battery.root.glob("bundles/*.zip")
    held = {
        "source/suites/big/cases.csv",
        "source/suites/small/own.py",
        "tables/suite_scores.parquet",
    }
    assert held <= set(zipfile.ZipFile(bundle).namelist())
    battery.run("verify", bundle)


@pytest.mark.slow
def test_a_sample_is_spread_and_a_part_has_no_mean(battery):
    battery.run("run", "--yes", "--sample", "2")
    battery.run("run", "--yes", "--filter", "big/1,big/2")
    sample, part = (each for each in battery.results()["unplanned"] if each["model"] == "mine")
    assert (sample["score"], scores(sample)) == (0.25, {"big": 1, "small": 0})
    assert (part["status"], part["score"], scores(part)) == ("partial", None, {"big": 1})


@pytest.mark.slow
def test_losing_most_of_a_small_suite_leaves_no_headline(battery):
    battery.endpoint.script = lambda asked: failure(500) if number_in(asked) > 30 else right(asked)
    battery.experiment("sums", ["big", "small"], max_lost=2, execution={"max_attempts": 1})
    battery.run("run", "--yes", status=None)
    mine = battery.standing()
    assert (mine["status"], mine["score"], scores(mine)) == (
        "error",
        None,
        {"big": 1, "small": None},
    )
    assert "small lost 2 of its 2" in mine["cause"]


@pytest.mark.slow
@pytest.mark.parametrize("broken", [[2], [1, 2, 3]], ids=["one step", "every step"])
def test_a_suites_curve_has_each_score_that_the_table_by_suites_has(battery, broken):
    def script(asked):
        step = int(asked["model"][-1])
        if number_in(asked) > 30 and step in broken:
            return failure(500)
        return right(asked) if number_in(asked) <= 5 * step else "0"

    steps = ["step1", "step2", "step3"]
    for name in steps:
        battery.model(name)
    battery.endpoint.script = script
    battery.experiment("sums", ["big", "small"], models=steps, execution={"max_attempts": 1})
    battery.run("run", "--yes", status=None)
    drawn = {
        curve.get("suite"): [point.get("score") for point in curve["lines"][0]["points"]]
        for curve in battery.results()["curves"]
    }
    assert drawn.pop("big") == [scores(battery.standing(x))["big"] for x in steps]
    assert drawn == ({None: [0.125, None, 0.375], "small": [0, None, 0]} if broken == [2] else {})
    report = (battery.root / "data/sums/report.md").read_text()
    big = report.partition("Score on big by step")[2].partition("\n#")[0]
    assert "50.0%" in big and "Error" not in big and "no score" not in big


@pytest.mark.slow
def test_latex_shows_a_run_of_one_suite_beside_those_of_the_battery(battery):
    battery.run("run", "--yes", "repeats=2")
    battery.run("run", "--yes", "suite=big")
    whole, single = battery.run("export", "latex", "--unplanned").out.split(r"\begin{table}")[1:]
    assert r"\label{tab:sums}" in whole and r"100.0\% & 0.0\% & 25.0\%" in whole
    assert r"\label{tab:sums-single}" in single and "mine & suites=1" in single
    assert r"& 100.0\% &" in single and "20/20" in single
    assert "cannot be compared" not in whole + single


@pytest.mark.slow
def test_a_fork_buys_only_the_suite_that_it_adds(battery):
    battery.model("mine", revision="one")
    battery.run("run", "--yes")
    write_suite(battery, "third", [41])
    battery.run("fork", "more", "suite=[third,big,{suite:small,weight:3}]")
    battery.run("run", "--yes")
    assert battery.standing(experiment="more")["spend"]["calls"] == 1
    said = battery.run("compare", "sums:mine", "mine").words
    assert "Left out: 1 scenario" in said and "different labels or rules" not in said


@pytest.mark.slow
def test_overrides_of_the_suites_are_told_apart(battery):
    battery.model("mine", revision="one")
    for override in ("suite.1.weight=1", "suite.1.weight=4", "suite=big"):
        shown = battery.run("run", "--yes", override).words
    assert "The mean is weighted, for mine small/weight=4: big 20.0%, small 80.0%." in shown
    assert "mine suites=1" in shown
    small = "SELECT label, weight FROM suite_scores WHERE suite = 'small' AND kind = 'unplanned'"
    assert {row["label"]: row["weight"] for row in battery.sql(small + " AND NOT baseline")} == {
        "mine small/weight=1": 0.5,
        "mine small/weight=4": 0.8,
    }
    compared = battery.run("compare", "small/weight=1", "small/weight=4").words
    assert "different labels or rules" in compared


@pytest.mark.slow
def test_a_fork_takes_an_override_of_one_suite(battery):
    battery.run("run", "--yes")
    battery.run("fork", "more", "suite.1.weight=2")
    assert "weight: 2" in (battery.root / "conf/experiment/more.yaml").read_text()


@pytest.mark.slow
def test_drift_advises_only_what_would_work(battery):
    battery.run("run", "--yes")
    battery.model("mine", revision="one")
    assert "fork" not in battery.run("run", status=2).err
    battery.edit("conf/models/mine.yaml", "name: mine", "name: other")
    advice = battery.run("run", status=2).err
    assert "as mine has answered" in advice and "amend" not in advice
    assert "undo the edit there" in battery.run("fork", "more").words
    advice = battery.run("publish", "experiment=sums", status=2).err
    assert "meant for its successor more, undo it for sums" in advice


@pytest.mark.slow
def test_a_judge_sees_only_its_own_suite(battery):
    judge = {"name": "judge", "model": "grader", "rubric": "Is it {{ target }}?"}
    write_suite(battery, "small", [31, 32], scorer=judge)
    battery.model("grader")
    verdict = '{"reason": "Yes", "pass": true}'
    battery.endpoint.script = lambda each: verdict if each["model"] == "grader" else right(each)
    battery.model("mine", revision="step-1")
    battery.run("run", "--yes")
    mine, [judging] = battery.standing(), battery.results()["judges"]
    assert (mine["score"], [each["judge"] for each in mine["suites"]]) == (1, [None, "grader"])
    assert 2 <= judging["spend"]["calls"] <= 4
    shown = battery.run("run", "--yes", "--details", "models.mine.revision=step-2").words
    _, big, small = shown.split("Score on ")
    assert "(judged)" not in big and "(judged)" in small
    refused = battery.run("export", "figure", "--suite", "big", "--no-curve", status=2)
    assert "cannot go with --no-curve" in refused.err
    battery.run("verify")


@pytest.mark.slow
def test_options_reach_the_suites_that_take_them(battery):
    made = {"generator": "make.py:make", "options": {"limit": 9}, "scorer": "exact"}
    battery.write("suites/made/suite.yaml", made)
    battery.write("suites/made/make.py", GENERATOR)
    again = {"suite": "made", "name": "again", "options": {"limit": 1}}
    battery.experiment("sums", ["small", "made", again])
    battery.run("run", "--yes", "options.limit=3")
    suites = battery.standing(kind="unplanned")["suites"]
    assert {each["suite"]: each["trials"] for each in suites} == {"small": 2, "made": 3, "again": 1}


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("suite=[]", "the list is empty"),
        ("suite=[big,big]", "two suites are called big"),
        ("suite=[big,gone]", "there is no gone"),
        ("suite=[big,tool]", "tool is a suite of agents"),
        ("suite=[{suite:big,weight:0}]", "weight: Input should be greater than 0"),
        ("options.limt=3", "options.limt: no suite of the battery takes it"),
    ],
)
def test_a_faulty_battery_is_refused(battery, override, words):
    battery.write("suites/tool/cli-bench.yaml", {"cli": "cat", "tasks": []})
    assert words in battery.run("run", "--dry-run", override, status=2).err


@pytest.mark.slow
def test_init_writes_the_list(battery):
    battery.run("init", "demo", "--suite", "capitals,suites/big", "--model", "llamacpp")
    written = (battery.root / "demo/conf/experiment/battery.yaml").read_text()
    assert 'suite: ["capitals", "../suites/big"]' in written
    assert "there is no gone" in battery.run("init", "b", "--suite", "gone", status=2).err


@pytest.mark.slow
def test_the_suite_that_votes_is_named(battery):
    write_suite(battery, "big", [1], vote="majority")
    battery.experiment("sums", ["big", "small"], repeats=2)
    shown = battery.run("run", "--yes").words
    assert "big: 1 case, exact, majority vote." in shown and shown.count(", majority vote") == 1


def test_an_import_of_one_suite_is_told_of_the_others(battery):
    battery.write("old.csv", "id,output\n" + "".join(f"big/{n},{2 * n}\n" for n in range(1, 21)))
    said = battery.run("import", "old.csv", "--model", "old", status=3).err
    assert "max_lost" not in said and "outputs for small" in said
    assert scores(battery.standing("old", "unplanned")) == {"big": 1, "small": None}
