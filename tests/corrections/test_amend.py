import json
import threading

import pytest
from support.endpoint import failure, prompt_of
from support.workspace import double, number_in

from benchlock.store.history import Amendment

EXPERIMENT, CASES = "conf/experiment/sums.yaml", "suites/sums/cases.csv"
SUITE = "suites/sums/suite.yaml"


def amendments(workspace):
    return sorted(workspace.root.glob("data/sums/amendments/*.json"))


def refused(workspace, *overrides):
    before = amendments(workspace)
    outcome = workspace.run("amend", *overrides, "--reason", "why not", status=2)
    assert amendments(workspace) == before
    return outcome.err


def forge(path, **changes):
    """Rewrites an amendment under the name that its new content calls for."""
    forged = Amendment(**Amendment.read(path).content() | changes)
    path.unlink()
    forged.write(path.parents[1] / forged.file)


def test_every_version_is_reported_and_can_be_reverted(mislabelled):
    mislabelled.run("amend", "--reason", "twice two is four")
    mislabelled.edit(CASES, "2,4", "2,5")
    mislabelled.run("amend", "--reason", "back again")

    versions = mislabelled.standing()["findings"]["earlier"]
    assert [(each["passed"], each["now_pass"], each["now_fail"]) for each in versions] == [
        (4, [["2", 0]], []),
        (5, [], [["2", 0]]),
    ]
    replaced = [json.loads(path.read_text())["replaced"] for path in amendments(mislabelled)]
    assert [list(each.values()) for each in replaced] == [["10111"], ["11111"]]
    mislabelled.run("verify")


def test_a_half_done_run_goes_on_under_the_amended_plan(workspace, endpoint):
    workspace.doubling()
    workspace.run("grant", "--calls", "3")
    workspace.run("run", status=3)
    workspace.edit(CASES, "5,10", "5,11")
    workspace.run("amend", "--reason", "a new label")
    workspace.run("grant", "--calls", "5")
    workspace.run("run")
    assert (workspace.standing()["passed"], workspace.results()["unplanned"]) == (4, [])
    assert endpoint.calls == 5
    workspace.run("verify")


def test_what_cannot_be_amended_is_refused(workspace):
    workspace.doubling(models=["mine", "other"])
    assert "does not bind yet" in refused(workspace)
    workspace.run("run", "--yes")
    assert "nothing to amend" in refused(workspace)
    assert "cannot be empty" in workspace.run("amend", "--reason", " ", status=2).err
    assert "has no plan" in refused(workspace, "suites/sums")
    for file, old, new, words in [
        (SUITE, "Double", "Twice", "benchlock fork"),
        (CASES, "5,10\n", "", "scenario 5 removed"),
        (EXPERIMENT, "suite: sums", "suite: sums\nrepeats: 2", "benchlock fork"),
        (EXPERIMENT, "  - other\n", "", "other has answered 5"),
        ("conf/models/mine.yaml", "name: mine", "name: better", "mine has answered 5"),
        (SUITE, "scorer: exact", "baselines: {oracle: '0'}", "the oracle fails"),
    ]:
        original = (workspace.root / file).read_text()
        workspace.edit(file, old, new)
        assert words in refused(workspace)
        workspace.write(file, original)


def test_an_override_never_enters_the_plan(mislabelled):
    for override in ("max_lost=5", "models=[oracle]", "models.mine.name=better"):
        assert "the file as written" in refused(mislabelled, override)


