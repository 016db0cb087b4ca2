"""What earned a score, on the page and in `show`."""

import json

import pytest
from playwright.sync_api import expect
from support.endpoint import Endpoint, Raw, completion, prompt_of
from support.likelihoods import echoed
from support.workspace import Workspace

from .pages import card, row, visit

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.slow, pytest.mark.usefixtures("any_width")]

ASSERTIONS = [
    {"type": "contains", "value": "kettle", "weight": 3},
    {"type": "contains", "value": "refund"},
    {"type": "llm-rubric", "value": "It is polite.", "threshold": 0.8, "metric": "tone"},
]
SUITES = {
    "judged": {
        "description": "Why <b>things</b> happen.",
        "scorer": {"name": "judge", "model": "grader", "rubric": "It says {{ target }}."},
    },
    "graded": {"scorer": "f1"},
    "checked": {
        "scorer": {"name": "assertions", "judge": "grader"},
        "assert": ASSERTIONS,
        "target": None,
    },
    "preferred": {
        "scorer": {"name": "preference", "model": "grader", "rubric": "Brevity.", "against": "old"},
        "target": None,
    },
    "voted": {"scorer": "last_number", "vote": "majority"},
    "thought": {"scorer": {"name": "contains", "ignore_case": True}},
}


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    """The battery `mix` under two system prompts, with a label and a reuse, and `cities`."""
    workspace = Workspace(tmp_path_factory.mktemp("explained"), Endpoint())
    votes = iter(["3", "4", "4"] * 99)

    def script(request):
        if request["model"] == "old":
            return "It is 4."
        if "Brevity." in json.dumps(request):
            return json.dumps({"reason": "It comes first.", "better": "first"})
        if request["model"] == "grader":
            scored = {"score": 0.5} if "polite" in json.dumps(request) else {}
            return json.dumps({"reason": "It is <i>curt</i>.", "pass": True} | scored)
        if "thought" in (prompt := prompt_of(request)):
            return completion(None, "length", reasoning_content="Two and two, <b>hmm</b>")
        is_terse = "Be terse." in json.dumps(request)
        return next(votes) if "voted" in prompt else "4" if is_terse else "4 kettles"

    for name, keys in SUITES.items():
        workspace.write(f"suites/{name}/cases.csv", "id,answer\na,4\n")
        suite = {"cases": "cases.csv", "prompt": f"Add 2 and 2, {name}.", "target": "answer"}
        workspace.write(f"suites/{name}/suite.yaml", suite | keys)
    for model in ("grader", "mine", "old"):
        workspace.model(model, revision="1")
    workspace.endpoint.script = script
    conditions = {"kind": {"system": "Be kind."}, "terse": {"system": "Be terse."}}
    keys = {"repeats": 3, "conditions": conditions, "execution": {"concurrency": 1}}
    workspace.experiment("mix", list(SUITES), ["mine", "old"], **keys)
    workspace.run("run", "--yes")
    workspace.run("label", "--by=Ada", typed="f\n" * 20)
    workspace.run("run", "--yes", "repeats=1")

    case = {"id": "a", "options": ["Paris", "Rome"], "answer": 1}
    workspace.write("suites/cities/cases.jsonl", json.dumps(case))
    suite = {"cases": "cases.jsonl", "prompt": "Italy:", "choices": "options", "target": "answer"}
    scorer = {"name": "likelihood", "normalize": "characters"}
    workspace.write("suites/cities/suite.yaml", suite | {"scorer": scorer})
    workspace.model("base", provider="openai-completions")
    workspace.endpoint.script = lambda request: Raw(200, echoed(request))
    workspace.experiment("cities", "cities", ["base"])
    workspace.run("run", "--yes")
    yield workspace
    workspace.endpoint.close()


def run_id(workspace, experiment, kind="planned", condition="kind"):
    runs = workspace.results(experiment)[kind]
    own = (run for run in runs if run["segments"] and run["model"] != "old")
    return next(run["run_id"] for run in own if run["condition"] == condition)


def test_what_is_asked_says_how_each_suite_is_scored(page, explained):
    visit(page, explained, "mix")
    asked = card(page, "What is asked")
    for text in (
        "Why <b>things</b> happen.",
        "It says {{ target }}.",
        "the words that it shares",
        "Letter case is ignored.",
        "Be kind.",
        "Be terse.",
    ):
        expect(asked).to_contain_text(text)


def test_compare_shows_what_each_side_was_asked(page, explained):
    a, b = (run_id(explained, "mix", condition=each) for each in ("kind", "terse"))
    visit(page, explained, "mix", view="compare", a=a, b=b)
    sent = card(page, "graded/a").locator(".sent > .stack")
    expect(sent).to_contain_text(["Be kind.", "Be terse."])


def test_the_grid_and_compare_go_by_the_vote(page, explained):
    visit(page, explained, "mix", view="grid")
    cells = row(page, "voted/a").locator(".cell").filter(has_text="2/3")
    expect(cells).to_have_class(["cell passed"] * 2)

    runs = explained.results("mix")["planned"]
    old = next(run["run_id"] for run in runs if run["model"] == "old")
    visit(page, explained, "mix", view="compare", a=run_id(explained, "mix"), b=old, side="agree")
    expect(card(page, "voted/a")).to_be_visible()


@pytest.mark.parametrize(
    ("scenario", "run", "texts"),
    [
        (
            "checked/a",
            {},
            ["weight 3", "llm-rubric, weight 1, threshold 0.8", "0.5 is below the threshold"],
        ),
        ("voted/a", {}, ["1, 2", "takes the verdict of repeat 1, which passed"]),
        ("judged/a", {}, ["Ada", "disagree", "It says 4.", "The model grader judges"]),
        ("preferred/a", {}, ["against that of old", "It is 4.", "the orders disagree"]),
        ("thought/a", {}, ["Two and two, <b>hmm</b>"]),
        ("graded/a", {"kind": "unplanned"}, ["Reused: mix:", "bought it on 20"]),
        ("a", {"condition": "default"}, ["Per character", "B) Rome", "-0.600", "chosen", "target"]),
    ],
)
def test_a_trial_reads_alike_on_the_page_and_in_show(page, explained, scenario, run, texts):
    experiment = "mix" if "/" in scenario else "cities"
    name = run_id(explained, experiment, **run)
    visit(page, explained, experiment, view="grid", run=name, scenario=scenario, repeat=0)
    arguments = scenario, f"experiment={experiment}", f"--run={name}", "--repeat=0"
    shown, panel = explained.run("show", *arguments).out, page.locator("dialog .panel")
    for text in texts:
        expect(panel).to_contain_text(text)
        assert text in shown
    assert "[[" not in shown + panel.inner_text()
