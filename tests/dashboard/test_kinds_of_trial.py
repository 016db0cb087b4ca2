"""Trials that are more than one question with a right or a wrong answer."""

import pytest
from playwright.sync_api import expect

from .pages import button, card, open_cell, row, visit

pytestmark = pytest.mark.needs("chromium")


def test_graded_values_show_in_the_grid_and_decide_a_comparison(page, workspace):
    workspace.doubling(2, models=["terse", "wordy"])
    workspace.edit("suites/sums/suite.yaml", "exact", "f1")
    replies = {"terse": "2 apples", "wordy": "2 big red apples"}
    workspace.endpoint.script = lambda request: replies[request["model"]]
    workspace.run("run", "--yes")
    visit(page, workspace)
    expect(row(card(page, "Planned runs"), "terse").locator(".score")).to_have_text("33.3%")
    expect(card(page, "How to read this page")).to_contain_text("The mean value, from 0 to 1")
    page.get_by_role("link", name="Compare").click()
    expect(button(page, "A better")).to_have_text("A better 1")
    expect(open_cell(page, workspace, "1", "terse")).to_contain_text("0.667")
    expect(row(page, "Double 1").locator(".cell")).to_have_text(["◐0.67", "◐0.40", "✓"])
