"""lm-eval's tasks, through the real lm-eval. One process of it serves all of these tests."""

import json
import os
import shutil
from contextlib import closing

import pytest
from pipeline.test_likelihoods import echoed
from support import needs
from support.endpoint import Raw, completion, prompt_of
from support.hub import TOKEN, Hub
from support.public_data import public_rows
from support.workspace import SHARED

from benchlock.core.errors import BenchlockError
from benchlock.scorers.lm_eval import process
from benchlock.scorers.lm_eval.scoring import LmEval
from benchlock.suites import loading
from benchlock.suites.suite import SuiteRequest

pytestmark = [pytest.mark.slow, pytest.mark.needs("lm-eval")]

BATTERY = SHARED / "data/battery"
DOUBLING = {
    "task": "doubling",
    "dataset_path": "none",
    "test_split": "test",
    "fewshot_split": "train",
    "doc_to_text": "Double {{number}}",
    "doc_to_target": "{{answer}}",
    "generation_kwargs": {"until": ["Double"], "max_gen_toks": 7},
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}


def write_rows(workspace, name, rows):
    workspace.write(name, "".join(f"{json.dumps(row)}\n" for row in rows))


def doubling(workspace, options=None, **keys):
    rows = [{"number": number, "answer": str(2 * number)} for number in range(1, 7)]
    write_rows(workspace, "rows/test.jsonl", rows[:4])
    write_rows(workspace, "rows/train.jsonl", rows[4:])
    workspace.write("tasks/own.yaml", DOUBLING | keys)
    options = {"data": "rows", **(options or {})}
    workspace.experiment("sums", "lm-eval:tasks/own.yaml", options=options)
    workspace.endpoint.script = lambda request: str(2 * asked(request))


def asked(request):
    return int(request["messages"][-1]["content"].split()[-1])


def loaded(root, name, **options):
    return loading.load(SuiteRequest(path=root, name=f"lm-eval:{name}", options=options))


def figures(workspace):
    rows = workspace.sql("SELECT task, name, value FROM metrics")
    return {" ".join(filter(None, (row["task"], row["name"]))): row["value"] for row in rows}


@pytest.mark.parametrize(
    ("name", "oracle", "options"),
    [
        ("arc_easy", "arc_easy", {}),
        ("hellaswag", "hellaswag", {}),
        ("mmlu", "mmlu", {}),
        ("mmlu", "mmlu_5shot", {"num_fewshot": 5, "limit": 10}),
    ],
)
def test_multiple_choice_requests_are_lm_evals_own(name, oracle, options, tmp_path):
    rows = public_rows(f"battery/oracle/{oracle}.jsonl")
    suite = loaded(tmp_path, name, data=str(BATTERY), **options)
    assert {
        (each.inputs["task"], each.inputs["doc_id"]): [
            [context or each.prompt, text] for context, text in each.continuations
        ]
        for each in suite.scenarios
    } == {(row["task"], row["doc_id"]): row["requests"] for row in rows}
    assert set(suite.method.baselines) == {"oracle", "first-choice"}
    assert not suite.method.weights


def test_winogrande_varies_the_context_and_keeps_the_continuation(tmp_path):
    row = public_rows("battery/winogrande/validation.jsonl")[0]
    suite = loaded(tmp_path, "winogrande", data=str(BATTERY), limit=1)
    [scenario], (before, after) = suite.scenarios, row["sentence"].split("_")
    assert scenario.prompt == before + row["option1"]
    assert list(scenario.continuations) == [(None, after), (before + row["option2"], after)]
    assert scenario.target == int(row["answer"]) - 1