def test_a_scorer_that_raises_on_a_recorded_answer_is_refused(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda request: "no idea"
    workspace.run("run", "--yes")
    workspace.write("suites/sums/scorer.py", "def score(a, s):\n    return int(a) > 0\n")
    workspace.edit(SUITE, "exact", "scorer.py:score")
    assert "the scorer raised ValueError" in refused(workspace)


def test_a_run_in_flight_holds_an_amendment_back(workspace, endpoint):
    workspace.doubling(1)
    arrived, release = threading.Event(), threading.Event()
    endpoint.script = lambda request: arrived.set() or (release.wait(120) and double(request))
    running = workspace.spawn("run", "--yes")
    try:
        assert arrived.wait(120)
        workspace.edit("conf/models/mine.yaml", "name: mine", "name: better")
        assert "another process is running mine" in refused(workspace)
    finally:
        release.set()
        running.communicate()


@pytest.mark.parametrize("remedy", ["change", "withdraw"])
def test_a_rejected_setting_never_strands_a_plan(workspace, endpoint, remedy):
    def script(request):
        if request["model"] == "picky" and "temperature" in request:
            return failure(400, "unsupported_value", "temperature is not supported")
        return double(request)

    workspace.doubling(models=["mine", "picky"], generation={"temperature": 0})
    endpoint.script = script
    workspace.run("run", "--yes", status=3)
    if remedy == "change":
        workspace.model("picky", generation={"temperature": None})
    else:
        workspace.edit(EXPERIMENT, "  - picky\n", "")
    calls = endpoint.calls
    workspace.run("amend", "--reason", "it takes no temperature")
    assert endpoint.calls == calls
    workspace.run("run", "--yes")

    scores = {run["model"]: run["score"] for run in workspace.results()["planned"]}
    assert scores == {"mine": 1, "oracle": 1} | ({"picky": 1} if remedy == "change" else {})
    assert workspace.standing("picky", "unplanned")["spend"]["calls"] == calls - 5 > 0
    workspace.run("verify")


def test_an_added_model_runs_anew_and_its_rehearsals_are_told(workspace, endpoint):
    workspace.doubling()
    workspace.model("trial", name="newcomer")
    workspace.model("newcomer")
    workspace.run("run", "--yes")
    workspace.run("run", "--yes", "models=[newcomer,trial]")
    workspace.edit(EXPERIMENT, "  - mine\n", "  - mine\n  - newcomer\n")
    printed = workspace.run("amend", "--reason", "one more").out
    assert "newcomer already had 2 unplanned run(s)" in printed
    assert workspace.standing("newcomer")["status"] == "incomplete"
    workspace.run("run", "--yes")
    assert (workspace.standing("newcomer")["score"], endpoint.calls) == (1, 20)
    workspace.run("verify")


def test_a_moved_loss_limit_is_shown_either_way(workspace, endpoint):
    workspace.doubling(max_lost=0, execution={"max_attempts": 1})
    endpoint.script = lambda request: failure(500) if number_in(request) == 1 else double(request)
    workspace.run("run", "--yes", status=3)
    workspace.edit(EXPERIMENT, "max_lost: 0", "max_lost: 1")
    printed = workspace.run("amend", "--reason", "looser").out
    [before] = workspace.standing()["findings"]["earlier"]
    assert (before["status"], before["score"]) == ("error", None)
    assert ["mine", "1", "Error", "100.0%", "(4/4)"] in map(str.split, printed.splitlines())

    workspace.edit(EXPERIMENT, "max_lost: 1", "max_lost: 0")
    printed = workspace.run("amend", "--reason", "tighter").out
    assert "from 1 to 0. mine, with 1 lost, was within the old limit" in " ".join(printed.split())
    workspace.run("verify")


def test_a_diagnostic_added_or_rewritten_later_is_post_hoc(workspace):
    workspace.doubling()
    workspace.write("suites/sums/loose.py", "def read(text):\n    return text\n")
    frozen = "diagnostics: {early: strip_fence, own: 'loose.py:read'}"
    workspace.edit(SUITE, "scorer: exact", frozen)
    workspace.run("run", "--yes")
    workspace.edit(SUITE, "early: strip_fence", "early: strip_fence, late: strip_fence")
    workspace.edit("suites/sums/loose.py", "return text", "return text.lower()")
    printed = workspace.run("amend", "--reason", "a look", "--details").out
    assert "late (post hoc diagnostic)" in printed
    found = workspace.standing()["findings"]["diagnostics"]
    assert [name for name, each in found.items() if each["post_hoc"]] == ["late", "own"]


def test_a_diagnostic_weighs_scenarios_as_the_score_does(workspace, endpoint):
    workspace.doubling(size=2, repeats=2, max_lost=1, execution={"max_attempts": 1})
    workspace.edit(SUITE, "scorer: exact", "diagnostics: {same: strip_fence}")
    replies = {"Double 1": ["2", failure(500)], "Double 2": ["no", "no"]}
    endpoint.script = lambda request: replies[prompt_of(request)].pop()
    workspace.run("run", "--yes")
    found = (run := workspace.standing())["findings"]["diagnostics"]["same"]
    assert (found["count"], found["of"], found["score"], run["score"]) == (1, 3, 0.5, 0.5)


def test_verify_fails_on_a_removed_edited_or_reordered_amendment(mislabelled):
    mislabelled.run("amend", "--reason", "first")
    mislabelled.edit(CASES, "3,6", "3,7")
    mislabelled.run("amend", "--reason", "second")
    first, second = amendments(mislabelled)
    originals = {path: path.read_text() for path in (first, second)}
    [run_id] = Amendment.read(second).replaced
    for tamper, words in [
        (first.unlink, "breaks the chain"),
        (second.unlink, "does not match the raw record"),
        (lambda: first.write_text(originals[first].replace("first", "1st")), "match its hash"),
        (lambda: (forge(first, number=2), forge(second, number=1)), "breaks the chain"),
        (lambda: forge(second, reason="another"), "does not match the raw record"),
        (lambda: forge(second, replaced={run_id: "01111"}), "version 1 of the plan does not give"),
    ]:
        tamper()
        assert words in mislabelled.run("verify", status=1).out
        for path in amendments(mislabelled):
            path.unlink()
        for path, text in originals.items():
            path.write_text(text)
    mislabelled.run("verify")
