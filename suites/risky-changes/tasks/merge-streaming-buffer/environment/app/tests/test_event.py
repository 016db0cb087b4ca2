import pytest

from captiondesk.archive import Archive
from captiondesk.event import Event
from captiondesk.recorder import Recorder

LINES = ["0 2.5 Good morning.", "2.5 4 Please sit down."]


@pytest.fixture
def archive():
    return Archive()


@pytest.fixture
def event(archive):
    return Event(Recorder(archive, batch_size=3))


def test_a_finished_talk_is_archived(event, archive):
    event.feed(LINES[:1])
    event.finish()
    assert archive.as_subtitles() == "1\n00:00:00,000 --> 00:00:02,500\nGood morning.\n"


def test_a_screen_follows_the_talk(event):
    screen = event.add_screen()
    event.feed(LINES)
    assert screen.rows == ["Good morning.", "Please sit down."]


def test_a_slip_is_set_aside(event):
    event.feed(["oops", *LINES])
    assert event.rejected == ["oops"]


def test_nothing_is_recorded_after_the_end(event):
    event.finish()
    with pytest.raises(RuntimeError):
        event.feed(LINES)
