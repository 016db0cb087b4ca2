"""A bundle of scores only tells no question, label or reply, and its numbers can be checked."""

import io
import json
import shutil
import zipfile

import pyarrow.parquet as pq
import pytest
from support.endpoint import prompt_of

from benchlock.exchange.scores import Scores
from benchlock.exchange.verify.scores import score_faults

pytestmark = pytest.mark.slow

SCORER = """\
# canary
def score(answer, scenario):
    return 1 if answer in scenario.target else 0.25
"""


@pytest.fixture
def bundle(workspace):
    """Every text of the suite, and every reply, has the word canary in it."""
    rows = (
        {"id": f"canary {n}", "canary": n, "label": f"canary{n < 12}", "kin": f"canary{n // 2}"}
        for n in range(24)
    )
    workspace.write("suites/sums/cases.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    workspace.write("suites/sums/canary.py", SCORER)
    workspace.write("suites/sums/README.md", "canary")
    suite = {"cases": "cases.jsonl", "prompt": "canary {{ canary }}", "target": "label"}
    suite |= {"slices": "label", "cluster": "kin", "baselines": {"same": "canaryTrue"}}
    workspace.write("suites/sums/suite.yaml", suite | {"system": "canary"})
    workspace.endpoint.script = lambda request: f"canary{len(prompt_of(request)) == 8}"
    conditions = {"plain": {}, "told": {"system": "canary"}}
    workspace.experiment("sums", "sums", ["mine", "other"], repeats=2, conditions=conditions)
    workspace.run("run", "--yes")
    workspace.run("run", "--yes", "--sample", "5")
    workspace.run("pin", "mine/plain", "canary 1", "--repeat=0", "--verdict=pass", "--note=canary")
    workspace.edit("suites/sums/suite.yaml", "slices", "scorer: canary.py:score\nslices")
    workspace.run("amend", "--reason", "canary")
    return workspace.root / workspace.run("publish", "--scores-only").out.split()[0]


def test_it_holds_no_text_and_verifies_alone_and_against_its_record(workspace, bundle, tmp_path):
    with zipfile.ZipFile(bundle) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        archive.extractall(folder := tmp_path / "unpacked")
    assert sorted(files) == ["manifest.json", "scores.json", "tables/verdicts.parquet"]
    trials = pq.read_table(io.BytesIO(files["tables/verdicts.parquet"])).to_pylist()
    assert "canary" not in f"{files}{trials}"

    scores = Scores.read(folder / "scores.json")
    [constant] = (
        run.run_id for run in scores.runs if run.model == "same" and run.kind == "planned"
    )
    passes = [row["value"] == 1 for row in trials if row["run_id"] == constant]
    assert sorted(passes, reverse=True) != passes, "the order gives the labels away"
    stated = {run["run_id"]: run["score"] for run in workspace.results()["planned"]}
    assert {
        run.run_id: round(run.score, 6) for run in scores.runs if run.run_id in stated
    } == stated
    assert workspace.results()["plan"]["state"] == "published"

    for part, key in [("runs", "score"), ("runs", "low"), ("runs", "rank"), ("comparisons", "p")]:
        body = json.loads(files["scores.json"])
        next(each for each in body[part] if each[key])[key] += 1
        (folder / "scores.json").write_text(json.dumps(body))
        assert list(score_faults(folder, scores.plans[-1])), key

    workspace.run("run", "--yes", "--sample", "3")
    assert "this project's record gives" in workspace.run("verify", bundle, "--rebuild").out
    workspace.edit("suites/sums/canary.py", "0.25", "0.5")
    workspace.run("amend", "--reason", "More credit")
    assert "another plan" in workspace.run("verify", bundle, "--rebuild", status=1).out

    shutil.rmtree(workspace.root / "data")
    assert "Not checked" in workspace.run("verify", bundle).out
    assert "needs the project" in workspace.run("verify", bundle, "--rebuild", status=2).err


def test_a_batterys_weighted_mean_and_its_suites_are_rebuilt(workspace):
    workspace.doubling(6)
    shutil.copytree(workspace.root / "suites/sums", workspace.root / "suites/few")
    workspace.write("suites/few/cases.csv", "number,answer\n1,2\n2,5\n")
    workspace.experiment("sums", ["sums", {"suite": "few", "weight": 3}], ["mine", "other"])
    workspace.run("run", "--yes")
    bundle = workspace.root / workspace.run("publish", "--scores-only").out.split()[0]
    workspace.run("verify", bundle, "--rebuild")

    runs = json.loads(zipfile.Path(bundle, "scores.json").read_text())["runs"]
    [mine] = (run for run in runs if run["model"] == "mine")
    assert mine["score"] == pytest.approx(0.625)
    assert {name: each["score"] for name, each in mine["by_suite"].items()} == {
        "sums": 1,
        "few": 0.5,
    }
