import hashlib
import json
import shutil
import stat
import threading
import zipfile

import pytest
from support.endpoint import failure
from support.workspace import Workspace, double, number_in

MARKING_SCORER = """
import os
from pathlib import Path

if mark := os.environ.get("SCORER_MARK"):
    Path(mark).touch()

def score(answer, scenario):
    return answer in scenario.target
"""


def publish(workspace, *arguments):
    return workspace.root / workspace.run("publish", *arguments).out.splitlines()[0]


def contents(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def forged(path, files):
    """With a manifest that agrees with the files."""
    manifest = json.loads(files.pop("manifest.json"))
    manifest["files"] = {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
    return repack(path, files | {"manifest.json": json.dumps(manifest)})


@pytest.fixture
def recorded(workspace):
    workspace.doubling()
    workspace.run("run", "--yes")
    return workspace


@pytest.fixture
def reader(tmp_path, endpoint):
    """Someone with an empty folder."""
    workspace = Workspace(tmp_path / "reader", endpoint)
    shutil.rmtree(workspace.root / "conf")
    return workspace


def test_a_bundle_holds_every_run_the_source_and_the_site(recorded, endpoint):
    recorded.run("run", "--yes", "--again", "to see")
    recorded.run("grant", "--calls", "100")
    calls = endpoint.calls
    bundle = publish(recorded, "models=[oracle]")

    files = contents(bundle)
    assert bundle.name == f"sums-{hashlib.sha256(bundle.read_bytes()).hexdigest()}.zip"
    assert (bundle.parent / ".gitignore").read_text() == "*\n"
    assert set(json.loads(files["manifest.json"])["files"]) == set(files) - {"manifest.json"}
    for path in recorded.root.glob("data/sums/runs/*/*/*"):
        assert files[path.relative_to(recorded.root).as_posix()] == path.read_bytes()
    assert any("/unplanned/" in name for name in files)
    source = {"suites/sums/cases.csv", "conf/experiment/sums.yaml", "conf/models/mine.yaml"}
    assert {"site/index.html", "data/sums/report.md", *(f"source/{x}" for x in source)} < set(files)
    assert json.loads(files["data/sums/results.json"]) == recorded.results()
    assert recorded.results()["plan"]["state"] == "published"
    assert endpoint.calls == calls
    recorded.run("verify")


def test_a_plan_that_replaces_one_published_with_no_planned_run_is_not_published(workspace):
    workspace.doubling()
    workspace.run("freeze")
    workspace.run("run", "--yes", "repeats=2")
    publish(workspace)
    workspace.model("mine", revision="2")
    workspace.run("freeze")
    workspace.run("run", "--yes")
    assert workspace.results()["plan"]["state"] == "bound"


def test_the_digest_is_the_same_again_and_in_any_clone(recorded, tmp_path, endpoint):
    def clone(name):
        ignored = shutil.ignore_patterns(".benchlock", "derived", "bundles")
        shutil.copytree(recorded.root, tmp_path / name, ignore=ignored, copy_function=shutil.copy)
        return Workspace(tmp_path / name, endpoint)

    before = clone("before")
    plan = before.root / "data/sums/plan.json"
    plan.write_bytes(plan.read_bytes().replace(b"\n", b"\r\n"))
    first = publish(recorded).name
    assert {publish(each).name for each in (recorded, before, clone("after"))} == {first}
    assert len(list(recorded.root.glob("data/sums/published/*"))) == 1

    recorded.run("run", "--yes", "--again", "to see")
    assert publish(recorded).name != first
    bundles = recorded.root.glob("bundles/*.zip")
    assert recorded.run("verify", *bundles).out.count("The hashes are verified") == 2


def test_publishing_says_when_no_run_is_planned(workspace):
    workspace.doubling()
    workspace.run("freeze")
    workspace.run("run", "--yes", "generation.max_tokens=24")
    assert "no planned run" in workspace.run("publish").text
    workspace.run("run", "--yes")
    assert "no planned run" not in workspace.run("publish").text


def test_a_published_run_is_not_continued(workspace, endpoint):
    workspace.doubling(max_lost=1, execution={"max_attempts": 1})
    endpoint.script = lambda request: failure(500) if number_in(request) == 1 else double(request)
    workspace.run("run", "--yes")
    assert "closed, with 1 trial(s) unanswered" in workspace.run("publish").err
    workspace.run("run", "--yes")
    assert endpoint.calls == 5


def test_a_deleted_unplanned_run_is_restored_or_refused(recorded):
    recorded.run("run", "--yes", "--again", "to see")
    shutil.rmtree(recorded.root / "data/sums/runs/unplanned")
    assert any("/unplanned/" in name for name in contents(publish(recorded)))

    shutil.rmtree(recorded.root / "data/sums/runs/unplanned")
    shutil.rmtree(recorded.root / ".benchlock")
    assert "is missing" in recorded.run("publish", status=2).err
    (recorded.root / "data/sums/results.json").unlink()
    assert "is missing" in recorded.run("publish", status=2).err


@pytest.mark.slow
def test_a_run_in_progress_stops_publishing(recorded, endpoint):
    asked, released = threading.Event(), threading.Event()
    endpoint.script = lambda request: (asked.set(), released.wait(60), double(request))[2]
    process = recorded.spawn("run", "--yes", "--again", "to see")
    try:
        assert asked.wait(60)
        assert "another process is running" in recorded.run("publish", status=2).err
    finally:
        released.set()
        process.communicate()


def test_drift_or_no_plan_is_refused(workspace):
    workspace.doubling()
    assert "no frozen plan" in workspace.run("publish", status=2).err
    workspace.run("run", "--yes")
    workspace.edit("suites/sums/cases.csv", "1,2", "1,3")
    assert "drifted" in workspace.run("publish", status=2).err
    assert not (workspace.root / "bundles").exists()


def test_a_model_file_with_a_private_address_is_left_out(recorded):
    for host in ("10.1.2.3", "gpu-box"):
        recorded.model("mine", base_url=f"http://{host}:8000/v1")
        files = contents(publish(recorded))
        assert "source/conf/models/mine.yaml" not in files
        assert not any(host.encode() in content for content in files.values())


def test_a_plan_is_frozen_and_published_before_any_call(workspace, endpoint, reader):
    workspace.doubling()
    workspace.run("grant", "--calls", "100")
    plan = workspace.run("freeze").out.split()[-1]
    reader.run("verify", publish(workspace, "--output", reader.root), "--rebuild")
    assert endpoint.calls == 0
    workspace.run("run")
    assert workspace.results()["plan"]["hash"] == plan


def test_verifying_runs_bundled_code_only_on_request(workspace, reader, tmp_path, monkeypatch):
    workspace.doubling()
    workspace.write("suites/sums/scorer.py", MARKING_SCORER)
    workspace.edit("suites/sums/suite.yaml", "exact", "scorer.py:score")
    workspace.run("run", "--yes")
    bundle = publish(workspace)
    monkeypatch.setenv("BENCHLOCK_TRUST_SUITE", "1")
    monkeypatch.setenv("SCORER_MARK", str(tmp_path / "ran"))

    assert bundle.stem.removeprefix("sums-") in reader.run("verify", bundle).out
    assert not (tmp_path / "ran").exists()
    reader.run("verify", bundle, "--rebuild")
    assert (tmp_path / "ran").exists()
    assert not list(reader.root.iterdir())


def test_an_altered_bundle_fails(recorded, reader):
    bundle = publish(recorded)
    files, copy = contents(bundle), reader.root / "copy.zip"
    segment = next(name for name in files if "/runs/" in name and name.endswith(".parquet"))
    without_run = {name: body for name, body in files.items() if "/runs/" not in name}
    better = files["data/sums/results.json"].replace(b'"passed": 5', b'"passed": 6')

    def faults(path, *flags):
        return reader.run("verify", path, *flags, status=1).out

    reader.run("verify", repack(copy, files))
    assert "not the one in its name" in faults(repack(reader.root / bundle.name, files))
    assert "site/index.html was altered" in faults(repack(copy, files | {"site/index.html": b""}))
    assert "extra is not in the manifest" in faults(repack(copy, files | {"extra": b""}))
    assert f"FAULT: {segment} is missing" in faults(repack(copy, without_run))
    assert f"FAULT: {segment} is missing" in faults(forged(copy, without_run))
    assert f"FAULT: {segment} was altered" in faults(forged(copy, files | {segment: b"PAR1"}))
    forged(copy, files | {"data/sums/results.json": better})
    assert "does not match the raw record" in faults(copy, "--rebuild")
    copy.write_bytes(bundle.read_bytes()[:5000])
    assert "is damaged" in faults(copy)
    assert "neither a bundle" in reader.run("verify", "absent.zip", status=2).err


def test_extraction_refuses_escapes_links_and_bombs(reader, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    path, outside = reader.root / "bad.zip", tmp_path / "outside"

    def faults(files, *compression):
        return reader.run("verify", repack(path, files, *compression), status=1).out

    for name in (f"../..{outside}", str(outside), "a\\..\\b", "C:b"):
        assert "is not the name of a file inside" in faults({name: b"x"})
    assert "is a link" in faults({link: str(outside)})
    assert "is compressed" in faults({"zeros": bytes(10**6)}, zipfile.ZIP_DEFLATED)
    assert "twice" in faults({"a": b"", "a/b": b""})
    manifest = {"format": 1, "experiment": "../x", "plan": "", "benchlock": "", "files": {}}
    assert "experiment" in faults({"manifest.json": json.dumps(manifest)})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("overlapping", bytes(1000))
        archive.filelist *= 100
    assert "more than its own size" in reader.run("verify", path, status=1).out
    assert not outside.exists()


def test_a_run_that_was_published_with_no_score_says_why_it_does_not_resume(workspace):
    workspace.doubling()
    workspace.run("grant", "--calls", 2)
    assert "closed" not in workspace.run("run", status=3).err
    workspace.run("publish")
    assert "is published, and so closed" in workspace.run("run", status=3).err
