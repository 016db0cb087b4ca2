"""Long passages stay hidden, and only a page's last rule starts its footer."""

from datetime import date

import pytest

from helppress import Audience, build_site


def html(body, audience=Audience.PUBLIC):
    source = f"# Delivery\n\n{body}\n\n---\nowner: support@example.com\n"
    return build_site({"delivery": source}, audience, date(2024, 6, 1)).files["delivery.html"]


def test_text_after_a_horizontal_rule_is_published():
    page = html("Inland takes a day.\n\n---\n\nAbroad takes a week.")
    assert "<hr>" in page
    assert "Abroad takes a week." in page
    assert "support@example.com" not in page


def test_a_staff_passage_of_many_lines_stays_private():
    body = "Hello.\n\n<staff>\nWaive fees < 5.\n\nAsk the depot.\n</staff>"
    assert "Waive" not in html(body)
    assert "depot" not in html(body)
    assert "Ask the depot." in html(body, Audience.STAFF)


@pytest.mark.parametrize("audience", Audience)
def test_a_note_of_many_lines_is_never_published(audience):
    page = html("Hello.\n\n{# see ticket #12\n\nprices will rise #}", audience)
    assert "ticket" not in page
    assert "prices" not in page