def test_gsm8k_gives_lm_evals_figures_on_published_replies(workspace, endpoint):
    rows = public_rows("gsm8k/example_model_solutions.jsonl")
    replies = {row["question"]: row["175b_verification"]["solution"] for row in rows}
    invented = "\n\nQuestion: What is 1 and 1?\nAnswer: 2"
    endpoint.script = lambda request: (
        replies[prompt_of(request).split("Question: ")[-1].removesuffix("\nAnswer:")] + invented
    )
    options = {"data": str(BATTERY), "metric": "flexible-extract"}
    workspace.experiment("sums", "lm-eval:gsm8k", options=options)
    assert "exact_match,strict-match" in workspace.run("run", "--yes").out
    assert workspace.standing()["score"] == pytest.approx(0.58)
    assert figures(workspace) == {
        "exact_match,flexible-extract": 0.58,
        "exact_match,strict-match": 0,
    }
    found = workspace.sql("SELECT scenario_id, name, value FROM measures WHERE model = 'mine'")
    assert {(int(row["scenario_id"]), row["name"]): row["value"] for row in found} == {
        (row["doc_id"], f"exact_match,{row['filter']}"): row["exact_match"]
        for row in public_rows("battery/oracle/gsm8k.jsonl")
    }


def test_ifeval_gives_lm_evals_figures_on_published_replies(workspace, endpoint):
    rows = public_rows("battery/ifeval/responses_gpt4.jsonl")
    prompts = (row["prompt"] for row in public_rows("battery/ifeval/train.jsonl"))
    replies = {prompt: row["response"] for prompt, row in zip(prompts, rows, strict=True)}
    if "NLTK_DATA" not in os.environ:
        needs.missing("NLTK_DATA names no folder with punkt_tab")
    endpoint.script = lambda request: replies[prompt_of(request)]
    workspace.experiment("sums", "lm-eval:ifeval", options={"data": str(BATTERY)})
    assert "no oracle" in workspace.run("run", "--yes").words
    assert {name: round(100 * value, 2) for name, value in figures(workspace).items()} == {
        "prompt_level_strict_acc": 77.08,
        "prompt_level_loose_acc": 79.48,
        "inst_level_strict_acc": 83.69,
        "inst_level_loose_acc": 85.49,
    }
    assert workspace.standing()["score"] == pytest.approx(0.7708, abs=5e-5)


def test_what_is_recorded_needs_neither_lm_eval_nor_the_data(workspace, endpoint, monkeypatch):
    bleu = {"metric": "bleu", "aggregation": "bleu", "higher_is_better": True}
    doubling(workspace, metric_list=[bleu, *DOUBLING["metric_list"]])
    endpoint.script = lambda request: completion("2Double 9", "length")
    workspace.run("run", "--yes")
    assert (endpoint.requests[0]["max_tokens"], endpoint.requests[0]["stop"]) == (7, ["Double"])
    before = figures(workspace)
    assert (workspace.standing()["score"], before["exact_match"]) == (0.25, 0.25)
    assert "bleu" in before
    assert workspace.sql("SELECT max(cut_off) AS n FROM leaderboard") == [{"n": 4}]
    shown = workspace.run("show", "1").words
    assert "met the output cap" in shown and "expected: 4 actual: 2 " in shown
    assert '"max_tokens":7' in shown and "The score is its metric exact_match." in shown
    assert "4 cases, exact\\_match, 0-shot, local data." in workspace.run("export", "latex").out

    monkeypatch.setattr(process, "call", None)
    monkeypatch.setattr(process, "install", None)
    for folder in ("rows", "data/sums/derived"):
        shutil.rmtree(workspace.root / folder)
    workspace.run("run")
    workspace.run("verify")
    assert (figures(workspace), endpoint.calls) == (before, 4)


def test_changed_data_and_options_are_drift(workspace):
    doubling(workspace)
    workspace.run("run", "--yes")
    workspace.edit("conf/experiment/sums.yaml", "data: rows", "data: rows\n  num_fewshot: 1")
    assert "the prompt of scenario 0, 1" in workspace.run("run", status=2).err
    workspace.edit("conf/experiment/sums.yaml", "\n  num_fewshot: 1", "")
    workspace.edit("rows/test.jsonl", '"answer": "4"', '"answer": "5"')
    assert "the label of scenario 1 changed" in workspace.run("run", status=2).err
    workspace.run("amend", "--reason", "A label")
    workspace.run("run")
    assert (workspace.standing()["score"], figures(workspace)) == (0.75, {"exact_match": 0.75})


