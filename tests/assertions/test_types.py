import json
import os
import subprocess

import pytest
from support.assertions import CASES, a, as_tests, group, judged, write_suite
from support.endpoint import prompt_of

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Message, Text
from benchlock.core.reply import Reply
from benchlock.core.transcript import Ending, Transcript
from benchlock.scorers.grading import Grader
from benchlock.store.traces import transcript_of
from benchlock.suites.questions import load
from benchlock.suites.suite import SuiteRequest

EXPECTED = [(case.passed, pytest.approx(case.score)) for case in CASES]


def verdict_on(text, scenario, grader, **record):
    reply = Reply("run", scenario.id, 0, "answered", "try", text, "stop")
    reply = reply._replace(latency_ms=5, cost_nanos=140_000)._replace(**record)
    trial = transcript_of(reply), scenario, grader.parse(text)
    return grader.score(*trial, [judged(each.rubric) for each in grader.needs(*trial)], reply)


def suite_of(folder, case, **keys):
    (folder / "cases.jsonl").write_text(json.dumps({"id": "late", "label": "42", **case}))
    suite = {"cases": "cases.jsonl", "prompt": "Case {{ id }}", **keys}
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return load(SuiteRequest(path=folder / "suite.yaml"))


def verdict_in(suite, text, **record):
    return verdict_on(text, next(iter(suite.scenarios)), Grader(suite.method), **record)


def test_verdicts_are_those_of_the_table(tmp_path):
    write_suite(tmp_path)
    suite = load(SuiteRequest(path=tmp_path / "suite.yaml"))
    grader, wrong = Grader(suite.method), []
    for case, scenario, expected in zip(CASES, suite.scenarios, EXPECTED, strict=True):
        verdict = verdict_on(case.reply, scenario, grader)
        assert verdict.score == verdict.passed
        if (verdict.passed, verdict.measures["weighted_score"]) != expected:
            wrong.append((case, verdict))
    assert not wrong
    assert list(suite.method.source) == ["checks/limits.py", "checks/short.py"]


