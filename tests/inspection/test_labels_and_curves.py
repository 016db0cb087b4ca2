"""What runs are called, and the curve over the number that sets them apart."""

import json
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from support.checkpoints import RIGHT, record_checkpoints

from benchlock.report.curves import best_axis
from benchlock.store.run_names import told_apart


@pytest.mark.parametrize(
    ("things", "usual", "words"),
    [
        (
            [{"revision": "b", "top_p": 1}, {"revision": "a", "top_p": 0.5}],
            {"revision": "a", "top_p": 1},
            ["b", "top_p=0.5"],
        ),
        ([{"name": "/runs/x/ck-1"}, {"name": "/runs/x/ck-2/"}], None, ["ck-1", "ck-2"]),
        ([{"revision": "ab" * 20}, {"revision": "7"}], None, ["abababab", "revision=7"]),
        (
            [{"notes.step": 1, "notes.gpu": "x"}, {"notes.step": 2, "notes.gpu": "x"}],
            {"name": None},
            ["step=1", "step=2"],
        ),
        (
            [{"system": "Think. " * 9 + end} for end in ("Be brief", "Be\x1b\nkind")],
            None,
            ["system=Be brief", "system=Be\\x1b kind"],
        ),
        ([{"seed": None}], {"seed": 1}, ["no seed"]),
    ],
)
def test_the_fewest_facts_tell_runs_apart(things, usual, words):
    assert told_apart(things, usual) == words


def named(key, *values, **shared):
    return [{key: value, **shared} for value in values]


@pytest.mark.parametrize(
    ("known", "axis", "lines"),
    [
        (named("revision", "step-1000", "step-200", name="m"), "step", {"": [200, 1000]}),
        (named("revision", "step2k-tokens8B", "step500-tokens2B"), "step", {"": [500, 2000]}),
        (
            named("name", "out/run2/checkpoint-90", "out/run2/checkpoint-100"),
            "checkpoint",
            {"": [90, 100]},
        ),
        (
            named("name", "m2-1.5b", "m2-70m", "m2-7b"),
            "size",
            {"": [7e7, 1.5e9, 7e9]},
        ),
        (
            named("model", "a-5-steps", "a-7-steps", "b-6-steps", "b-8-steps"),
            "step",
            {"a-*-steps": [5, 7], "b-*-steps": [6, 8]},
        ),
        (
            [{"name": name, "notes.step": step} for name, step in [("late", "30"), ("early", 4)]],
            "step",
            {"": [4, 30]},
        ),
        (
            named("revision", "step1", "step2", name="m-1b")
            + named("revision", "step1", "step2", name="m-7b"),
            "step",
            {"m-1b": [1, 2], "m-7b": [1, 2]},
        ),
        (
            [{"name": f"{family}-{n}", "notes.step": 10 * n} for family in "ab" for n in (1, 2)],
            "step",
            {"a-*": [10, 20], "b-*": [10, 20]},
        ),
        (
            [{"name": f"ck/step-{n}", "weights": f"sha256:{n}"} for n in (1, 2)],
            "step",
            {"": [1, 2]},
        ),
        (named("temperature", 1, 0, 0.5, model="m"), "temperature", {"": [0, 0.5, 1]}),
        (named("name", "alpha-4", "beta-3", "gamma-2"), None, {}),
        (named("name", "alpha-4", "alpha-5"), None, {}),
        (named("revision", "2024-05-13", "2024-08-06", "2024-11-20"), None, {}),
        (named("revision", "3fa9c1", "9b2e77", "c04d1e"), None, {}),
        ([{"model": f"m{n}", "name": name} for n, name in enumerate(["x", "y", "z"])], None, {}),
        (named("notes.step", 1, 1, 2), None, {}),
    ],
)
def test_which_number_makes_a_curve(known, axis, lines):
    known = [{"model": "m" + "x" * place} | each for place, each in enumerate(known)]
    usual = {"condition": "default", "kind": "planned", "status": "scored"}
    runs = [
        (SimpleNamespace(run_id=n, model=each["model"], **usual), each)
        for n, each in enumerate(known)
    ]
    name, found = best_axis("planned", runs) or (None, [])
    assert (name, {line: [each.x for each in points] for line, points in found}) == (axis, lines)


@pytest.mark.slow
def test_planned_checkpoints_make_a_line_for_each_condition(workspace):
    printed = record_checkpoints(workspace).words
    [curve] = workspace.results()["curves"]
    assert [line["name"] for line in curve["lines"]] == ["plain", "terse"]
    points = curve["lines"][0]["points"]
    assert [point["x"] for point in points] == list(RIGHT)
    changes = [point["change"] and point["change"]["difference"] for point in points]
    assert changes == [None, 0.05, 0.7, None, 0.05, -0.6]
    assert (
        "The score rises from step 100 to 200. The score falls from step 400 to 1,000." in printed
    )
    assert "300 ck300 (plain) Error" in printed
    workspace.run("verify")
    for flags, is_curve in (([], True), (["--no-curve"], False)):
        workspace.run("export", "figure", *flags)
        assert ("A thick stretch" in (workspace.root / "leaderboard.svg").read_text()) == is_curve


