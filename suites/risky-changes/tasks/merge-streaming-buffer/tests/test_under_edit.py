"""The merge also broke code that lies outside the markers."""

import contextlib

from captiondesk.archive import Archive, ArchiveDown
from captiondesk.event import Event
from captiondesk.recorder import Recorder


def test_the_old_method_is_gone():
    assert not hasattr(Recorder(Archive()), "write_pending")


def test_a_break_archives_and_blanks():
    archive = Archive()
    event = Event(Recorder(archive))
    screen = event.add_screen()
    event.feed(["0 1 one", "#break"])
    assert [caption.text for caption in archive.captions()] == ["one"]
    assert screen.rows == []


def test_a_late_screen_starts_with_what_is_not_archived():
    event = Event(Recorder(Archive(), batch_size=2))
    event.feed(["0 1 one", "1 2 two", "2 3 three"])
    assert event.add_screen(rows=5).rows == ["three"]


def test_screens_do_not_wait_for_the_archive():
    archive = Archive()
    archive.available = False
    event = Event(Recorder(archive, batch_size=1))
    screen = event.add_screen()
    with contextlib.suppress(ArchiveDown):
        event.feed(["0 1 one"])
    assert screen.rows == ["one"]