def test_data_that_only_lm_eval_sees_is_compared_before_any_call(workspace, endpoint, monkeypatch):
    doubling(workspace)
    workspace.run("freeze")
    real = process.call
    monkeypatch.setattr(
        process,
        "call",
        lambda name, source, **rest: real(name, source=source | {"num_fewshot": 1}, **rest),
    )
    assert "has drifted from the plan" in workspace.run("run", "--yes", status=2).err
    assert endpoint.calls == 0


def test_a_vote_over_repeats_stands_beside_the_mean_of_single_replies(workspace, endpoint):
    first = {"function": "take_first"}
    filters = [
        {"name": "first", "filter": [first]},
        {"name": "vote", "filter": [{"function": "majority_vote"}, first]},
    ]
    doubling(workspace, repeats=3, filter_list=filters)
    left = {number: ["0", str(2 * number), str(2 * number)] for number in range(1, 5)}
    endpoint.script = lambda request: left[asked(request)].pop()
    workspace.run("run", "--yes")
    assert workspace.standing()["score"] == pytest.approx(2 / 3)
    assert figures(workspace)["exact_match,vote"] == 1


def test_the_chat_template_makes_examples_into_turns(workspace, endpoint):
    doubling(workspace, {"num_fewshot": 1, "apply_chat_template": True}, description="Be brief.")
    workspace.run("run", "--yes")
    roles = [each["role"] for each in endpoint.requests[0]["messages"]]
    assert (roles, workspace.standing()["score"]) == (["system", "user", "assistant", "user"], 1)


@pytest.mark.parametrize(("by_size", "score"), [(True, 0.2), (False, 0.5)])
def test_a_group_weighs_its_tasks_as_it_says(by_size, score, workspace, endpoint):
    inner = {"group": "inner", "task": ["few"]}
    rule = [{"metric": "exact_match", "weight_by_size": by_size}]
    doubling(workspace)
    write_rows(workspace, "rows/few/test.jsonl", [{"number": 9, "answer": "18"}])
    for name in ("few", "many"):
        workspace.write(f"tasks/{name}.yaml", DOUBLING | {"task": name})
    group = {"group": "both", "task": [inner, "many"], "aggregate_metric_list": rule}
    workspace.write("tasks/own.yaml", group)
    endpoint.script = lambda request: "18"
    workspace.run("run", "--yes")
    assert workspace.standing()["score"] == pytest.approx(score)
    assert figures(workspace) == {"exact_match": score, "few exact_match": 1, "many exact_match": 0}


def test_a_task_inside_its_group_reads_the_folder_of_its_name(workspace):
    doubling(workspace)
    write_rows(workspace, "rows/few/test.jsonl", [{"number": 9, "answer": "18"}])
    workspace.write("tasks/own.yaml", {"group": "both", "task": [DOUBLING | {"task": "few"}]})
    suite = loaded(workspace.root, "tasks/own.yaml", data="rows")
    assert [each.prompt for each in suite.scenarios] == ["Double 9"]


def test_more_examples_are_in_the_label_and_are_no_other_scoring(workspace):
    doubling(workspace, {"num_fewshot": 0})
    workspace.run("run", "--yes", "-m", "options.num_fewshot=0,2")
    said = workspace.run("compare", "mine", "num_fewshot=2").words
    assert "the prompt of 4 scenarios changed" in said and "labels or rules" not in said
    said = workspace.run("gate", "--against", "mine", "options.num_fewshot=2").words
    assert "reworded" in said and "checks or setup changed" not in said