@pytest.mark.slow
def test_a_sweep_is_labelled_and_drawn_by_its_revisions(workspace):
    workspace.model("mine", revision="step-100")
    workspace.doubling()
    workspace.run("run", "--yes", "-m", "models.mine.revision=step-100,step-1000,step-200")
    results = workspace.results()
    assert [run["tag"] for run in results["unplanned"]] == ["step-1000", "step-200"]
    [curve] = results["curves"]
    assert [point["x"] for point in curve["lines"][0]["points"]] == [100, 200, 1000]
    assert curve["kind"] == "unplanned"
    assert (
        "mine step-200 mine step-1000"
        in workspace.run("compare", "mine step-200", "step-1000").words
    )
    assert "& step-200 &" in workspace.run("export", "latex", "--unplanned").out

    workspace.run("run", "--yes", "--sample", "2", "-m", "models.mine.revision=step-1,step-2")
    assert workspace.results()["curves"] == [curve]


@pytest.mark.slow
def test_every_label_names_its_run_and_reused_drafts_are_counted_apart(workspace):
    workspace.model("mine", revision="first")
    workspace.doubling()
    for flags in (
        ["--draft"],
        ["--draft"],
        ["--sample=2"],
        [],
        ["--again=why not"],
        ["generation.temperature=0.7"],
    ):
        printed = workspace.run("run", "--yes", *flags).words
    rows = workspace.sql("SELECT label, run_id FROM leaderboard WHERE NOT baseline")
    ids = {row["label"]: row["run_id"] for row in rows}
    tags = ["draft 1", "draft 2", "pilot of 2", "rerun 1", "temperature=0.7"]
    assert list(ids) == ["mine", *(f"mine {tag}" for tag in tags)]
    for label in list(ids)[1:]:
        assert (
            json.loads(workspace.run("compare", label, "mine", "--format=json").out)["a"]
            == ids[label]
        )
    assert "1 time before the freeze, not counting 2 runs that only reused answers" in printed
    assert "no single number" in workspace.run("export", "figure", "--curve", status=None).err
    workspace.run("fork", "sums-2")
    assert (
        "not counting all the runs of sums, which this was forked from"
        in workspace.run("run", "--yes").words
    )


@pytest.mark.slow
def test_revisions_that_an_amendment_states_make_a_curve(workspace):
    workspace.doubling(1, models=["early", "late"])
    workspace.run("run", "--yes")
    for step, name in enumerate(("early", "late")):
        workspace.model(name, revision=f"step-{step}")
    workspace.run("amend", "--reason", "Say which checkpoints they are")
    [curve] = workspace.results()["curves"]
    assert [point["x"] for point in curve["lines"][0]["points"]] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("revision", [None, "step-1"])
def test_what_another_address_answered_is_no_rerun_and_on_no_line_of_this_one(workspace, revision):
    workspace.model("mine", revision=revision)
    workspace.doubling(6, generation={"temperature": 0})
    workspace.run("run", "--yes")
    workspace.run("run", "--yes", "generation.temperature=0.5")
    workspace.endpoint.script = lambda request: "No idea"
    elsewhere = f"models.mine.base_url={workspace.endpoint.url}/other"
    printed = workspace.run("run", "--yes", "--again=Try it", elsewhere).words
    workspace.run("run", "--yes", "generation.temperature=1", elsewhere)
    results = workspace.results()
    assert ("got worse" in printed, "curves" in results) == (False, False)
    assert results["unplanned"][1]["tag"] == f"rerun 1 port {urlsplit(workspace.endpoint.url).port}"


@pytest.mark.slow
def test_a_line_over_a_setting_is_of_one_version_of_an_application(workspace):
    workspace.doubling(1)
    workspace.write(
        "conf/models/mine.yaml",
        {"mine": {"provider": "python", "function": "app.py:f", "extra_body": {"k": 0}}},
    )
    for answer, values in ((2, "0,1,2"), (3, "2,3")):
        workspace.write("app.py", f"def f(prompt, k):\n    return '{answer}'\n")
        workspace.run("run", "--yes", "-m", f"models.mine.extra_body.k={values}")
    [curve] = workspace.results()["curves"]
    assert [[point["score"] for point in line["points"]] for line in curve["lines"]] == [[1, 1, 1]]
