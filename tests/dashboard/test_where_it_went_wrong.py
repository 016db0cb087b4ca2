"""Finding the way in a long trial, and finding a trial by anything that it shows."""

import json
import re
from collections import Counter

import pytest
from playwright.sync_api import expect
from support.agents import running, turn_of
from support.endpoint import Endpoint, completion, failure, prompt_of
from support.workspace import Workspace

from .pages import button, visit

pytestmark = [pytest.mark.needs("chromium", "bwrap", "git"), pytest.mark.slow]

IN_TURN = {"concurrency": 1, "max_attempts": 1}
GOOD = [f"seq {n} 300 # step {n}" for n in range(1, 39)] + ["touch b.txt"]
BAD = [*GOOD[:16], "cat missing", *GOOD[16:29], "seq 99; echo NEED''LE; exit 3", *GOOD[29:-2]]
APPLICATION = """
import json, os, urllib.request

def answer(prompt, system):
    body = {"model": "inner", "messages": [{"role": "user", "content": "Look up " + prompt}]}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
    return {"text": "Two", "metadata": {"passages": ["An almanac"]}}
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    endpoint = Endpoint()
    workspace = Workspace(tmp_path_factory.mktemp("steps"), endpoint)
    for record in (_record_long, _record_judged):
        record(workspace)
    yield workspace
    endpoint.close()


def _record_long(workspace):
    """Forty turns, twice. Repeat 1 strays at turn 17, forgets b.txt and says that it is done."""
    repeats = []

    def script(request):
        if (turn := turn_of(request)) == 0:
            repeats.append([GOOD, BAD][len(repeats)])
        commands = ["touch a.txt", *repeats[-1][1:]]
        return running(commands[turn]) if turn < len(commands) else "Done. All tests pass."

    checks = [{"file_exists": "a.txt"}, {"file_exists": "b.txt"}]
    task = {"id": "touch", "intent": "Make a.txt and b.txt.", "assert": checks, "max_turns": 50}
    workspace.write("suites/files/cli-bench.yaml", {"cli": "git", "tasks": [task]})
    workspace.endpoint.script = script
    workspace.experiment("long", "suites/files/cli-bench.yaml", repeats=2, execution=IN_TURN)
    workspace.run("run", "--yes")


def _record_judged(workspace):
    """Only repeat 1 of `mine` is lost on 1, thinks on 2 and is praised on 3. Repeat 0 fails."""
    asked = Counter()
    odd = {
        "Double 1": failure(500, message="The server is on fire"),
        "Double 2": completion("Fine", reasoning_content="Counting on my fingers"),
        "Double 3": "Splendid",
    }

    def script(request):
        prompt = prompt_of(request)
        if request["model"] == "grader":
            reason = "A marvel" if "Splendid" in prompt else "So-so"
            return json.dumps({"reason": reason, "pass": "Dunno" not in prompt})
        if request["model"] == "inner":
            return "From the archive"
        asked[prompt] += 1
        return odd[prompt] if asked[prompt] == 2 else "Dunno"

    workspace.write("app.py", APPLICATION)
    bot = {"provider": "python", "function": "app.py:answer", "depends": [], "uses": ["inner"]}
    workspace.write("conf/models/bot.yaml", {"bot": bot | {"concurrency": 1}})
    for name in ("grader", "inner"):
        workspace.model(name)
    keys = {"conditions": {"default": {"system": "Be brief."}}, "execution": IN_TURN}
    workspace.doubling(3, models=["mine", "bot"], repeats=2, max_lost=1, **keys)
    judge = "{name: judge, model: grader, rubric: 'Is it {{ target }}?'}"
    workspace.edit("suites/sums/suite.yaml", "exact", judge)
    workspace.endpoint.script = script
    workspace.run("run", "--yes")


def open_long(page, workspace, **state):
    visit(page, workspace, "long", view="grid", **state)
    page.get_by_label("touch, mine").click()
    expect(page.locator(".trace").first).to_be_visible()
    return page.get_by_role("dialog")


def test_a_long_trial_is_an_outline_with_its_failure_in_sight(page, recorded, any_width):
    dialog = open_long(page, recorded)
    expect(dialog.locator(".trace > li")).to_have_count(41)
    expect(dialog.locator(".judgement > :first-child")).to_contain_text("False success")
    assert dialog.locator(".trace").bounding_box()["height"] < 2.5 * page.viewport_size["height"]
    for key, command in (("f", "cat missing"), ("f", "exit 3"), ("Shift+F", "cat missing")):
        page.keyboard.press(key)
        expect(dialog.locator(":focus")).to_contain_text(command)
        expect(dialog.locator(":focus")).to_be_in_viewport()
    expect(dialog.locator(".command[open] .output").first).to_contain_text("No such file")
    expect(dialog.locator(".jumps p")).to_contain_text(re.compile("b.txt.*false success"))
    expect(dialog.locator(".jumps p")).to_be_in_viewport()
    page.keyboard.press("s")
    expect(dialog.locator(":focus")).to_have_text("Turn 18")
    page.keyboard.press("u")
    expect(dialog.locator(".command[open]")).to_have_count(39)
    button(dialog, "Show all 299 lines").click()
    catch_the_wheel = """(all) => all.filter((each) => each.scrollHeight > each.clientHeight
        && /auto|scroll/.test(getComputedStyle(each).overflowY)).length"""
    assert dialog.locator(".panel *").evaluate_all(catch_the_wheel) == 0


def test_two_repeats_show_where_they_part_and_what_one_side_ran(page, recorded, any_width):
    dialog = open_long(page, recorded)
    button(dialog, "Compare repeats").click()
    expect(dialog.locator("li:has(.parting) h4")).to_have_text(["Turn 17"] * 2)
    alone = dialog.locator("summary:has(.one-sided) pre")
    expect(alone).to_have_text([BAD[16], BAD[30], *GOOD[-2:]])
    button(dialog, "Where they part").click()
    expect(dialog.locator(".parting").first).to_be_in_viewport()


def test_a_hit_deep_in_folded_output_is_brought_into_sight(page, recorded):
    dialog = open_long(page, recorded, text="needle")
    expect(dialog.locator(".hit")).to_have_text("NEEDLE")
    expect(dialog.locator(".hit")).to_be_in_viewport()


def test_compared_runs_have_the_same_jumps(page, recorded):
    visit(page, recorded, "long", view="compare", text="needle")
    button(page, "Failed command").click()
    expect(page.locator(":focus")).to_contain_text("cat missing")
    expect(page.locator(".jumps")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("text", "found", "model", "repeat"),
    [
        ("on fire", ["1"], "mine", 1),
        ("my fingers", ["2"], "mine", 1),
        ("a marvel", ["3"], "mine", 1),
        ("be brief", ["1", "2", "3"], "mine", 0),
        ("look up double 2", ["2"], "bot", 0),
        ("the archive", ["1", "2", "3"], "bot", 0),
        ("an almanac", ["1", "2", "3"], "bot", 0),
    ],
)
def test_search_opens_the_repeat_that_matched(page, recorded, text, found, model, repeat):
    visit(page, recorded, view="grid", text=text)
    expect(page.locator(".grid tbody th b")).to_have_text(found)
    page.locator(".cell[data-matching=true]").and_(page.get_by_label(model)).first.click()
    expect(page.locator(".repeat[aria-pressed=true]")).to_contain_text(str(repeat))
    expect(page.locator("dialog .hit").first).to_be_in_viewport()


def test_an_applications_calls_come_before_its_answer_with_their_model(page, recorded):
    visit(page, recorded, view="grid")
    page.get_by_label("1, bot").click()
    expect(page.locator(".trace h4")).to_contain_text(["Call 1", "Turn 1", "Ended"])
    expect(page.locator(".speaker b")).to_have_text(["inner", "bot"])


def test_each_failure_that_is_offered_matches_and_opens_its_own_repeat(page, recorded):
    visit(page, recorded, "long", view="grid")
    failures, matching = page.get_by_label("Failure"), page.locator(".cell[data-matching=true]")
    expect(failures).to_contain_text("Check: file_exists (baselines only)")
    for label in failures.locator("option").all_text_contents()[1:]:
        failures.select_option(label=label)
        expect(matching).to_have_text(["✕" if "baselines only" in label else "≈1/2"])
    visit(page, recorded, view="grid", show="lost")
    page.get_by_label("1, mine").click()
    expect(button(page, "Repeat 1: lost")).to_have_attribute("aria-pressed", "true")
