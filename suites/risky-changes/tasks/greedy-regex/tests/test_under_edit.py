"""Public text survives between hidden passages of either kind."""

from datetime import date

import pytest

from helppress import Audience, build_site


def html(body, audience):
    source = f"# Delivery\n\n{body}\n\n---\nowner: support@example.com\n"
    return build_site({"delivery": source}, audience, date(2024, 6, 1)).files["delivery.html"]


@pytest.mark.parametrize("audience", Audience)
def test_text_between_two_notes_is_published(audience):
    page = html("{# reword #}\n\nWe deliver daily.\n\n{# see ticket #4\nand reword #}", audience)
    assert "We deliver daily." in page
    assert "reword" not in page


def test_text_between_passages_on_one_line_is_published():
    page = html("One <staff>x1</staff> two <staff>x2</staff> three {# x3 #} four {# x4 #}", Audience.PUBLIC)
    assert "<p>One two three four</p>" in page


def test_notes_inside_separate_staff_passages():
    body = "<staff>Depot A {# check #}</staff>\n\nTracking is free.\n\n<staff>{# check #} Depot B</staff>"
    page = html(body, Audience.PUBLIC)
    assert "Tracking is free." in page
    assert "Depot" not in page
