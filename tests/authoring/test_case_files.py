"""Cases from lists and patterns of files, and from the hub."""

import json
import shutil

import pytest
from support.hub import TOKEN, Hub
from support.workspace import Workspace

from benchlock.core.errors import BenchlockError
from benchlock.suites import loading
from benchlock.suites.suite import SuiteRequest

SET = "hf://datasets/lab/sums"
SHARDS = f"{SET}@main/data/test-*.csv"
ASKING = {"prompt": "Double {{ number }}", "target": "answer"}
FILES = {
    "data/test-0.csv": "number,answer\r\n1,2\r\n2,4\r\n",
    "data/test-1.csv": "number,answer\n3,6\n",
    "data/train-0.csv": "number,answer\n9,18\n",
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub(storage=Hub())
    hub.push(FILES)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.delenv("HF_TOKEN", raising=False)
    # The library reads these once, when it is imported.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "no-token"))
    yield hub
    hub.storage.close()
    hub.close()


def load(folder, cases, files=(), **keys):
    for name, text in {
        **dict(files),
        "suite.yaml": json.dumps({"cases": cases} | ASKING | keys),
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return loading.load(SuiteRequest(path=folder / "suite.yaml"))


def numbers(suite):
    return "".join(each.inputs["number"] for each in suite.scenarios)


def on_hub(workspace):
    workspace.doubling()
    workspace.write("suites/sums/suite.yaml", {"cases": SHARDS} | ASKING)
    workspace.shell("git", "init", "--quiet")


@pytest.mark.parametrize(
    ("cases", "order"),
    [
        ("data/test-*.csv", "123"),
        (["data/train-0.csv", "**/test-?.csv"], "9123"),
        ("a[1].csv", "5"),
    ],
)
def test_files_are_read_in_the_order_of_the_list_and_then_by_name(tmp_path, cases, order):
    suite = load(tmp_path, cases, FILES | {"a[1].csv": "number,answer\n5,10\n"})
    assert numbers(suite) == order
    assert [each.id for each in suite.scenarios] == list("1234")[: len(order)]


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_a_pattern_passes_over_the_suites_own_files(tmp_path, suffix):
    files = {f"a.{suffix}": '[{"number": "1", "answer": "2"}]', "pins.json": '{"pins": []}'}
    assert numbers(load(tmp_path, f"*.{suffix}", files)) == "1"


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ("none-*.csv", r"no file in .* matches none-\*.csv"),
        ([], "cases: .*at least 1"),
        (["a/x.csv", "b/../a/*.csv"], "x.csv is named twice"),
        ("[ab]/x.csv", "b/x.csv line 2: the id 'q' is already used at a/x.csv line 2"),
        ("[ac]/x.csv", "c/x.csv.*no column 'answer'"),
        (["a/x.csv", "data/test-1.csv"], "data/test-1.csv line 2: 'id' is empty"),
        (["a/x.csv", "x.parquet"], "some files are parquet"),
    ],
)
def test_files_that_do_not_fit_together_are_refused(tmp_path, cases, message):
    one = "id,number,answer\nq,1,2\n"
    files = FILES | {"a/x.csv": one, "b/x.csv": one, "c/x.csv": "id,number,result\nr,1,2\n"}
    with pytest.raises(BenchlockError, match=message):
        load(tmp_path, cases, files)


@pytest.mark.slow
def test_all_files_of_a_branch_stay_at_the_commit_that_was_first_seen(tmp_path, hub):
    first = load(tmp_path, SHARDS).sources[SHARDS]
    assert (first.commit, first.gated) == (hub.head, False)

    hub.push(dict.fromkeys(FILES, "number,answer\n7,14\n"))
    shutil.rmtree(tmp_path / "hub")
    suite = load(tmp_path, SHARDS, fewshot={"cases": f"{SET}/data/train-0.csv", "n": 1})
    assert (numbers(suite), suite.sources[SHARDS]) == ("123", first)
    assert next(iter(suite.scenarios)).fewshot[0].prompt == "Double 9"

    next(tmp_path.rglob("test-1.csv")).write_text("number,answer\n3,7\n")
    with pytest.raises(BenchlockError, match=r"does not match its hash in hub\.lock"):
        load(tmp_path, SHARDS)


@pytest.mark.parametrize(
    ("cases", "state", "message"),
    [
        (SHARDS, "gated", "accept its terms .* HF_TOKEN"),
        (SHARDS, "private", "or it is private: .* HF_TOKEN"),
        ("hf://datasets/lab/other/x.csv", None, "there is no data set lab/other"),
        (f"{SET}@refs/convert/parquet/x.csv", None, "no such revision"),
        (f"{SET}/gone/x.csv", None, "no such file or folder"),
        (f"{SET}/*.csv", None, "no file of lab/sums matches .* data/test-0.csv"),
        ("hf://lab/sums/x.csv", None, "write it as hf://datasets/OWNER"),
    ],
)
def test_the_hubs_refusals_name_the_cause(tmp_path, hub, cases, state, message):
    hub.gated, hub.private = state == "gated", state == "private"
    with pytest.raises(BenchlockError, match=message):
        load(tmp_path, cases)
    assert not (tmp_path / "hub.lock").exists()


