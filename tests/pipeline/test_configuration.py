"""Bad configuration gets one line that names the file and the key."""

import pytest

EXPERIMENT, MODEL = "conf/experiment/sums.yaml", "conf/models/mine.yaml"


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        (EXPERIMENT, "repeats: 1", "repeat: 1", "repeat: unknown key; did you mean repeats?"),
        (EXPERIMENT, "repeats: 1", "repeats: 0", "repeats"),
        (EXPERIMENT, "repeats: 1", "repeats: no", "repeats"),
        (EXPERIMENT, "repeats: 1", "max_lost: lots", "max_lost"),
        (EXPERIMENT, "repeats: 1", "generation: {max_tokens: null}", "generation.max_tokens"),
        (EXPERIMENT, "repeats: 1", "repeats: [1", "not valid YAML"),
        (EXPERIMENT, "repeats: 1", "repeats: ${nothing}", "nothing"),
        (EXPERIMENT, "name: sums", "name: other", "name"),
        (EXPERIMENT, "suite: sums\n", "", "suite"),
        (EXPERIMENT, "suite: sums", "suite: absent", "suite"),
        (EXPERIMENT, "# @package _global_\n", "", "@package _global_"),
        (MODEL, "provider: openai", "provider: acme", "provider"),
        (MODEL, "name: mine\n", "name: mine\n  api_key: hunter2\n", "api_key"),
        (MODEL, "name: mine\n", "name: mine\n  api_key_env: sk-hunter2\n", "api_key_env"),
        (MODEL, "http://", "http://user:hunter2@", "base_url"),
        (MODEL, "input: 1.0", "input: cheap", "price.input"),
        (MODEL, "name: mine", "name: ${oc.env:HOME}", "oc.env"),
        (MODEL, "mine:\n", "mine: {}\nyours:\n", "mine"),
    ],
)
def test_a_fault_is_named_by_file_and_key(workspace, endpoint, file, old, new, named):
    workspace.doubling(repeats=1)
    workspace.edit(file, old, new)
    [line] = workspace.run("run", "--yes", status=2).text.splitlines()
    assert file in line
    assert named in line
    assert "hunter2" not in line
    assert endpoint.calls == 0


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["experiment=absent"], "conf/experiment/absent.yaml"),
        (["models=[absent]"], "conf/models/absent.yaml"),
        (["--models", "absent"], "conf/models/absent.yaml"),
        (["generation.temprature=1"], "generation.temprature"),
        (["repeats=[1"], "override"),
        (["stray"], "stray"),
        (["--filter", "99"], "99"),
        (["--dev"], "dev_cases"),
        (["--again", " "], "reason"),
        (["conditions.json.constrained=true"], "schema"),
    ],
)
def test_a_bad_argument_is_named(workspace, arguments, named):
    workspace.doubling()
    [line] = workspace.run("run", "--yes", *arguments, status=2).text.splitlines()
    assert named in line


def test_run_leaves_params_alone(workspace):
    workspace.doubling()
    before = (workspace.root / "params.yaml").read_text()
    workspace.run("run", "--yes", "repeats=2")
    assert (workspace.root / "params.yaml").read_text() == before


def test_cases_never_pass_through_hydra_or_a_second_template(workspace, endpoint):
    workspace.doubling()
    texts = ["no", "010", "1:30", "${oc.env:HOME}", "{{7*7}}", "None", "NA", "2024-01-02"]
    rows = "".join(f"00{number},{text},{text}\n" for number, text in enumerate(texts))
    workspace.write("suites/sums/cases.csv", "id,number,answer\n" + rows)
    endpoint.script = lambda request: request["messages"][0]["content"].removeprefix("Double ")
    workspace.run("run", "--yes")
    trials = workspace.sql("SELECT scenario_id, text FROM trials WHERE model = 'mine' AND passed")
    assert {each["scenario_id"]: each["text"] for each in trials} == {
        f"00{number}": text for number, text in enumerate(texts)
    }


def test_a_model_listed_beside_a_baseline_can_be_overridden(workspace, endpoint):
    workspace.doubling()
    workspace.model("other")
    workspace.run("run", "models=[other,oracle]", "models.other.name=better", "--yes")
    assert {row["model"] for row in workspace.sql("FROM calls")} == {"other"}
    assert all('"better"' in row["request"] for row in workspace.sql("FROM calls"))


def test_the_path_of_a_suite_may_be_typed_in_a_subfolder(workspace, monkeypatch):
    workspace.doubling()
    monkeypatch.setattr(workspace, "root", workspace.root / "conf/models")
    assert "Double 1" in workspace.run("run", "suite=../../suites/sums", "--dry-run").out


def test_an_override_of_a_misspelt_model_is_not_blamed_on_the_file(workspace):
    workspace.doubling()
    refusal = workspace.run("run", "models.mien.concurrency=1", status=2).err
    assert "no model mien is selected; there are: mine" in refusal


def test_an_override_that_a_models_own_setting_beats_is_warned_of(workspace):
    workspace.model("mine", generation={"temperature": None})
    workspace.doubling(generation={"temperature": 0})
    assert not workspace.run("run", "--dry-run").err
    warning = workspace.run("run", "--dry-run", "generation.temperature=0.7").err
    assert "models.mine.generation.temperature" in warning


def test_a_scorer_that_takes_the_scenario_for_the_target_is_told_what_it_gets(workspace):
    workspace.doubling()
    workspace.write("suites/sums/scorer.py", "def score(text, target):\n return text == target\n")
    workspace.edit("suites/sums/suite.yaml", "exact", "scorer.py:score")
    fault = "(answer, scenario), returned False, where scenario.target is ['2']"
    assert fault in workspace.run("check", status=1).out
