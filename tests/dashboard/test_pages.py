"""The site in a real browser, opened from its files."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from .conftest import MARKUP, TWO
from .pages import button, card, copied, open_cell, row, visit

pytestmark = pytest.mark.needs("chromium")


def test_the_overview_keeps_errors_amendments_and_unplanned_runs_apart(page, project):
    visit(page, project)
    expect(page.locator(".title")).to_contain_text(project.results()["plan"]["hash"][:12])
    planned = card(page, "Planned runs")
    expect(planned.locator("tbody th a")).to_have_text(["steady", "shaky", "down", "oracle"])
    expect(row(planned, "shaky").locator(".score")).to_have_text("amended 73.3%")
    expect(row(planned, "down")).to_contain_text(re.compile("Error.*The server is on fire"))
    expect(row(planned, "down")).not_to_contain_text("%")
    expect(card(page, "Unplanned runs").locator("tbody th")).to_have_text(
        [re.compile("^steadysubset of 1filtered")]
    )
    expect(row(card(page, "Flaky scenarios"), "shaky")).to_contain_text(f"{TWO} 2/3")
    expect(row(card(page, "Calls and cost"), "Total")).to_contain_text(
        str(len(project.sql("SELECT 1 FROM calls WHERE experiment = 'sums'")))
    )
    points = "Object.values(Chart.instances)[0]?.data.datasets.map((each) => each.data[0].y)"
    expect(page.locator("canvas[width]")).to_have_count(1)
    assert page.evaluate(points) == [1, project.standing("shaky")["score"]]
    expect(card(page, "Score against cost")).to_contain_text("calls of unknown cost: shaky.")

    amendments = card(page, "Amendments")
    expect(amendments).to_contain_text("Twice four is <b>eight</b>")
    expect(row(amendments, "steady").first).to_contain_text("80.0% 12/15100.0% 15/15")
    amendments.get_by_role("link", name="four (repeat 2)").first.click()
    expect(row(page.get_by_role("dialog"), "Before amendment 1")).to_contain_text("failed")


def test_the_grid_filters_by_outcome_slice_and_text(page, project):
    visit(page, project, view="grid")
    names = page.locator(".grid tbody th b")
    expect(names).to_have_text(["one", TWO, "three", "four", "five"])
    expect(row(page, "Double 2").locator(".cell")).to_have_text(["✓3/3", "≈2/3", "!", "✓"])
    button(page, re.compile("^Failed")).click()
    expect(names).to_have_text(["one", TWO])
    button(page, re.compile("^Flaky")).click()
    expect(names).to_have_text([TWO])
    page.get_by_label("Run", exact=True).select_option(label="shaky")
    button(page, re.compile("^Lost")).click()
    expect(names).to_have_text(["three"])
    button(page, re.compile("^All")).click()
    page.get_by_label("Slice").select_option(label="parity: odd")
    expect(names).to_have_text(["one", "three", "five"])
    for text, found in (("double 5", ["five"]), ("<B>BOLD", ["one"]), ("nowhere", [])):
        page.get_by_label("Search").fill(text)
        expect(names).to_have_text(found)
    page.get_by_label("Search").fill("")
    button(page, "Unplanned").click()
    expect(names).to_have_text(["three"])


def test_the_heat_map_leads_to_its_scenarios(page, project):
    visit(page, project)
    row(card(page, "By slice"), "even").get_by_role("link", name="5/6").click()
    expect(page.locator(".grid tbody th b")).to_have_text([TWO, "four"])


def test_markup_in_a_reply_is_shown_as_text(page, project):
    dialog = open_cell(page, project, "one", "shaky")
    expect(dialog.locator(".reply pre")).to_have_text(MARKUP)
    expect(dialog.locator(".checks dd")).to_have_text(["2", MARKUP])
    expect(dialog.locator("pre *")).to_have_count(0)


def test_the_policy_refuses_markup_from_any_script(page, project):
    visit(page, project)
    attempt = (
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    )
    assert page.evaluate(attempt) == "TypeError"
    assert "TrustedHTML" in page.errors.pop()


def test_the_dialog_switches_models_and_repeats(page, project):
    dialog = open_cell(page, project, TWO, "shaky")
    reply = dialog.locator(".reply pre")
    expect(button(dialog, "Repeat 1: failed")).to_have_attribute("aria-pressed", "true")
    expect(reply).to_have_text("five\\u001b[31m")
    expect(dialog.locator(".summary dd")).to_contain_text(["failed", "0/1", "1", "100 in, 10 out"])
    expect(dialog.locator(".transcript pre")).to_contain_text(["Digits only.", "Double 2"])
    button(dialog, "Compare repeats").click()
    expect(reply).to_have_text(["five\\u001b[31m", "4"])
    button(dialog, "Trial").click()
    button(dialog, "Repeat 2: passed").click()
    expect(reply).to_have_text(["4"])
    button(dialog, "lost down").click()
    expect(dialog.locator(".judgement")).to_contain_text("The server is on fire")
    button(dialog, re.compile("^Scenario")).click()
    expect(row(dialog, "parity").last).to_contain_text("even")


def test_a_copied_link_reopens_exactly_that_trial(page, project):
    dialog = open_cell(page, project, TWO, "steady")
    button(dialog, "flaky shaky").click()
    button(dialog, "Repeat 2: passed").click()
    url = copied(page, "Copy link")
    page.goto("about:blank")
    page.goto(url)
    expect(dialog.get_by_role("heading", level=2)).to_have_text(TWO)
    expect(dialog.locator(".choices [aria-pressed=true]")).to_contain_text(["shaky", "2"])
    page.goto(url.replace("repeat=2", "repeat=9"))
    expect(dialog).to_contain_text("no such trial")


def test_the_keyboard_reaches_a_trial_and_comes_back(page, project):
    visit(page, project, view="grid")
    expect(page.locator(".cell").first).to_be_visible()
    for key in ("/", "Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text(TWO)
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog h2")).to_have_text("three")
    page.keyboard.press("Escape")
    expect(page.get_by_label(f"{TWO}, shaky: flaky")).to_be_focused()
    expect(page).not_to_have_url(re.compile("scenario"))


def test_a_minimal_pair_stands_side_by_side_with_its_field_marked(page, project):
    visit(page, project, "pairs")
    expect(page.locator("th.diagnostic")).to_have_text("diagnostic fence_removed")
    dialog = open_cell(page, project, "time-budget-b", "fencer", "pairs")
    expect(row(page, "time-budget").locator("th small")).to_have_text("remaining_ms 299 | 300")
    button(dialog, "Minimal pair").click()
    expect(dialog.locator(".differs > *")).to_have_text(["remaining_msdiffers", "299", "300"])
    expect(dialog.locator(".side h3")).to_have_text(["time-budget-a", "time-budget-b"])


@pytest.mark.needs("bwrap", "git")
def test_an_agents_trace_is_shown_step_by_step(page, agent_site):
    page.goto(f"{agent_site.as_uri()}#view=grid")
    page.get_by_label("touch, mine").click()
    expect(page.locator(".trace h4")).to_contain_text(["Turn 1", "Turn 2", "Ended: finished"])
    expect(page.locator(".command .tag")).to_have_text(["exit 3", "not run"])
    expect(page.locator(".output pre")).to_contain_text(["<b>out</b>", "oops", "no tool 'browse'"])
    expect(page.locator(".summary dd")).to_contain_text(["2", "200 in, 20 out"])
    expect(page.locator(".transcript details").first).to_contain_text("Use the run_command tool")


def test_view_lists_every_experiment_in_either_theme(page, project):
    page.emulate_media(color_scheme="dark")
    page.goto(Path(project.run("view", "--no-open").out.strip()).as_uri())
    expect(page.locator("h2 a")).to_have_text(["crowd", "pairs", "sums", "towns"])
    page.get_by_role("link", name="sums").click()
    expect(page.locator("h1")).to_have_text("sums")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    button(page, "light and dark").click()
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    page.get_by_role("link", name="Experiments").click()
    expect(page.locator("h1")).to_have_text("Experiments")


def test_trials_keep_their_own_checks_across_chunks_shards_and_pages(page, workspace, monkeypatch):
    monkeypatch.setattr("benchlock.store.parquet.CHUNK_ROWS", 41)
    monkeypatch.setattr("benchlock.report.dashboard.scripts._SHARD_BYTES", 1500)
    workspace.doubling(60)
    workspace.edit("suites/sums/suite.yaml", "exact", "scorer.py:score")
    workspace.write("suites/sums/scorer.py", UNEVEN_SCORER)
    workspace.run("run", "--yes")
    visit(page, workspace, view="grid")
    button(page, "Next").click()
    expect(page.locator(".grid tbody th b")).to_have_text([str(n) for n in range(51, 61)])
    every_trial = """async () => {
        const [run] = await loadRuns(await load("overview"));
        const trials = await Promise.all(run.set.ids.map((id) => run.trial(id, 0)));
        return trials.map((t) => [t.scenario.prompt, t.text, t.checks.map((c) => c.name)]);
    }"""
    assert page.evaluate(every_trial) == [
        [f"Double {n}", str(2 * n), [f"{n}.{part}" for part in range(n % 3 + 1)]]
        for n in range(1, 61)
    ]
    page.get_by_label("Search").fill("118")
    expect(page.locator(".grid tbody th b")).to_have_text(["59"])


UNEVEN_SCORER = """
from benchlock import Check, Verdict

def score(answer, scenario):
    parts = range(int(scenario.id) % 3 + 1)
    is_right = answer == str(2 * int(scenario.id))
    return Verdict([Check(f"{scenario.id}.{part}", is_right) for part in parts])
"""


def test_a_missing_file_is_named(page, project, tmp_path):
    site = shutil.copytree(project.root / "data/sums/derived/site", tmp_path / "site")
    (site / "data/trials-0.js").unlink()
    page.goto(f"{(site / 'index.html').as_uri()}#view=grid")
    page.locator(".cell").first.click()
    expect(page.get_by_role("alert")).to_contain_text("data/trials-0.js is missing")
    page.errors[:] = [each for each in page.errors if not re.search("NOT_FOUND|trials-0", each)]
