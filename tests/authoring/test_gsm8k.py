"""Against the verdicts that OpenAI published with GSM8K, and statsmodels' figures for them."""

import json

import pytest
from support.workspace import SHARED

SOLUTIONS = SHARED / "data/gsm8k/example_model_solutions.jsonl"
EXPECTED = {
    "6b_finetuning": (286, 0.1954, 0.2399),
    "6b_verification": (515, 0.3645, 0.4171),
    "175b_finetuning": (458, 0.3220, 0.3733),
    "175b_verification": (742, 0.5356, 0.5891),
}


@pytest.mark.skipif(not SOLUTIONS.exists(), reason="the GSM8K file is absent")
def test_imported_answers_agree_with_the_published_verdicts(workspace):
    answer = "A: *(.+)"
    suite = {"cases": str(SOLUTIONS), "prompt": "{{ question }}", "target": "ground_truth"}
    scorer = {"name": "regex", "pattern": answer, "compare": "number", "target_pattern": answer}
    workspace.write("suites/gsm8k/suite.yaml", suite | {"scorer": scorer})
    workspace.experiment("gsm8k", "gsm8k", models=())
    rows = [json.loads(line) for line in SOLUTIONS.read_text().splitlines()]

    for model in EXPECTED:
        workspace.run("import", SOLUTIONS, "--model", model, "--output-column", f"{model}.solution")

    trials = workspace.sql("select model, scenario_id, passed from trials where model <> 'oracle'")
    assert {(each["model"], each["scenario_id"]): each["passed"] for each in trials} == {
        (model, str(number)): row[model]["is_correct"]
        for model in EXPECTED
        for number, row in enumerate(rows, start=1)
    }
    found = {
        run["model"]: (run["passed"], round(run["low"], 4), round(run["high"], 4))
        for run in workspace.results("gsm8k")["unplanned"]
    }
    assert found == EXPECTED
    ranked = workspace.sql("SELECT model, unplanned_group FROM leaderboard ORDER BY rank LIMIT 4")
    best_first = sorted(EXPECTED, key=EXPECTED.get, reverse=True)
    assert [tuple(row.values()) for row in ranked] == list(zip(best_first, "abcd", strict=True))
    compared = workspace.run("compare", "6b_verification", "175b_finetuning", "--format", "json")
    gap = json.loads(compared.out)
    assert (gap["wins"], gap["losses"], round(gap["p"], 5)) == (209, 152, 0.00315)
    assert gap["unplanned"]
