"""From a score to the trial behind it, and back."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from playwright.sync_api import expect
from support.endpoint import failure
from support.workspace import REPOSITORY

from .conftest import TWO
from .pages import button, card, open_cell, row, visit

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.usefixtures("any_width")]


def offered(page):
    """The words that a shell makes of each offered line."""
    button(page, "Rerun and SQL").click()
    expect(page.locator(".offer pre")).to_have_count(2)
    echo = "benchlock() { printf '%s\\0' \"$@\"; }; "
    return [
        subprocess.check_output(["sh", "-c", echo + line], text=True).split("\0")[:-1]
        for line in page.locator(".offer pre").all_inner_texts()
    ]


def test_an_agents_work_shows_as_a_diff_and_failing_tests(page, workspace):
    name, ignored = "data/risky-changes", shutil.ignore_patterns("derived")
    shutil.copytree(REPOSITORY / name, workspace.root / name, ignore=ignored)
    workspace.run("view", "--no-open")
    visit(page, workspace, "risky-changes", view="grid", kind="planned")
    page.get_by_label("gift-card-race, too-eager").last.click()
    expect(page.locator(".tests pre").first).to_contain_text("test_")
    expect(page.locator(".tests")).to_contain_text("This list may be incomplete")
    expect(page.locator(".diff .place").first).to_contain_text("--- a/")
    expect(page.locator(".diff .added").first).to_be_visible()


def test_an_open_page_notices_that_the_data_changed(page, copy):
    visit(page, copy, view="grid")
    cell = page.get_by_label("one, shaky:")
    expect(cell).to_be_visible()
    copy.run("run", "--yes", "--models=shaky")
    cell.click()
    expect(page.get_by_role("alert")).to_contain_text("These results have changed")
    expect(page.locator(".reply")).to_have_count(0)
    button(page, "Reload").click()
    expect(page.locator("dialog .reply")).to_be_visible()


def test_the_offered_lines_work_in_a_shell_whatever_the_id(page, copy):
    open_cell(page, copy, TWO, "shaky")
    command, query = offered(page)
    [trial] = copy.sql(query[1])
    assert (trial["model"], trial["scenario_id"], trial["repeat"]) == ("shaky", TWO, 1)
    copy.run(*command, "--yes")
    rerun = copy.standing("shaky", "unplanned")
    assert (rerun["reason"], rerun["trials"]) == ("debugging", 3)


@pytest.mark.parametrize(
    ("experiment", "arguments"),
    [
        ("sums", ["generation.temperature=0.7", "+conditions.terse.system='Say \"4\", no more'"]),
        ("sums-draft", ["suites/sums", "--models=mine", "generation.max_tokens=9"]),
    ],
)
def test_running_it_again_sends_the_same_request(page, workspace, experiment, arguments):
    workspace.doubling(1)
    workspace.run("run", "--yes", *arguments)
    sent = workspace.endpoint.requests[:]
    visit(page, workspace, experiment, view="grid", kind="unplanned")
    page.locator(".cell").first.click()
    workspace.run(*offered(page)[0], "--yes")
    again = workspace.endpoint.requests[len(sent) :]
    assert again and all(request in sent for request in again)


def test_a_batterys_scenario_is_run_again_with_its_override(page, workspace):
    workspace.doubling(1)
    shutil.copytree(workspace.root / "suites/sums", workspace.root / "suites/more")
    workspace.edit("suites/more/cases.csv", "1,2", "2,4")
    workspace.experiment("mix", ["sums", "more"])
    workspace.run("run", "--yes", "generation.temperature=0.7")
    sent = workspace.endpoint.requests[:]
    run = workspace.standing(kind="unplanned", experiment="mix")
    visit(page, workspace, "mix", run=run["run_id"], scenario="more/1")
    command, query = offered(page)
    assert len(workspace.sql(query[1])) == 1
    workspace.run(*command, "--yes")
    [again] = workspace.endpoint.requests[len(sent) :]
    assert again in sent and "Double 2" in str(again)


def test_it_is_not_run_again_as_another_model_or_on_other_scenarios(page, workspace):
    workspace.doubling(1)
    for name in ("inner", "other"):
        workspace.model(name)
    solver = "solver: {function: 'own.py:solve', max_calls: 2, uses: [inner]}\nscorer:"
    workspace.edit("suites/sums/suite.yaml", "scorer:", solver)
    code = "from benchlock import Message\n\ndef solve(scenario, context):\n"
    code += "    asked = [Message.user(scenario.prompt)]\n"
    code += "    context.ask(asked, model='inner')\n    return [context.ask(asked)]"
    workspace.write("suites/sums/own.py", code)
    shutil.copytree(workspace.root / "suites/sums", workspace.root / "suites/more")
    workspace.edit("suites/more/cases.csv", "1,2", "2,4")
    workspace.run("run", "--yes")
    moved = workspace.endpoint.url.replace("/v1", "/elsewhere/v1")
    tried = {
        "swapped": ["uses.inner=other"],
        "moved": [f"models.mine.base_url={moved}"],
        "used-moved": [f"uses.inner.base_url={moved}"],
        "more": ["suite=more"],
        "warm": ["uses.inner.generation.temperature=0.7"],
    }
    for reason, arguments in tried.items():
        workspace.run("run", "--yes", f"--again={reason}", *arguments)
    offers = {}
    for run in workspace.results()["unplanned"]:
        visit(page, workspace, run=run["run_id"], scenario="1", tab="commands")
        expect(page.locator(".offer").last).to_contain_text(run["run_id"])
        offers[run["reason"]] = page.locator(".offer").first.locator("pre").all_inner_texts()
    assert [reason for reason in tried if offers[reason]] == ["warm"], offers
    sent = workspace.endpoint.requests[:]
    workspace.run(*shlex.split(offers["warm"][0])[1:], "--yes")
    assert workspace.endpoint.requests == [*sent, *sent[-2:]]


def test_a_reference_model_is_not_among_the_failed(page, workspace):
    workspace.doubling(1, models=["mine", "old"])
    workspace.model("grader")
    scorer = "{name: preference, model: grader, rubric: Brevity., against: old}"
    workspace.edit("suites/sums/suite.yaml", "exact", scorer)

    def script(request):
        if request["model"] != "grader":
            return {"mine": "SHORT", "old": "LENGTHY"}[request["model"]]
        first = re.search("SHORT|LENGTHY", str(request))[0]
        return json.dumps({"reason": "Brief.", "better": "first" if first == "SHORT" else "second"})

    workspace.endpoint.script = script
    workspace.run("run", "--yes")
    assert "1 of 1 scenario passed" in workspace.run("show").words
    visit(page, workspace, view="grid")
    expect(button(page, re.compile("^Failed"))).to_have_text("Failed 0")


def test_search_reads_text_and_marks_the_hit(page, project):
    visit(page, project, "towns", view="grid")
    names = page.locator(".grid tbody th b")
    for text, found in (("question", []), ("bogota\u0301", ["2"]), ("東京", ["1"])):
        page.get_by_label("Search").fill(text)
        expect(names).to_have_text(found)
    expect(page.locator("mark.hit")).to_have_text("東京")
    page.get_by_label("1, mid:").click()
    expect(page.locator(".reply mark.hit")).to_have_text("東京")
    expect(page.locator(".judgement section.block > pre")).to_have_text("東京")


def test_the_grid_filters_by_cause_and_by_check(page, project):
    visit(page, project, "pairs")
    card(page, "Why trials failed").get_by_role("link", name="Cause: broken format").click()
    expect(button(page, re.compile("^All"))).to_have_text("All 12")
    visit(page, project, view="grid")
    page.get_by_label("Failure").select_option(index=1)
    expect(page.locator(".grid tbody th b")).to_have_text(["one", TWO])


def test_a_slice_counts_only_its_own_half_of_a_pair(page, workspace):
    rows = "id,number,answer,pair,side\na,1,2,p,left\nb,2,5,p,right\n"
    workspace.doubling()
    workspace.write("suites/sums/cases.csv", rows)
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    pairing = {"cluster": "pair", "minimal_pairs": True, "slices": "side"}
    workspace.write("suites/sums/suite.yaml", suite | pairing)
    workspace.run("run", "--yes", "--draft")
    visit(page, workspace, view="grid")
    for side, failed in (("left", 0), ("right", 1)):
        page.get_by_label("Slice").select_option(label=f"side: {side}")
        expect(button(page, re.compile("^Failed"))).to_have_text(f"Failed {failed}")


def test_wrong_answers_beside_losses_show_as_failed(page, workspace):
    workspace.doubling(1, repeats=4, max_lost=2, execution={"max_attempts": 1, "concurrency": 1})
    replies = iter(["3", failure(500), "3", failure(500)])
    workspace.endpoint.script = lambda request: next(replies)
    workspace.run("run", "--yes")
    visit(page, workspace, view="grid")
    expect(page.get_by_label("1, mine: failed")).to_have_text("✕0/2")


def test_a_closed_trial_leaves_the_view_and_the_history_as_they_were(page, project):
    visit(page, project, view="grid", text="two")
    page.get_by_role("link", name="Overview").click()
    flaky = card(page, "Flaky scenarios").locator(".links a")
    flaky.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    for _ in range(2):
        flaky.click()
        button(page, "Close").click()
        expect(page).not_to_have_url(re.compile("scenario"))
    assert page.evaluate("scrollY") == scrolled > 0
    page.get_by_role("link", name="Scenarios").click()
    expect(page.get_by_label("Search")).to_have_value("two")
    page.go_back()
    page.go_back()
    expect(page.locator(".grid tbody th b")).to_have_text([TWO])


def test_the_dialog_survives_a_dragged_selection_and_scrolls_by_key(page, project):
    dialog = open_cell(page, project, "time-budget-b", "fencer", "pairs")
    button(dialog, "Minimal pair").click()
    expect(dialog.locator(".side")).to_have_count(2)
    dialog.locator("h2").hover()
    page.mouse.down()
    page.mouse.move(2, 2)
    page.mouse.up()
    page.keyboard.press("PageDown")
    scrolled = (
        "() => [...document.querySelectorAll('dialog[open], .panel')].some((e) => e.scrollTop)"
    )
    expect(dialog).to_be_visible()
    page.wait_for_function(scrolled)
    page.mouse.click(2, 2)
    expect(dialog).to_be_hidden()


def test_an_amendment_shows_labels_baselines_and_every_flip(page, copy):
    cases = copy.root / "suites/towns/cases.jsonl"
    cases.write_text(re.sub(r"Town (2\d|3\d?)", "Atlantis", cases.read_text()))
    copy.run("amend", "experiment=towns", "--reason", "They sank")
    visit(page, copy, "towns")
    amendments = card(page, "Amendments")
    expect(amendments.locator(".labels tbody tr").first).to_have_text("3Town 3Atlantis")
    expect(row(amendments, "always-3")).to_contain_text("2.5% 1/400.0% 0/40")
    flips = row(amendments, "mid")
    expect(flips).to_contain_text("45.0% 18/4092.5% 37/40")
    button(flips, "Show all 20").click()
    expect(flips.locator(".links").first.get_by_role("link")).to_have_count(20)


def test_an_amendment_shows_a_run_that_became_an_error_and_one_that_was(page, copy):
    for limit, cells in ((0, "10/14Error"), (1, "Error73.3% 10/14")):
        copy.edit("conf/experiment/sums.yaml", f"max_lost: {1 - limit}", f"max_lost: {limit}")
        copy.run("amend", "--reason", f"A limit of {limit}")
        page.goto("about:blank")
        visit(page, copy)
        expect(row(page.locator(".amendment").last, "shaky")).to_contain_text(cells)
