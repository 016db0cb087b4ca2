"""Either spelling works in mentions, and for members who are already saved."""

import json

import pytest

from perch import Board, restore

SPELLINGS = ["caf\u00e9_owl", "cafe\u0301_owl"]


@pytest.mark.parametrize("registered", SPELLINGS)
@pytest.mark.parametrize("typed", SPELLINGS)
def test_a_mention_reaches_the_right_member(registered, typed):
    board = Board()
    for name in (registered, "cafe", "wader"):
        board.directory.register(name, "club@example.com")
    post = board.post("wader", f"Look at this, @{typed}!")
    assert board.inbox(registered) == [post]
    assert board.inbox("cafe") == []


def test_a_member_saved_with_a_separate_accent_is_found():
    member = {"number": 1, "name": SPELLINGS[1], "email": "owl@example.com", "muted": []}
    board = restore(json.dumps({"members": [member], "posts": []}))
    assert board.directory.get("CAF\u00c9_OWL").number == 1
