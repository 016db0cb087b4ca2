"""The curve over checkpoints."""

import pytest
from playwright.sync_api import expect
from support.checkpoints import RIGHT, record_checkpoints
from support.workspace import double

from .pages import card, row, visit
from .test_which_is_better import chart_of

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.slow]
TITLE = "Score by step, planned runs"


def test_a_curve_has_a_band_and_a_gap_and_leads_to_each_comparison(page, workspace):
    record_checkpoints(workspace)
    visit(page, workspace)
    drawn = "return chart.data.datasets.map(({ data }) => data.map(({ x, y }) => [x, y]))"
    scores, lows, highs, *other_line = chart_of(page, TITLE, drawn)
    assert scores == [[step, right and right / 20] for step, right in RIGHT.items()]
    assert lows[3][1] is None and lows[2][1] < scores[2][1] < highs[2][1]
    assert len(other_line) == 3
    expect(card(page, TITLE).locator(".legend")).to_have_text("●plain◆terse")
    row(card(page, TITLE), "ck200 (plain)").get_by_role("link", name="+70.0 rise").click()
    expect(page.locator(".gap-summary")).to_contain_text("Chance does not explain this gap")


def test_a_battery_offers_the_curve_of_each_suite(page, workspace):
    workspace.model("mine", revision="step-1")
    workspace.doubling(8)
    workspace.write("suites/tens/cases.csv", "number,answer\n10,20\n20,40\n")
    workspace.write(
        "suites/tens/suite.yaml", (workspace.root / "suites/sums/suite.yaml").read_text()
    )
    workspace.experiment("sums", ["sums", "tens"])
    workspace.endpoint.script = lambda request: "20"
    workspace.run("run", "--yes")
    workspace.endpoint.script = double
    workspace.run("run", "--yes", "models.mine.revision=step-2")
    assert [
        (each.get("suite"), each["lines"][0]["points"][0]["score"])
        for each in workspace.results()["curves"]
    ] == [(None, 0.25), ("sums", 0), ("tens", 0.5)]
    workspace.run("export", "figure", "--suite=tens")
    assert "sums, tens, unplanned runs" in (workspace.root / "leaderboard.svg").read_text()
    visit(page, workspace)
    card(page, "Score by step, unplanned runs").get_by_label("Suite").select_option(label="sums")
    expect(row(card(page, "Score on sums by step, unplanned runs"), "mine step-2")).to_contain_text(
        "+100.0 rise"
    )
    by_suite = card(page, "Planned runs by suite")
    expect(row(by_suite, "mine").locator(".shaded")).to_have_text(["0.0%", "50.0%", "25.0%"])
