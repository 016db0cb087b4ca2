"""Finding things on a page of the site."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect


def visit(page, workspace, experiment="sums", **state):
    site = workspace.root / "data" / experiment / "derived/site/index.html"
    page.goto(f"{site.as_uri()}#{urlencode(state)}")


def open_cell(page, workspace, scenario, model, experiment="sums"):
    visit(page, workspace, experiment, view="grid")
    page.get_by_label(re.compile("^" + re.escape(f"{scenario}, {model}:"))).click()
    return page.get_by_role("dialog")


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title, exact=True))


def row(within, text):
    return within.locator("tbody tr").filter(has_text=text)


def button(within, name):
    return within.get_by_role("button", name=name)


def copied(page, label):
    button(page, label).click()
    expect(button(page, "Copied")).to_be_visible()
    text = page.evaluate("navigator.clipboard.readText()")
    expect(button(page, label)).to_be_visible()
    return text