@pytest.mark.slow
@pytest.mark.needs("promptfoo")
def test_promptfoo_and_a_run_give_the_verdicts_of_the_table(workspace, endpoint):
    def script(request):
        if request["model"] == "grader":
            return json.dumps(judged(json.dumps(request)))
        return CASES[int(prompt_of(request).removeprefix("Case "))].reply

    def provider(name):
        settings = {"apiBaseUrl": endpoint.url, "apiKey": "none"}
        prices = {"inputCost": 1e-6, "outputCost": 4e-6}
        return {"id": f"openai:chat:{name}", "config": settings | prices}

    endpoint.script = script
    write_suite(folder := workspace.root / "suites/table")
    workspace.model("grader")
    workspace.experiment("table", "table")
    workspace.run("run", "--yes")
    rows = workspace.sql(
        "select passed, m.value from trials join measures m using (run_id, scenario_id, repeat) "
        "where trials.model = 'mine' and name = 'weighted_score' order by scenario_id::int"
    )
    ours = [(row["passed"], row["value"]) for row in rows]

    config = {
        "prompts": ["Case {{ id }}"],
        "providers": [provider("mine")],
        "defaultTest": {"options": {"provider": provider("grader"), "disableVarExpansion": True}},
        "tests": [{"vars": columns, **test} for columns, test in as_tests()],
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    off = ("TELEMETRY", "UPDATE", "REMOTE_GENERATION", "SHARING")
    env = os.environ | {f"PROMPTFOO_DISABLE_{name}": "1" for name in off}
    env |= {"PROMPTFOO_CONFIG_DIR": str(workspace.root / ".promptfoo")}
    command = "promptfoo eval -c promptfooconfig.json -o out.json --no-cache --no-table --no-write"
    ran = subprocess.run(command.split(), cwd=folder, env=env, capture_output=True, text=True)
    assert (folder / "out.json").exists(), ran.stdout + ran.stderr
    results = json.loads((folder / "out.json").read_text())["results"]["results"]
    theirs = [(x["success"], x["score"]) for x in sorted(results, key=lambda x: x["testIdx"])]

    rows = zip(CASES, EXPECTED, ours, theirs, strict=True)
    assert not [(case, our, their) for case, want, our, their in rows if not want == our == their]


@pytest.mark.parametrize(
    ("assertion", "text", "passed"),
    [
        (a("last_number", 1000), "That is 1,000.", True),
        (a("last_number"), "That is 42.", True),
        (a("not-last_number", 7), "No idea", True),
        (a("exact", ["a", "b"], ignore_case=True), " B\n", True),
        (a("contains", "4"), "42", True),
        (a("contains", "4", ignore_case=True), "42", False),
        (a("contains"), "It is 42", True),
        (a("regex", pattern=r"A: (\d+)"), "A: 41", False),
        (a("regex", "{{ target }}", pattern=r"A: (\d+)"), "A: 42", True),
        (a("f1", "red fox", threshold=0.6), "fox", True),
        (a("f1", "red fox"), "fox", False),
        (a("json", {"a": 1}, allow_fence=True), '```json\n{"a": 1}\n```', True),
        (a("multiple_choice", "B"), "The answer is B", True),
        (a("judge", rubric="Say true and {{ label }}"), "a", True),
    ],
)
def test_a_built_in_scorer_is_a_type(tmp_path, assertion, text, passed):
    scorer = {"name": "assertions", "judge": "grader"}
    suite = suite_of(tmp_path, {"assert": [assertion]}, target="label", scorer=scorer)
    assert verdict_in(suite, text).passed is passed
    assert suite.method.scoring_judges == ["grader"] * (assertion["type"] == "judge")


def test_each_assertion_is_a_check_with_a_reason_and_the_suites_come_first(tmp_path):
    own = "- {type: contains-all, value: [refund, days], metric: facts}\n"
    own += "- {type: not-icontains, value: no}"
    shared = {"assert": [a("not-icontains", "sorry")]}
    verdict = verdict_in(suite_of(tmp_path, {"assert": own}, **shared), "Sorry: a refund")
    assert [(each.name, each.passed, each.expected, each.actual) for each in verdict.checks] == [
        ("not-icontains", False, 'not: contains "sorry", in any case', 'it has "sorry"'),
        ("facts", False, 'contains all of "refund", "days"', 'it lacks "days"'),
        ("not-icontains #2", True, 'not: contains "no", in any case', 'it lacks "no"'),
    ]
    assert verdict.measures == {"weighted_score": pytest.approx(1 / 3), "metric.facts": 0}


def test_a_cases_assertions_choose_the_scorer_and_are_never_passed_over(tmp_path):
    case = {"assert": [a("contains", "a")]}
    assert suite_of(tmp_path, case, target="label").method.scorer.name == "assertions"
    with pytest.raises(BenchlockError, match="only `scorer: assertions` runs"):
        suite_of(tmp_path, case, target="label", scorer="exact")
    assert suite_of(tmp_path, {"assert": "f(1)"}, target="label").method.scorer.name == "exact"


def test_a_judge_among_assertions_may_see_the_whole_transcript(tmp_path):
    case = {"assert": [a("judge", rubric="Is calm", sees="transcript")]}
    suite = suite_of(tmp_path, case, scorer={"name": "assertions", "judge": "grader"})
    first, last = (Message("assistant", (Text(each),)) for each in ("Go away", "Hello"))
    said = [first, Message.user("Why?"), last]
    grader, reply = Grader(suite.method), Reply("run", "late", 0, "answered", text="Hello")
    trial = Transcript(said, Ending.FINISHED), next(iter(suite.scenarios)), grader.parse("Hello")
    [opinion] = grader.needs(*trial, reply)
    assert [text for _, text in opinion.steps] == ["Go away", "Why?", "Hello"]


def test_a_reply_that_was_cut_off_fails_and_scores_nothing(tmp_path):
    suite = suite_of(tmp_path, {"assert": [a("contains", "a")]})
    verdict = verdict_in(suite, "a", finish_reason="length")
    assert (verdict.passed, verdict.measures) == (False, {"weighted_score": 0})


@pytest.mark.parametrize("keys", [{}, {"type": "not-cost"}, {"weight": 0}])
def test_an_unknown_cost_is_never_a_pass(tmp_path, keys):
    suite = suite_of(tmp_path, {"assert": [a("cost", threshold=1) | keys], "threshold": 0})
    verdict = verdict_in(suite, "a", cost_nanos=None)
    assert not verdict.passed
    assert "give the model a `price`" in verdict.checks[0].actual


@pytest.mark.parametrize(
    ("assertion", "words"),
    [
        (None, "no assertion"),
        (a("javascript", "true"), "(javascript): Benchlock cannot run this type"),
        (group(a("not-similar", "a")), "member 1 (not-similar): Benchlock cannot run"),
        (group(), "empty"),
        (a("contain", "a"), "did you mean contains?"),
        (a("contains", "a", transform="output.trim()"), "the key `transform`"),
        (a("contains", "a", wieght=2), "wieght: unknown key"),
        (a("equals", "a", wieght=2), "the key `wieght`"),
        (a("equals", "a", weight=-1), "weight"),
        ("contains: a", "write it as"),
        (a("icontains", ""), "not empty"),
        (a("icontains", False), "put it in quotes"),
        (a("contains-any", '"a, b'), "a quote"),
        (a("contains", "{{ nobody }}"), "'nobody' is undefined"),
        (a("contains", "file://gone.txt"), "no file gone.txt"),
        (a("contains", "file://value.js"), "value.js cannot be a value"),
        (a("regex", "(?i)a"), "it has no (?i)"),
        (a("regex", "(?P<n>a)"), "it has no (?P<"),
        (a("is-json", {"requierd": ["a"]}), "requierd"),
        (a("is-json", {"items": {"format": "phone"}}), "format phone"),
        (a("is-json", {"$ref": "other.json"}), "other.json, which is not in it"),
        (a("python", "output =="), "not valid Python"),
        (a("python", "'a' in output\n"), "needs `return`"),
        (a("llm-rubric", "Is polite"), "it needs a judge"),
        (a("llm-rubric", "Is polite", provider="other"), "the key `provider`"),
        (a("latency"), "`threshold`, in milliseconds"),
        (a("last_number"), "needs a `value`"),
        (a("last_number", "many"), "cannot work"),
    ],
)
def test_what_cannot_run_is_refused_with_its_case(tmp_path, assertion, words):
    with pytest.raises(BenchlockError, match=r"cases\.jsonl line 1: case late: ") as refusal:
        suite_of(tmp_path, {"assert": [assertion] if assertion else []})
    assert words in str(refusal.value)
