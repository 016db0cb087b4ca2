"""A local model's weights are frozen, and only a call needs them."""

import shutil
from contextlib import chdir

import pytest
import yaml
from huggingface_hub import constants
from support.workspace import Workspace

from benchlock.cli.arguments import job_of
from benchlock.core.errors import BenchlockError
from benchlock.core.project import Project
from benchlock.models.local import process, weights
from benchlock.models.local.weights import Weights
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.selection import Selection
from benchlock.report.dashboard.grid import overrides
from benchlock.store.runs import Purpose
from benchlock.store.snapshot import ReportedRun

FILES = ("config.json", "model.safetensors", "tokenizer.json", "chat_template.jinja")


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def folder_of(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).write_text(name)
    return folder


def local(workspace, name, **keys):
    model = {"provider": "transformers", "name": f"./{name}"} | keys
    workspace.write(f"conf/models/{name}.yaml", {name: model})


@pytest.mark.parametrize("file", [*FILES, "optimizer.pt", "trainer_state.json"])
def test_the_hash_is_of_the_files_that_make_the_model(tmp_path, file):
    folder, source = folder_of(tmp_path / "ck", *FILES), Weights("ck", {}, tmp_path)
    frozen = source.pin(None, None)
    (folder / file).write_text("something else")
    assert (source.pin(None, frozen) != frozen) == (file in FILES)
    if file in FILES:
        with pytest.raises(BenchlockError, match="changed since they were frozen"):
            source.fetch(frozen)


def test_the_dashboard_offers_overrides_that_choose_the_same_checkpoint(workspace):
    for name in ("ck", "later"):
        (folder_of(workspace.root / name, *FILES) / FILES[1]).write_text(name)
    local(workspace, "ck")
    workspace.doubling(1, models=["ck"])
    with chdir(workspace.root):
        frozen, own = (generate(job_of(x)).selected for x in ([], ["models.ck.name=./later"]))
        cell = {"id": "1", "model": "ck", "condition": "default", "purpose": Purpose.OVERRIDE}
        run = ReportedRun(**cell, plan=own.plan, scoring_plan=own.plan, scenarios=own.scenarios)
        assert generate(job_of(overrides(run, frozen.plan))).selected.plan == own.plan


def test_a_file_is_hashed_once(tmp_path, monkeypatch):
    folder_of(tmp_path / "ck", *FILES)
    frozen = Weights("ck", {}, tmp_path).pin(None, None)
    monkeypatch.delattr(weights, "file_sha256")
    assert Weights("ck", {}, tmp_path).pin(None, None) == frozen


def test_a_frozen_commit_stays_when_its_branch_moves(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    cached, source = tmp_path / "models--owner--tiny", Weights("owner/tiny", {}, tmp_path)
    folder_of(cached / "snapshots" / ("b" * 40), *FILES)
    (folder_of(cached / "refs") / "step-1").write_text("b" * 40)
    assert source.pin("step-1", None) == "commit:" + "b" * 40
    assert source.pin("step-1", "commit:" + "a" * 40) == "commit:" + "a" * 40


@pytest.mark.parametrize(
    ("files", "keys", "flags", "cause"),
    [
        (None, {}, [], "there is no folder ./ck"),
        (["adapter_config.json"], {}, [], "has no config.json"),
        (["config.json", "pytorch_model.bin"], {}, [], "Pickled weights can run code"),
        (FILES, {}, [], "needs Benchlock's `transformers` extra"),
        (FILES, {}, ["execution.dask=local"], "runs on this machine alone"),
        (FILES, {}, ["execution.batch=true"], "cannot be batched"),
        (FILES, {"extra_body": {"top_k": 5}}, [], "cannot take a key of `extra_body`"),
        (FILES, {"base_url": "http://localhost:1"}, [], "takes no address"),
    ],
)
def test_what_cannot_run_is_refused_before_any_call(
    workspace, monkeypatch, files, keys, flags, cause
):
    monkeypatch.setattr(process, "is_installed", lambda: False)
    local(workspace, "ck")
    workspace.doubling(1, models=["ck"])
    local(workspace, "ck", **keys)
    if files:
        folder_of(workspace.root / "ck", *files)
    assert cause in " ".join(workspace.run("run", *flags, "--yes", status=2).err.split())
    assert not list(workspace.root.glob("data/sums/runs/*"))


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "cap"), [([], 512), (["--suite", "suites/sums"], None)])
def test_init_caps_a_local_model_but_not_suites_that_it_only_names(workspace, flags, cap):
    workspace.doubling(1)
    workspace.run("init", "demo", "--model", "local", "--model-name", "./ck", *flags)
    [experiment] = workspace.root.glob("demo/conf/experiment/*.yaml")
    assert yaml.safe_load(experiment.read_text()).get("generation", {}).get("max_tokens") == cap


@pytest.mark.slow
def test_the_life_of_two_checkpoints(workspace, tmp_path, monkeypatch):
    from support.tiny_models import save_tiny

    for seed, name in enumerate(("early", "late")):
        save_tiny(workspace.root / name, seed, template=None)
        local(workspace, name)
    generation = {"max_tokens": 4, "temperature": 1, "seed": 1}
    workspace.doubling(2, models=["early", "late"], generation=generation, repeats=2)
    with process.WORKER.kept():
        assert "no chat template" in workspace.run("run", "--yes", status=2).err
        for seed, name in enumerate(("early", "late")):
            save_tiny(workspace.root / f"{name}-chat", seed)
            local(workspace, name)
            workspace.edit(f"conf/models/{name}.yaml", f"./{name}", f"./{name}-chat")
        # A time limit that is meant for servers loses nothing.
        workspace.run("run", "execution.timeout_s=0.001", "--yes")
        calls = workspace.sql("SELECT output_tokens, cost_usd FROM calls")
        assert calls == [{"output_tokens": 4, "cost_usd": 0}] * 8

        workspace.run("fork", "next")
        save_tiny(workspace.root / "late-chat", seed=2)
        drifted = workspace.run("run", "experiment=sums", status=2)
        assert "models.late.weights changed" in " ".join(drifted.err.split())
        forked = workspace.run("run", "experiment=next", "--yes").err
        assert "early (default): reuses" in forked
        assert "late (default): reuses" not in forked

    monkeypatch.setattr(process, "is_installed", lambda: False)
    clone = Workspace(tmp_path / "clone", workspace.endpoint)
    absent = shutil.ignore_patterns("*.safetensors", "late-chat", ".benchlock", "derived")
    shutil.copytree(workspace.root, clone.root, ignore=absent, dirs_exist_ok=True)
    for experiment in ("sums", "next"):
        clone.run("use", experiment)
        for command in ("run", "publish", "verify"):
            clone.run(command)


def test_a_model_that_only_overrides_describe_finds_its_own_run(workspace):
    workspace.doubling(1)
    folder_of(workspace.root / "ck", *FILES)
    given = ["experiment=sums", "+models.ck={provider:transformers,name:./ck}"]
    with chdir(workspace.root):
        job = Job.from_arguments(given, Project.find())
        selected = generate(job).selected
        job.store.add_plan(selected.plan, selected.scenarios)
        selection = Selection(job, selected)
        [target] = (each for each in selection.targets if each.model == "ck")
        run = selection.new_run(target, {})
        assert selection.matching(target, [run]) == [run]
