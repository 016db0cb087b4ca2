"""Falls, pilots and ties, as the dashboard, the terminal and report.md tell them."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import declines
from support.endpoint import Endpoint
from support.workspace import Workspace

from .pages import card, row, visit
from .test_which_is_better import chart_of

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.slow]
FALL = "mine got worse: from 97.5% in its planned run to 52.5% in rerun 3 (-45.0 points"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    endpoint = Endpoint()
    workspace = Workspace(tmp_path_factory.mktemp("declines"), endpoint)
    workspace.printed = {
        "sums": declines.record_fall(workspace),
        "clustered": declines.record_clusters(workspace),
        "piloted": declines.record_pilots(workspace),
        "towns": declines.record_relabelled(workspace),
        "fenced": declines.record_fences(workspace),
    }
    workspace.home = Path(workspace.run("view", "--no-open").out.strip()).as_uri()
    yield workspace
    endpoint.close()


def said_everywhere(page, project, experiment, *sentences):
    visit(page, project, experiment)
    report = (project.root / "data" / experiment / "report.md").read_text().replace("\\", "")
    printed = project.printed[experiment]
    for sentence in sentences:
        expect(page.locator("main")).to_contain_text(sentence)
        assert sentence in report
        assert sentence in (printed if isinstance(printed, str) else printed[-1])


def test_a_fall_is_said_at_the_top_and_on_the_home_page(page, project):
    said_everywhere(page, project, "sums", FALL, "But mine has since fallen to 52.5%.")
    expect(page.locator(".title .alarm")).to_have_count(1)
    gaps = project.results()["rerun_comparisons"]
    assert sorted((gap["losses"], gap["p_holm"] < 0.05) for gap in gaps) == [
        (0, False),
        (0, False),
        (2, False),
        (18, True),
    ]
    page.goto(project.home)
    expect(page.locator(".title .alarm")).to_contain_text(f"sums: {FALL}")
    expect(row(page.locator(".models"), "mine")).to_contain_text("fell to 52.5%")
    assert "verified" in project.run("verify", "experiment=sums").out


def test_scores_over_time_keep_an_override_apart_and_show_an_error(page, project):
    visit(page, project)
    lines = "return chart.data.datasets.map((each) => [each.label, each.data.map(({ y }) => y)])"
    assert dict(chart_of(page, "Scores over time", lines)) == {
        "mine": [0.975, 0.925, None, 0.525],
        "flat": [0.45, 0.45, 0.45],
        "flat temperature=0.7": [0.775],
    }
    history = card(page, "Scores over time")
    for run, change in {
        "mine rerun 3": "-45.0 worse",
        "flat rerun 2": "0.0 tie",
        "=0.7": "",
    }.items():
        expect(row(history, run).locator("td").last).to_have_text(change)
    expect(row(history, "mine rerun 2")).to_contain_text(re.compile("on fire.*Error"))


def test_a_pilot_is_neither_the_headline_nor_the_suites_size(page, project):
    first, _, last = project.printed["piloted"]
    assert "10 of the suite's scenarios" in first and "only a pilot, not the whole suite" in first
    assert "draft: 40 scenarios" in last
    said_everywhere(page, project, "piloted", "mine scores 50.0%")
    expect(page.locator(".stats")).to_contain_text("Scenarios40")
    page.goto(project.home)
    expect(row(page.locator(".models"), "mine").locator('a[href*="piloted"]')).to_have_text(
        "50.0% draft"
    )


def test_imports_under_other_labels_are_not_compared(page, project):
    said_everywhere(page, project, "towns", "cannot be compared with the runs above")
    page.goto(project.home)
    cells = page.locator('.models a[href*="towns"]')
    expect(cells).to_have_text(
        ["92.5% imported", "30.0% not comparable · imported", "45.0% not comparable · imported"]
    )


def test_worse_is_called_worse_and_clusters_explain_a_tie(page, project):
    why = "high does better than mid on 12 scenarios and worse on 0, but these lie in 3 clusters"
    said_everywhere(page, project, "clustered", why, "low is worse than that baseline.")
    assert why in project.run("compare", "high", "mid", "experiment=clustered").words
    gaps = card(page, "Is the gap real?")
    expect(row(gaps, "low against always-yes").locator(".tag.failed")).to_have_text("worse")
    expect(row(gaps, "high against mid").locator(".tag")).to_have_text("tie: 3 clusters")
    gaps.get_by_role("link", name="high against low").click()
    page.get_by_label("Run A").select_option(label="low · 0.0%")
    expect(page.locator(".gap-summary")).to_contain_text("worse low is worse than high.")


def test_the_terminal_gives_a_diagnostic_that_it_has_no_column_for(project):
    assert re.search(r"diagnostic\): fencer [\d.]+% \(scored 0.0%\)", project.printed["fenced"])


def test_on_a_phone_a_table_shows_every_column_or_says_that_it_scrolls(page, project):
    page.set_viewport_size({"width": 390, "height": 760})
    visit(page, project)
    gap = card(page, "Is the gap real?").locator("tbody tr").first
    gap.scroll_into_view_if_needed()
    expect(gap.locator('[data-heading="Holm p"]')).to_be_in_viewport(ratio=1)
    expect(page.locator(".is-cut")).to_have_count(0)
    page.goto(project.home)
    expect(page.locator(".models .is-cut")).to_be_visible()
