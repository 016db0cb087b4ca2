"""The curve over checkpoints."""

import pytest
from playwright.sync_api import expect
from support.checkpoints import RIGHT, record_checkpoints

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
