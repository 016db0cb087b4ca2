"""Accents still tell members apart, and what was typed is kept."""

import pytest

from perch import Board, dump, restore


@pytest.mark.parametrize(
    ("one", "other"),
    [("c\u00f4te", "cote"), ("\u0441\u043e\u0439\u043a\u0430", "\u0441\u043e\u0438\u043a\u0430")],
)
def test_names_that_differ_by_an_accent_are_different_members(one, other):
    board = Board()
    board.directory.register(one, "one@example.com")
    board.directory.register(other, "other@example.com")
    board = restore(dump(board))
    assert board.directory.get(one).email == "one@example.com"
    post = board.post(one, f"Hello @{other}")
    assert (board.inbox(one), board.inbox(other)) == ([], [post])


def test_names_and_posts_are_kept_as_typed():
    name, text = "Cafe\u0301_Owl", "A he\u0301ron in 2 m\u00b2 of reeds"
    board = Board()
    assert board.directory.register(name, "owl@example.com").name == name
    assert board.post(name, text).text == text
