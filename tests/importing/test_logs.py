"""The files under logs/ are as Inspect and lm-eval wrote them, by make.py."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from benchlock.core.errors import BenchlockError
from benchlock.exchange.importers import importer_of
from benchlock.exchange.imports import Options

LOGS = Path(__file__).with_name("logs")
INSPECTED = "openai-api/local/scripted"
[GENERATED] = LOGS.glob("samples_legs_*.jsonl")
RESULTS = LOGS / "results_2026-12-26T19-59-36.907371.json"
[RANKED] = LOGS.glob("samples_choices_*.jsonl")


@pytest.fixture
def project(workspace):
    workspace.doubling(models=())
    return workspace


def run_of(project, experiment):
    [run] = project.results(experiment)["unplanned"]
    return run


def suite_of(path, **options):
    return importer_of(path).sources([path], Options(**options))[0].suite()


def edited_log(folder, edit):
    log = json.loads((LOGS / "legs.json").read_text())
    edit(log)
    (path := folder / "edited.json").write_text(json.dumps(log))
    return path


def edited_samples(folder, source, **changes):
    lines = (json.loads(line) | changes for line in source.read_text().splitlines())
    (path := folder / "edited.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return path


def test_an_inspect_log_makes_its_suite_and_keeps_its_scores(project):
    assert "Import them" not in project.run("import", LOGS / "legs.eval", "max_lost=1").words
    assert "already imported" in project.run("import", LOGS / "legs.json").err
    assert "already imported" in project.run("import", LOGS / "legs.json", "max_lost=1").err

    run = run_of(project, "legs")
    assert (run["model"], run["trials"], run["passed"], run["lost"]) == (INSPECTED, 8, 6, 1)
    theirs = json.loads((LOGS / "legs.json").read_text())
    accuracy = theirs["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    assert run["score"] == pytest.approx(accuracy)
    assert (run["spend"]["output_tokens"], run["spend"]["cost_usd"]) == (21, None)
    assert set(run["findings"]["measures"]) == {"f1"}
    project.run("verify", "experiment=legs")


def test_a_kept_score_can_be_graded_and_then_amended_to_one_of_ours(project):
    outcome = project.run("import", LOGS / "legs.eval", "--score", "f1", status=3)
    assert "set `max_lost: 1`" in outcome.err
    project.edit("conf/experiment/legs.yaml", "suite: legs", "suite: legs\nmax_lost: 1")
    project.run("amend", "experiment=legs", "--reason", "One loss is allowed")
    assert run_of(project, "legs")["score"] == pytest.approx((1 + 0.5 + 0.5 + 1) / 4)

    project.edit("suites/legs/suite.yaml", "{name: imported, score: f1}", "exact")
    project.run("amend", "experiment=legs", "--reason", "Only the number")
    assert run_of(project, "legs")["score"] == pytest.approx((1 + 0 + 0.5 + 1) / 4)


def test_our_scorer_replaces_theirs_and_scores_a_whole_answer_at_the_cap(project):
    outcome = project.run("import", LOGS / "choices.eval", "--scorer", "multiple_choice")
    assert "in place of the log's own choice 0.25" in outcome.err
    run = run_of(project, "choices")
    assert (run["passed"], run["findings"]["cut_off"]) == (1, 0)
    refused = project.run("import", LOGS / "choices.eval", "--score", "choice", status=2)
    assert "is scored by multiple_choice" in refused.err


def test_a_suite_that_keeps_scores_calls_no_model(project):
    project.run("import", LOGS / "choices.eval")
    project.model("mine")
    outcome = project.run("run", "experiment=choices", "models=[mine]", "--yes", status=2)
    assert "could not score a call" in outcome.err
    assert project.endpoint.calls == 0


def test_a_suite_that_fails_its_own_test_is_not_left_behind(project):
    project.run("import", LOGS / "choices.eval", "--scorer", "last_number", status=2)
    assert not [*project.root.glob("suites/choices"), *project.root.glob("conf/*/choices.yaml")]


def test_lm_evals_filters_are_scores_and_its_files_pool(project):
    for path in LOGS.glob("*.json*"):
        shutil.copy(path, project.root)
    again = shutil.copytree(LOGS, project.root / "again") / GENERATED.name
    project.edit(f"again/{RESULTS.name}", '"date": 1798', '"date": 1799')
    project.edit(f"again/{RESULTS.name}", '"random_seed": 0', '"random_seed": 1')
    copy, renamed = shutil.copytree(LOGS, project.root / "copy") / GENERATED.name, "saved.jsonl"
    shutil.copy(GENERATED, project.root / renamed)
    files = GENERATED.name, again, GENERATED.name, copy, renamed
    project.run("import", *files, "--score", "exact_match,digits")

    run = run_of(project, "legs")
    assert (run["model"], run["trials"], run["score"]) == ("scripted", 8, 0.75)
    assert run["findings"]["measures"]["exact_match,whole"]["mean"] == 0.5


def test_each_of_several_replies_is_kept(project, tmp_path):
    path = edited_samples(tmp_path, GENERATED, resps=[["8", "6"]])
    project.run("import", path, "--model", "m", "--score", "exact_match,digits")
    run = run_of(project, "edited")
    assert (run["trials"], run["score"], run["findings"]["reliability"]) == (8, 0.75, None)
    rows = project.sql("SELECT DISTINCT repeat, text FROM trials ORDER BY 1")
    assert [row["text"] for row in rows] == ["8", "6"]


def names_of(*paths, model=None):
    return [each.model for each in importer_of(paths[0]).sources(paths, Options(model=model))]


def lm_eval_log(folder, **config):
    folder.mkdir()
    results = json.loads(RESULTS.read_text())
    results["config"] |= config
    results["date"] = folder.name
    (folder / RESULTS.name).write_text(json.dumps(results))
    return Path(shutil.copy(GENERATED, folder))


def test_two_checkpoints_are_two_runs_together_or_apart(project, tmp_path):
    early, late = (
        lm_eval_log(tmp_path / step, model_args=f"pretrained=m,revision={step}")
        for step in ("step10", "step90")
    )
    project.run("import", early, late)
    assert "already imported" in project.run("import", late).err
    runs = {run["model"]: run["trials"] for run in project.results("legs")["unplanned"]}
    assert runs == {"scripted@step10": 4, "scripted@step90": 4}
    assert names_of(early, late, model="m") == ["m@step10", "m@step90"]
    assert names_of(early, late, model="scripted@step90") == ["scripted@step90"]


@pytest.mark.parametrize(
    ("one", "other", "marks"),
    [
        ("dtype=int8", "dtype=float16", ["@dtype=float16", "@dtype=int8"]),
        ("add_bos_token=True", "add_bos_token=False", [r"@\w{6}"] * 2),
        ("peft=/home/me/a", "peft=/home/me/b", [r"@\w{6}"] * 2),
        ("api_key=a,batch_size=1,seed=1", "api_key=b,batch_size=8,seed=2", [""]),
    ],
)
def test_only_what_was_tested_sets_logs_apart(tmp_path, one, other, marks):
    first = lm_eval_log(tmp_path / "a", model_args=one)
    names = names_of(first, lm_eval_log(tmp_path / "b", model_args=other))
    assert re.fullmatch(" ".join(f"scripted{mark}" for mark in marks), " ".join(names))


@pytest.mark.parametrize(
    ("edit", "count"),
    [
        (lambda log: log["eval"].update(eval_id="another"), 1),
        (lambda log: log["eval"]["model_generate_config"].update(temperature=1), 2),
        (lambda log: log["eval"]["task_args"].update(hard=True), 2),
        (lambda log: log["eval"]["config"].update(token_limit=10), 2),
        (lambda log: log["plan"]["steps"].pop(0), 2),
        (lambda log: [each["messages"].pop(0) for each in log["samples"]], 2),
    ],
)
def test_inspect_logs_pool_only_if_they_tested_the_same(tmp_path, edit, count):
    assert len(set(names_of(LOGS / "legs.eval", edited_log(tmp_path, edit)))) == count


def test_neither_a_copy_nor_a_log_that_was_retried_adds_repeats(project, tmp_path):
    def fail(log):
        log.update(status="error", samples=log["samples"][:3])
        log["eval"]["eval_id"] = "the first try"

    logs = edited_log(tmp_path, fail), LOGS / "legs.json", shutil.copy(LOGS / "legs.json", tmp_path)
    project.run("import", *logs, "max_lost=1")
    assert run_of(project, "legs")["trials"] == 8


@pytest.mark.parametrize(
    ("reducers", "stated", "score"),
    [
        (["mode"], None, 1),
        (["median", "mean"], None, 1),
        (["max"], None, 1),
        (["at_least_3"], None, 0),
        (["pass_at_1"], None, 2 / 3),
        (["pass_at_2"], None, 1),
        (["mean", "max"], None, 2 / 3),
        (["own"], 0.25, 0.25),
    ],
)
def test_a_score_over_epochs_is_inspects(project, tmp_path, reducers, stated, score):
    def edit(log):
        first = log["samples"][0]
        log["samples"] = [
            first | {"epoch": epoch, "scores": {"match": {"value": value}}}
            for epoch, value in enumerate("ICC", start=1)
        ]
        log["eval"]["config"]["epochs_reducer"] = reducers
        samples = [{"sample_id": first["id"], "value": stated}]
        log["reductions"] = stated and [{"scorer": "match", "reducer": "own", "samples": samples}]

    project.run("import", edited_log(tmp_path, edit))
    run = run_of(project, "legs")
    assert run["score"] == pytest.approx(score, abs=1e-6)
    if reducers[0] != "mean":
        assert run["findings"]["measures"]["match,mean"]["mean"] == pytest.approx(2 / 3, abs=1e-6)
    assert (run["findings"]["reliability"] is None) == (reducers[0] != "mean")


def test_a_member_that_states_a_vast_size_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "vast.eval", "w") as archive:
        archive.writestr("header.json", "{}")
        archive.getinfo("header.json").file_size = 2**30
    with pytest.raises(BenchlockError, match="a sample may take 256 MiB"):
        suite_of(path)


def test_a_log_follows_the_id_column_of_a_suite_that_exists(project):
    project.write("suites/own/cases.csv", "animal,legs\nhen,2\ncrab,10\nant,6\nspider,8\n")
    keys = "cases: cases.csv\nid: animal\nprompt: Legs of {{ animal }}?\ntarget: legs\n"
    project.write("suites/own/suite.yaml", keys + "scorer: last_number\n")
    project.experiment("own", "own", models=())

    assert "warning" not in project.run("import", GENERATED, "experiment=own").err
    assert run_of(project, "own")["passed"] == 3
    assert "How many legs has one crab?" in project.run("show", "crab", "experiment=own").out


def test_numbers_that_match_another_suites_ids_are_not_scored(project):
    outcome = project.run("import", GENERATED, "experiment=sums", status=3)
    assert "another prompt and target" in outcome.err
    scored = project.sql("FROM trials WHERE model = 'scripted' AND passed IS NOT NULL")
    assert [row["scenario_id"] for row in scored] == []


def test_the_likeliest_choice_is_the_reply(project):
    project.run("import", RANKED, "--scorer", "exact")
    theirs = [json.loads(line)["acc"] for line in RANKED.read_text().splitlines()]
    assert run_of(project, "choices")["passed"] == sum(theirs) == 1


def test_a_target_is_a_choices_place_only_if_lm_evals_verdict_agrees(tmp_path):
    def targets(**changes):
        cases = suite_of(edited_samples(tmp_path, RANKED, **changes), model="m").cases
        return {target for case in cases.values() for target in case.target}

    assert targets(target="2", acc=1.0) == {"8"}
    assert targets(target="2", acc=0.0) == {"2"}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"model": None}, "--model is missing"),
        ({"doc_id": 0}, {}, "line 2: doc_id 0 is there twice"),
        ({"arguments": {"0": {"arg_0": "A text"}}}, {}, "likelihood of one text"),
        ({"acc": 7}, {"score": "acc"}, "not within 0 to 1"),
        ({"acc": [1, 2], "acc_norm": None}, {}, "give --scorer"),
        ({}, {"score": "bleu"}, "it has: acc; acc_norm"),
        ({}, {"id_column": "name"}, "no 'name', only animal"),
        ({"doc": {"id": 1}}, {}, "already used.*--id-column"),
        ({"resps": 3}, {}, "is not a file of lm-eval's samples"),
    ],
)
def test_samples_that_cannot_be_imported_name_the_cause(tmp_path, changes, options, message):
    with pytest.raises(BenchlockError, match=message):
        suite_of(edited_samples(tmp_path, RANKED, **changes), **{"model": "m", **options})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda log: log.update(status="started"), "has not finished"),
        (lambda log: log.update(samples=None), "has no samples"),
        (lambda log: log["samples"][0].pop("epoch"), "it lacks 'epoch'"),
    ],
)
def test_an_inspect_log_that_cannot_be_imported_names_the_cause(tmp_path, edit, message):
    with pytest.raises(BenchlockError, match=message):
        suite_of(edited_log(tmp_path, edit))


def test_a_truncated_log_is_refused(tmp_path):
    (path := tmp_path / "half.eval").write_bytes((LOGS / "legs.eval").read_bytes()[:9000])
    with pytest.raises(BenchlockError, match="is not an Inspect log"):
        suite_of(path)


def test_examples_stay_in_the_case_and_a_sample_without_its_score_is_lost(project, tmp_path):
    def edit(log):
        example = {"role": "user", "content": "And a cat?"}, {"role": "assistant", "content": "4"}
        for sample in log["samples"]:
            sample["messages"][1:1] = [{**each, "source": "input"} for each in example]
        del log["samples"][0]["scores"]["match"]

    project.run("import", edited_log(tmp_path, edit), "--score", "match", "max_lost=2")
    assert run_of(project, "legs")["lost"] == 2
    assert "And a cat?" in (project.root / "suites/legs/cases.jsonl").read_text()


def test_an_amended_label_says_that_it_cannot_move_a_kept_score(project):
    project.run("import", LOGS / "legs.eval", status=3)
    project.edit("suites/legs/cases.jsonl", '"8"', '"9"')
    printed = project.run("amend", "experiment=legs", "--reason", "One more leg", status=None).words
    assert "Amendment 1 changed labels, which moves no score" in printed