def test_a_likelihood_task_has_its_perplexity_beside_the_score(workspace):
    doubling(workspace, output_type="loglikelihood", metric_list=None, generation_kwargs=None)
    suite = loaded(workspace.root, "tasks/own.yaml", data="rows")
    scorer = LmEval(**suite.method.scorer.options)
    found = scorer.figures((each, "[[-2.0, true]]") for each in suite.scenarios)
    assert scorer.headlines == {"doubling": "acc"}
    assert {name: round(value, 3) for _, name, value in found} == {"acc": 1, "perplexity": 7.389}


@pytest.mark.parametrize(
    ("name", "options", "keys", "cause"),
    [
        ("arc_eazy", {}, {}, "did you mean arc_easy"),
        ("humaneval", {}, {}, "humaneval runs a model's code"),
        ("tasks/none.yaml", {}, {}, "there is no file"),
        ("tasks/own.yaml", {"data": "none"}, {}, "there is no folder"),
        ("tasks/own.yaml", {"shots": 1}, {}, "shots"),
        ("tasks/own.yaml", {"metric": "f1"}, {}, "can be scored by exact_match"),
        ("tasks/own.yaml", {}, {"test_split": "other"}, "other.jsonl is missing"),
        ("tasks/own.yaml", {"num_fewshot": 1}, {"fewshot_split": "dev"}, "dev.jsonl is missing"),
        ("tasks/own.yaml", {}, {"metric_list": [{"metric": "bleu"}]}, "a value from 0 to 1"),
        ("tasks/own.yaml", {}, {"metric_list": [{"metric": "meteor"}]}, "downloaded and run"),
        ("tasks/own.yaml", {}, {"output_type": "loglikelihood_rolling"}, "over whole texts"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(name, options, keys, cause, workspace):
    doubling(workspace, **keys)
    with pytest.raises(BenchlockError, match=cause):
        loaded(workspace.root, name, **{"data": "rows", **options})


def test_an_unsafe_tasks_python_is_never_imported(workspace):
    doubling(workspace, unsafe_code=True)
    workspace.write("tasks/own.py", "open('imported', 'w').close()\nscore = None\n")
    workspace.edit(
        "tasks/own.yaml", "unsafe_code", "process_results: !function own.score\nunsafe_code"
    )
    assert "runs a model's code" in workspace.run("run", status=2).err
    assert not (workspace.root / "imported").exists()


def test_only_the_hubs_token_reaches_lm_eval(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a key")
    monkeypatch.setenv("HF_TOKEN", "a token")
    assert {"a key", "a token"} & set(process.environment().values()) == {"a token"}


def test_a_gated_data_set_is_fetched_from_a_hub(workspace, monkeypatch, tmp_path):
    # With `data_files`, `datasets` asks no server but the hub.
    files = {"data_files": {"test": "test.jsonl"}}
    doubling(workspace, dataset_path="lab/sums", dataset_kwargs=files, fewshot_split=None)
    hub = Hub(storage=Hub())
    hub.push({"test.jsonl": (workspace.root / "rows/test.jsonl").read_text()})
    hub.gated = "auto"
    for name, value in {"ENDPOINT": hub.url, "HOME": tmp_path / "hub", "TOKEN": TOKEN}.items():
        monkeypatch.setenv(f"HF_{name}", str(value))
    for name in ("HUB_OFFLINE", "DATASETS_OFFLINE", "HUB_CACHE", "DATASETS_CACHE"):
        monkeypatch.delenv(f"HF_{name}", raising=False)
    with closing(hub), closing(hub.storage):
        suite = loaded(workspace.root, "tasks/own.yaml")
    assert [each.target for each in suite.scenarios] == ["2", "4", "6", "8"]
    assert suite.sources["lab/sums"].gated


def test_a_battery_of_both_kinds_runs_and_then_needs_no_lm_eval(workspace, endpoint, monkeypatch):
    answers = [row["answerKey"] for row in public_rows("battery/arc_easy/test.jsonl")[:4]]
    written = {"choices": [{"index": 0, "text": "#### 18", "finish_reason": "stop"}]}
    endpoint.script = lambda request: Raw(200, echoed(request) if "echo" in request else written)
    assert "did you mean" in workspace.run("init", "x", "--suite", "lm-eval:gsm8", status=2).err
    workspace.model("mine", provider="openai-completions")
    options = {"data": str(BATTERY), "limit": 4}
    workspace.experiment("sums", ["lm-eval:arc_easy", "lm-eval:gsm8k"], options=options)
    shown = workspace.run("run", "--yes").text
    assert "arc_easy acc_norm" in shown and "Scoring gsm8k with lm-eval: 100%" in shown
    assert "gsm8k: 4 cases, exact_match,strict-match, 5-shot, limit 4, local data." in shown
    asked = "SELECT count(continuations) AS a, count(generation) AS b FROM scenarios WHERE is_raw"
    assert workspace.sql(asked) == [{"a": 4, "b": 4}]
    checks = "SELECT passed, expected, actual FROM checks WHERE scenario_id LIKE 'arc_easy/%'"
    for row in workspace.sql(checks):
        chosen, _, *choices = row["actual"].splitlines()
        assert (chosen == row["expected"], len(choices)) == (row["passed"], 4)
    rows = workspace.sql("SELECT model, suite, score FROM suite_scores")
    scores = {(row["model"], row["suite"]): row["score"] for row in rows}
    own = workspace.sql("SELECT suite, value FROM metrics WHERE is_score")
    assert {row["suite"]: row["value"] for row in own} == {
        "arc_easy": scores["mine", "arc_easy"],
        "gsm8k": scores["mine", "gsm8k"],
    }
    assert scores["mine", "gsm8k"] == 0.25
    assert scores["first-choice", "arc_easy"] == answers.count("A") / 4
    workspace.run("check")
    monkeypatch.setattr(process, "call", None)
    workspace.run("run")
    workspace.run("verify")
    shown = workspace.run("show", "arc_easy/0", "--run", "mine").out
    assert "| 1) Sunlight is the source" in shown
    assert (shown.count("chosen"), shown.count("target")) == (1, 1)


def test_runs_with_other_examples_are_compared_by_document(workspace):
    doubling(workspace)
    workspace.run("run", "--yes")
    workspace.run("run", "--yes", "options.num_fewshot=1", "options.apply_chat_template=true")
    gap = json.loads(workspace.run("compare", "mine", "num_fewshot=1", "--format", "json").out)
    assert gap["scenarios"] == 4


def test_the_plan_does_not_stand_in_for_data_that_an_override_names(workspace):
    doubling(workspace)
    workspace.run("freeze")
    assert "no folder rwos" in workspace.run("run", "--dry-run", "options.data=rwos", status=2).err


def test_an_override_says_how_to_run_where_the_files_own_plan_cannot_load(workspace):
    doubling(workspace, {"data": "gone"})
    assert "with --draft" in workspace.run("run", "--yes", "options.data=rows", status=2).err
    workspace.run("run", "--yes", "options.data=rows", "--draft")
    workspace.run("run", "--dry-run", "options.data=rows", "--sample", "2")


def test_one_task_on_two_sets_of_data_needs_neither_once_frozen(workspace):
    doubling(workspace)
    write_rows(workspace, "more/test.jsonl", [{"number": 9, "answer": "18"}])
    own = {"suite": "lm-eval:tasks/own.yaml"}
    suites = [own | {"name": name, "options": {"data": name}} for name in ("rows", "more")]
    workspace.experiment("sums", suites)
    frozen = workspace.run("freeze").out
    for folder in ("rows", "more"):
        shutil.rmtree(workspace.root / folder)
    assert workspace.run("freeze").out == frozen
