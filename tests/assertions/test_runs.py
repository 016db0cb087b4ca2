import json

import pytest
from support.assertions import a
from support.endpoint import failure

pytestmark = pytest.mark.slow
MET = json.dumps({"reason": "It is", "pass": True, "score": 1})
POLITE, BRIEF = a("llm-rubric", "Is polite"), a("llm-rubric", "Is brief")


def case(question, assertions):
    return json.dumps({"id": question, "question": question, "assert": assertions}) + "\n"


def write(workspace, *assertions):
    suite = {"cases": "cases.jsonl", "prompt": "{{ question }}"}
    workspace.write("suites/bot/cases.jsonl", case("Hi", assertions))
    scorer = {"name": "assertions", "judge": "grader"}
    workspace.write("suites/bot/suite.yaml", suite | {"scorer": scorer})


def start(workspace, judge=MET):
    workspace.endpoint.script = lambda request: judge if request["model"] == "grader" else "Hello"
    workspace.model("mine", revision="1")
    workspace.model("grader")
    workspace.experiment("bot", "bot", execution={"max_attempts": 1})


def asked(workspace):
    requests, workspace.endpoint.requests = workspace.endpoint.requests, []
    return [each["model"] for each in requests]


def test_an_edit_buys_only_the_verdict_of_a_changed_rubric(workspace):
    write(workspace, a("contains", "Bye"), POLITE, BRIEF)
    start(workspace)
    workspace.run("run", "--yes")
    assert asked(workspace) == ["mine", "grader", "grader"]
    assert workspace.standing(experiment="bot")["score"] == 0

    kind = a("llm-rubric", "Is kind")
    write(workspace, a("contains", "Hello"), POLITE | {"threshold": 0.5}, kind)
    assert (
        "the assertions of scenario Hi changed" in workspace.run("run", "--yes", status=None).text
    )
    workspace.run("amend", "--reason", "It is a greeting")
    workspace.run("run", "--yes")
    assert asked(workspace) == ["grader"]
    assert workspace.standing(experiment="bot")["score"] == 1


def test_an_outage_that_is_retried_fails_no_cost_assertion(workspace):
    write(workspace, a("cost", threshold=1))
    start(workspace)
    workspace.endpoint.script = lambda _: failure(500) if workspace.endpoint.calls < 2 else "Hello"
    workspace.run("run", "--yes", "execution.max_attempts=2", "execution.backoff_s=0")
    assert (workspace.endpoint.calls, workspace.standing(experiment="bot")["score"]) == (2, 1)


def test_latency_cannot_be_asserted_of_a_batch(workspace):
    write(workspace, a("latency", threshold=900))
    start(workspace)
    assert "asserts `latency`" in workspace.run("run", "execution.batch=true", status=2).err


def test_a_reused_answer_keeps_its_cost_and_latency(workspace):
    limits = a("cost", threshold=0.0001), a("latency", threshold=600_000)
    write(workspace, *limits)
    start(workspace)
    workspace.run("run", "--draft", "--yes")
    workspace.write("suites/bot/cases.jsonl", case("Hi", limits) + case("Bye", limits))
    workspace.run("run", "--draft", "--yes")
    assert asked(workspace) == ["mine", "mine"]
    rows = workspace.sql(
        "select name, c.passed, actual, count(*) n, count(reused_from) reused from checks c "
        "join trials t using (run_id, scenario_id, repeat) "
        "where t.model = 'mine' and scenario_id = 'Hi' group by all order by name"
    )
    assert [(each["passed"], each["n"], each["reused"]) for each in rows] == [
        (False, 2, 1),
        (True, 2, 1),
    ]
    assert rows[0]["actual"] == "$0.00014"


def test_a_failed_judge_loses_the_trial_under_not_too(workspace):
    write(workspace, a("not-llm-rubric", "Is rude"))
    start(workspace, judge=failure(500))
    workspace.run("run", "--yes", status=None)
    rows = workspace.sql("select status, passed from trials where model = 'mine'")
    assert rows == [{"status": "lost", "passed": None}]


def test_a_key_in_a_linked_file_outside_the_suite_stops_the_freeze(workspace):
    key = "sk-proj-" + "kq7Zr2Vx9LmT4bWn8HsD3yFc6JpA" * 2
    workspace.write("shared/check.py", f"KEY = {key!r}\nget_assert = lambda *_: True\n")
    write(workspace, a("python", "file://../../shared/check.py"))
    start(workspace)
    assert "check.py" in workspace.run("freeze", status=2).err


def test_the_gate_and_compare_say_that_an_assertion_was_loosened(workspace):
    write(workspace, a("contains", "Bye"))
    start(workspace)
    workspace.run("run", "--yes")
    write(workspace, a("contains", "e"))
    workspace.run("run", "--draft", "--yes")

    draft = workspace.standing(kind="unplanned", experiment="bot")["run_id"]
    said = workspace.run("gate", "--against", "mine", "--no-new-failures").words
    compared = workspace.run("compare", draft, "mine").words
    assert ("setup changed 1 Hi" in said, "different labels or rules" in compared) == (True, True)


def test_each_of_a_judges_assertions_is_asked_for_its_own_form_of_reply(workspace, endpoint):
    graded = {"type": "judge", "model": "grader", "rubric": "Is kind", "scale": 5}
    write(workspace, POLITE, graded)
    start(workspace)

    def script(request):
        if request["model"] != "grader":
            return "Hello"
        fields = request["response_format"]["json_schema"]["schema"]["required"]
        said = {"reason": "It is", "pass": True, "score": 1, "grade": 5}
        return json.dumps({name: said[name] for name in fields})

    endpoint.script = script
    workspace.run("run", "--yes")
    assert workspace.standing(experiment="bot")["score"] == 1


def test_a_rubric_beside_code_that_is_run_has_a_worst_case(workspace):
    write(workspace, {"type": "python_tests", "program": "{{ answer }}"}, POLITE)
    start(workspace)
    assert "judging: up to 1 call" in workspace.run("run", "--dry-run").out


@pytest.mark.parametrize(
    ("assertion", "named"),
    [
        (a("latency", threshold=9000), "`latency`"),
        ({"type": "assert-set", "assert": [a("cost", threshold=1)]}, "`cost`"),
        (a("contains", "Hello", transform="context.metadata.found"), "`context.metadata.found`"),
    ],
)
def test_an_import_is_not_failed_on_what_it_never_had(workspace, assertion, named):
    write(workspace, a("contains", "Hello"), assertion)
    start(workspace)
    workspace.write("old.csv", "id,output\nHi,Hello\n")
    assert named in workspace.run("import", "old.csv", "--model", "old", status=2).err
    assert not list(workspace.root.glob("data/bot/runs/*"))