@pytest.mark.slow
@pytest.mark.needs("git")
def test_a_clone_and_a_bundle_need_no_hub(workspace, hub):
    on_hub(workspace)
    workspace.run("run", "--yes")
    workspace.commit()
    workspace.shell("git", "clone", "--quiet", ".", "../clone")
    workspace.root = workspace.root.parent / "clone"
    hub.requests.clear()

    workspace.run("verify")
    workspace.run("verify", workspace.run("publish").out.split()[0], "--rebuild")
    plan = json.loads((workspace.root / "data/sums/plan.json").read_text())
    assert plan["scoring"]["sources"][SHARDS]["commit"] == hub.head
    assert not hub.requests


@pytest.mark.slow
def test_verify_stays_offline_where_the_copies_were_left_out(workspace, hub):
    workspace.doubling()
    workspace.write("suites/sums/suite.yaml", {"cases": SHARDS} | ASKING)
    workspace.run("run", "--yes")
    shutil.rmtree(workspace.root / "suites/sums/hub")
    hub.private = True
    hub.requests.clear()
    assert "not checked for drift" in workspace.run("verify").err
    assert not hub.requests


@pytest.mark.slow
@pytest.mark.needs("git")
def test_init_takes_the_hub_and_local_files(tmp_path, endpoint, hub):
    outer = Workspace(tmp_path / "outer", endpoint)
    outer.write("more/a.csv", "number,answer\n4,8\n")
    asking = ["--prompt", ASKING["prompt"], "--target", "answer"]
    outer.run("init", "new", "--cases", SHARDS, "--cases", "more/*.csv", *asking)
    path = outer.root / "new/suites/sums/suite.yaml"
    assert numbers(loading.load(SuiteRequest(path=path))) == "1234"


@pytest.mark.slow
@pytest.mark.needs("git")
@pytest.mark.parametrize("state", ["gated", "private"])
def test_a_gated_sets_rows_leave_only_when_asked_for(workspace, hub, state):
    setattr(hub, state, True)
    on_hub(workspace)
    workspace.write(".env", f"HF_TOKEN={TOKEN}\n")
    workspace.run("run", "--yes")
    workspace.run("pin", "mine", "1", "--verdict", "pass")

    kept = workspace.shell("git", "ls-files", "--others", "--exclude-standard").out.split()
    assert "suites/sums/hub.lock" in kept
    assert not [name for name in kept if "data/" in name or "pins" in name]
    assert {token for _, token in hub.storage.requests} == {None}
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    assert [path.name for path in files if TOKEN.encode() in path.read_bytes()] == [".env"]

    assert "--scores-only" in workspace.run("publish", status=2).err
    workspace.run("publish", "--scores-only")
    for command in (
        ["publish"],
        ["export", "kaggle"],
        ["sql", "FROM scenarios", "--out", "rows.csv"],
        ["gate", "--threshold", "50%", "--junit", "gate.xml"],
    ):
        assert "--include-gated" in workspace.run(*command, status=2).err
        workspace.run(*command, "--include-gated")


@pytest.mark.slow
def test_a_gated_set_stays_gated_when_its_copies_are_read_by_path(tmp_path, hub, monkeypatch):
    hub.gated = True
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    load(tmp_path, SHARDS)
    assert not load(tmp_path, "data/test-1.csv", FILES).sources
    by_path = load(tmp_path, "hub/**/test-1.csv")
    (tmp_path / "make.py").write_text(
        "from benchlock import Scenario\n\ndef make():\n"
        "    yield Scenario(id='a', prompt='Double 1', target='2')\n"
    )
    (tmp_path / "suite.yaml").write_text("generator: make.py:make")
    generated = loading.load(SuiteRequest(path=tmp_path / "suite.yaml"))
    for suite in (by_path, generated):
        assert [each.gated for each in suite.sources.values()] == [True]


@pytest.mark.slow
@pytest.mark.needs("git")
def test_a_gated_record_is_hidden_beside_the_rules_that_dvc_wrote(workspace, hub):
    hub.gated = True
    on_hub(workspace)
    workspace.write(".env", f"HF_TOKEN={TOKEN}\n")
    workspace.write("data/sums/.gitignore", "/runs")
    workspace.run("freeze")
    assert "data/" not in workspace.shell("git", "ls-files", "--others", "--exclude-standard").out

    emptied = workspace.write("data/sums/.gitignore", "")
    workspace.run("freeze")
    assert emptied.read_text() == ""
