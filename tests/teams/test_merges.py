"""Two clones, each with its own ledger, that merge their records."""

import json

from support.endpoint import failure
from support.workspace import double


def planned_ids(clone):
    rows = clone.sql("SELECT run_id FROM leaderboard WHERE kind = 'planned' AND NOT baseline")
    return {row["run_id"] for row in rows}


def record(clone, *commands, status=0):
    for command in commands:
        clone.run(*command.split(), status=status)
    clone.commit()


def test_a_run_with_no_answer_displaces_nothing(ours, theirs, endpoint):
    endpoint.script = lambda request: failure(401)
    record(theirs, "run --yes", status=3)
    endpoint.script = double
    record(ours, "run --yes")
    before, calls = planned_ids(ours), endpoint.calls

    ours.merge(theirs)
    ours.run("run", "--yes")
    assert (planned_ids(ours), endpoint.calls) == (before, calls)
    ours.run("verify")


def test_a_published_run_stands_against_an_earlier_one_and_a_second_publication(
    ours, theirs, endpoint
):
    endpoint.script = lambda request: "0"
    record(theirs, "run --yes")
    endpoint.script = double
    record(ours, "run --yes", "publish")
    published = planned_ids(ours)

    ours.merge(theirs)
    record(ours, "run --yes", "publish", "verify")
    assert (planned_ids(ours), endpoint.calls) == (published, 10)
    assert ours.standing(kind="unplanned")["why_unplanned"] == "a second planned run"


def test_runs_that_two_clones_published_both_stand(ours, theirs):
    for clone in (theirs, ours):
        record(clone, "run --yes", "publish")
    both = planned_ids(ours) | planned_ids(theirs)

    ours.merge(theirs)
    assert "planned in more than one clone" in ours.run("run").words
    assert planned_ids(ours) == both
    assert len(json.loads((ours.root / "data/sums/metrics.json").read_text())["runs"]) == 2


def test_answers_that_come_after_a_publication_stand_apart(ours, endpoint, tmp_path):
    ours.edit("conf/experiment/sums.yaml", "suite: sums", "suite: sums\nmax_lost: 1")
    endpoint.script = lambda request: failure(500) if "5" in str(request["messages"]) else "2"
    record(ours, "run --yes")
    theirs = ours.clone(tmp_path / "theirs")
    record(ours, "publish")
    endpoint.script = double
    record(theirs, "run --yes")

    ours.merge(theirs)
    record(ours, "run", "verify")
    assert (ours.standing()["passed"], ours.standing()["lost"]) == (1, 1)
    late = ours.standing(kind="unplanned")
    assert (late["passed"], late["spend"]["calls"]) == (1, 1)
    assert ours.results()["spend"]["total"]["calls"] == endpoint.calls


def amend_both(ours, tmp_path):
    record(ours, "run --yes")
    theirs = ours.clone(tmp_path / "theirs")
    for clone, number in ((ours, 1), (theirs, 5)):
        clone.relabel(number, "other")
        record(clone, f"amend --reason label-{number}")
    return theirs


def test_amendments_of_two_clones_are_merged_and_both_stay_on_record(ours, endpoint, tmp_path):
    theirs = amend_both(ours, tmp_path)
    record(theirs, "run generation.temperature=1 --yes")
    ours.merge(theirs)
    for command in (["show"], ["run"], ["amend", "--reason", "plain"]):
        said = ours.run(*command, status=2).err
        assert "amend --merge" in said and "altered" not in said

    record(ours, "amend --merge --reason both", "verify")
    assert ours.standing()["passed"] == ours.standing(kind="unplanned")["passed"] == 3
    report = (ours.root / "data/sums/report.md").read_text()
    assert all(reason in report for reason in ("label-1", "label-5", "both"))

    theirs.merge(ours)
    record(theirs, "run generation.temperature=1", "verify")
    assert endpoint.calls == 10


def test_a_dropped_amendment_returns_to_be_merged(ours, tmp_path):
    theirs = amend_both(ours, tmp_path)
    [own] = ours.root.glob("data/sums/amendments/*")
    ours.merge(theirs)
    own.unlink()
    ours.relabel(1, 2)
    ours.commit()

    said = ours.run("run", status=2).err
    assert "Restored" in said and "amend --merge" in said
    record(ours, "amend --merge --reason theirs", "verify")
    assert ours.standing()["passed"] == 4


def test_an_amendment_verifies_though_a_merge_brings_an_earlier_answer(ours, endpoint, tmp_path):
    ours.run("grant", "--calls", 4)
    record(ours, "run", status=3)
    theirs = ours.clone(tmp_path / "theirs")
    endpoint.script = lambda request: "0"
    record(theirs, "run --yes")
    endpoint.script = double
    record(ours, "grant --calls 5", "run")
    ours.relabel(1, "other")
    record(ours, "amend --reason label")

    ours.merge(theirs)
    record(ours, "run", "verify")
    assert ours.standing()["passed"] == 3


def test_a_conflict_in_the_plan_is_called_one(ours, tmp_path):
    theirs = ours.clone(tmp_path / "theirs")
    theirs.relabel(1, "other")
    for clone in (ours, theirs):
        record(clone, "freeze")
    ours.git("pull", "--no-rebase", theirs.root, "main", status=1)
    assert "plan.json holds a merge conflict" in ours.run("show", status=2).err


def test_a_changed_digest_of_a_publication_is_found(ours):
    record(ours, "run --yes", "publish")
    [path] = ours.root.glob("data/sums/published/*")
    digest = json.loads(path.read_text())["bundle"]
    path.write_text(path.read_text().replace(digest, digest[:-4] + "zzzz"))
    assert "does not match its hash" in ours.run("verify", status=1).out
