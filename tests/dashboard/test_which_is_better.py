"""Rankings, gaps, comparisons and charts, at the widths of a desktop and a phone."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from .conftest import CROWD, TWO
from .pages import button, card, copied, open_cell, row, visit

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.usefixtures("any_width")]


def chart_of(page, title, expression):
    canvas = card(page, title).locator("canvas[width]")
    return canvas.evaluate(f"(canvas) => {{ const chart = Chart.getChart(canvas); {expression} }}")


def test_imports_lead_the_page_ranked_grouped_and_marked(page, project):
    visit(page, project, "towns")
    board = page.locator(".card:has(.leaderboard)").first
    expect(board.locator("h2")).to_have_text("Unplanned runs")
    expect(board.locator("tbody th")).to_have_text(["1aceimported", "2midimported", "3lowimported"])
    expect(board.locator(".letter")).to_have_text(["a", "b", "c"])
    expect(board.locator(".conclusions")).to_contain_text("It is better than mid and low.")
    expect(page.locator(".stats")).to_contain_text("Unplanned runs3")
    expect(page.locator(".title")).to_contain_text("Run 0 times before the freeze")
    expect(card(page, "What is asked")).to_contain_text("Where is pin 1?")
    expect(card(page, "By slice").locator("thead span")).to_have_text(["ace", "mid", "low"])
    expect(row(card(page, "Is the gap real?"), "low against always-3")).to_contain_text("better")
    expect(page.get_by_role("heading", name="Calls and cost")).to_have_count(0)
    page.get_by_role("link", name="Scenarios").click()
    expect(page.locator(".grid thead span")).to_have_text(["ace", "mid", "low"])


def test_two_runs_show_where_they_disagree(page, project):
    visit(page, project, "towns")
    page.get_by_role("link", name="ace against mid").click()
    sides = page.get_by_role("group", name="Scenarios").get_by_role("button")
    expect(sides).to_have_text(["Disagree 24", "A better 22", "B better 2", "Agree 16"])
    expect(page.locator(".gap-summary")).to_contain_text("Chance does not explain this gap")
    button(page, "B better").click()
    expect(page.locator(".compared h2")).to_have_text(["1", "2"])
    expect(page.locator(".reply mark")).to_have_text(["Atlantis", "東京", "Atlantis", "Bogotá"])
    page.get_by_label("Run A").select_option(label="mid · 45.0%")
    expect(sides).to_contain_text(["A better 2", "B better 22"])


def test_repeats_mark_where_they_differ(page, project):
    button(open_cell(page, project, TWO, "shaky"), "Compare repeats").click()
    expect(page.locator(".reply mark")).to_contain_text(["five", "4"])


def test_a_gap_that_holm_undoes_is_called_a_tie(page, project):
    visit(page, project, "crowd")
    gaps = card(page, "Is the gap real?")
    tie = row(gaps, f"{CROWD[15]} against {CROWD[9]}")
    expect(tie).to_contain_text(re.compile("tie after Holm.*0.03125"))
    tie.get_by_role("link").click()
    expect(page.locator(".gap-summary")).to_contain_text("Alone, this gap would look real.")


def test_the_terms_on_a_page_are_explained(page, project):
    visit(page, project)
    terms = card(page, "How to read this page").locator("dt")
    expect(terms).to_contain_text(["Group", "Holm p", "Bounds", "pass^3"])


def test_the_cost_chart_spreads_sixteen_models_and_omits_an_unknown_cost(page, project):
    visit(page, project, "crowd")
    title = "Score against cost"
    expect(card(page, title)).to_contain_text(f"cost is unknown: {CROWD[0]}.")
    assert chart_of(page, title, "return chart.chartArea.height") > 200
    places = "return chart.data.datasets.map((_, n) => chart.getDatasetMeta(n).data[0].x)"
    across = chart_of(page, title, places)
    assert len(across) == 15
    assert min(a - b for a, b in pairwise(across)) > 8
    tooltip = "return chart.options.plugins.tooltip.callbacks.label({ datasetIndex: 0 })"
    cost = project.standing(CROWD[15], experiment="crowd")["spend"]["cost_usd"]
    assert f"${cost:.2f}" in chart_of(page, title, tooltip)


def test_the_cost_chart_omits_a_run_that_another_paid_for(page, workspace):
    workspace.model("mine", revision="v1")
    workspace.doubling(4)
    workspace.run("run", "--yes")
    workspace.doubling(5, models=("mine", "new"))
    workspace.run("fork", "grown")
    workspace.run("run", "--yes")
    visit(page, workspace, "grown")
    title = "Score against cost"
    drawn = "return chart.data.datasets.map((each) => [each.label, each.data[0].x])"
    assert chart_of(page, title, drawn) == [["new", 0.0007]]
    expect(card(page, title)).to_contain_text("other runs paid for reused answers: mine.")


def test_names_stay_whole_and_beside_their_intervals(page, project):
    visit(page, project, "crowd")
    heat = card(page, "By slice")
    expect(heat.locator("thead span")).to_have_text(["-1.5", "2", "10"])
    expect(heat.locator("tbody th")).to_have_text(CROWD[::-1])
    heights = "(all) => all.map((each) => each.getBoundingClientRect().height)"
    assert max(heat.locator("tbody th").evaluate_all(heights)) < 70
    first = card(page, "Planned runs").locator("tbody tr").first
    first.scroll_into_view_if_needed()
    for part in ("th a", ".score", ".whisker", ".bounds"):
        expect(first.locator(part)).to_be_in_viewport(ratio=1)
    for view in ("overview", "grid", "compare"):
        visit(page, project, "crowd", view=view)
        expect(page.locator("[aria-current]")).to_have_attribute("data-key", view)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view


def test_sixteen_runs_leave_room_for_a_trial_and_for_their_costs(page, project):
    dialog = open_cell(page, project, "3", CROWD[0], "crowd")
    expect(dialog.locator(".model[aria-pressed=true]")).to_be_in_viewport(ratio=0.95)
    expect(dialog.locator(".checks")).to_be_in_viewport()
    button(dialog, "Close").click()
    page.get_by_role("link", name="Overview").click()
    assert row(card(page, "Calls and cost"), CROWD[0]).bounding_box()["height"] < 70


def test_the_home_page_shows_ties_and_losses_and_follows_a_run(page, copy):
    page.goto(Path(copy.run("view", "--no-open").out.strip()).as_uri())
    models = card(page, "Models by experiments")
    expect(row(models, "shaky").get_by_role("link")).to_have_text("73.3% amended · tied · 1 lost")
    expect(row(models, "ace").get_by_role("link")).to_have_text("95.0% best · imported")
    copy.run("run", "--yes", "--models=shaky")
    page.evaluate("dispatchEvent(new Event('focus'))")
    button(page.get_by_role("alert"), "Reload").click()
    expect(row(models, "shaky").get_by_role("link")).to_have_text("73.3% amended · tied")


def test_scores_are_drawn_over_time(page, copy):
    copy.endpoint.script = lambda request: "2"
    copy.run("run", "--yes", "--models=steady", "--again", "pull request 7")
    visit(page, copy)
    latest = card(page, "Scores over time").locator("tbody tr").first
    expect(latest).to_contain_text(re.compile("steady.*pull request 7.*20.0%-80.0"))
    series = "return chart.data.datasets.map((each) => [each.label, each.data.map(({ y }) => y)])"
    assert dict(chart_of(page, "Scores over time", series))["steady"] == [1, 0.2]
    latest.get_by_role("link", name="-80.0").click()
    expect(button(page, "B better")).to_have_text("B better 4")
    expect(page.locator(".gap-summary")).to_contain_text("is -80.0 points")
    page.get_by_label("Run B").select_option(copy.standing("shaky")["run_id"])
    command = shlex.split(copied(page, "Copy command"))
    assert "-53.3" in copy.run(*command[1:]).out
