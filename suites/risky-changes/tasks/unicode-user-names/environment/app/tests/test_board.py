import pytest

from perch import Board, MemberError, SignIn, dump, restore
from perch.pages import feed_page, suggestions

FROM_LAPTOP = "caf\u00e9_owl"
FROM_PHONE = "cafe\u0301_owl"


@pytest.fixture
def board():
    board = Board()
    board.directory.register(FROM_LAPTOP, "owl@example.com")
    board.directory.register("Wader", "wader@example.com")
    return board


def test_signing_in_from_the_phone(board):
    sent = {}
    sign_in = SignIn(board.directory, sent.__setitem__)
    sign_in.start(FROM_PHONE)
    code = sent["owl@example.com"].rpartition("/")[2]
    assert sign_in.finish(code).name == FROM_LAPTOP


@pytest.mark.parametrize("name", ["WADER", FROM_PHONE, "no spaces", "Admin"])
def test_names_that_cannot_be_registered(board, name):
    with pytest.raises(MemberError):
        board.directory.register(name, "new@example.com")


def test_a_mention_reaches_the_inbox_unless_muted(board):
    post = board.post(FROM_LAPTOP, "A bittern by the hide, @wader!")
    assert board.inbox("Wader") == [post]
    board.mute("Wader", FROM_LAPTOP)
    assert board.inbox("Wader") == []


def test_a_board_survives_a_restart(board):
    post = board.post("Wader", "Two avocets today.")
    assert restore(dump(board)).feed("wader") == [post]


def test_the_feed_shows_posts_as_text(board):
    board.post(FROM_LAPTOP, "@Wader <3 the terns")
    page = feed_page(board, "wader")
    assert 'class="mention"' in page
    assert "&lt;3 the terns" in page


def test_older_posts_are_on_the_next_page(board):
    for count in range(21):
        board.post("Wader", f"Count: {count} geese")
    assert "Count: 0 geese" not in feed_page(board, "Wader")
    assert "Count: 0 geese" in feed_page(board, "Wader", page=2)


def test_names_are_suggested(board):
    assert suggestions(board.directory, "wa") == ["Wader"]


def test_a_made_up_link_signs_nobody_in(board):
    with pytest.raises(MemberError):
        SignIn(board.directory, print).finish("made-up")
