from datetime import date

import pytest

from helppress import Audience, PageError, build_site

FOOTER = "\n---\nowner: support@example.com\nreviewed: 2024-03-01\n"


def build(body, audience=Audience.PUBLIC):
    return build_site({"returns": f"# Returns\n\n{body}\n{FOOTER}"}, audience, date(2024, 6, 1))


def html(body, audience=Audience.PUBLIC):
    return build(body, audience).files["returns.html"]


def test_blocks_are_rendered():
    page = html("## Steps\n\n- Pack it\n- Post it\n\nIt is **free**.")
    assert "<h2>Steps</h2>" in page
    assert "<ul><li>Pack it</li><li>Post it</li></ul>" in page
    assert "<strong>free</strong>" in page


def test_staff_passages_are_for_staff():
    body = "Returns take a week. <staff>Often two.</staff>"
    assert "Often two" not in html(body)
    assert "Often two" in html(body, Audience.STAFF)


def test_the_refunds_section_is_published():
    page = html(
        "<staff>Check the order first.</staff>\n\n"
        "## Refunds\n\nWe refund within five days.\n\n"
        "<staff>Large sums need a lead.</staff>"
    )
    assert "We refund within five days." in page
    assert "Check the order" not in page
    assert "Large sums" not in page


def test_broken_links_are_reported():
    assert build("See [[postage]].").warnings == ["returns: no page is called postage"]


def test_an_open_staff_passage_stops_the_build():
    with pytest.raises(PageError):
        build("<staff>Never closed.")


def test_search_knows_only_what_is_published():
    index = build("Keep the receipt. <staff>Use the override.</staff>").files["search.json"]
    assert "receipt" in index
    assert "override" not in index
