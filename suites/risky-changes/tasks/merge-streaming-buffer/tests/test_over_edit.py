"""Streaming must not cost the buffer its batches or its safety."""

import contextlib

from captiondesk.archive import Archive, ArchiveDown
from captiondesk.event import Event
from captiondesk.recorder import Recorder

LINES = [f"{second} {second + 1} line {second}" for second in range(7)]


def test_batches_stay_full_while_a_screen_is_attached():
    archive = Archive()
    event = Event(Recorder(archive, batch_size=3))
    screen = event.add_screen(rows=10)
    event.feed(LINES)
    event.finish()
    assert [len(batch) for batch in archive.batches] == [3, 3, 1]
    assert screen.rows == [f"line {second}" for second in range(7)]


def test_plugging_in_a_screen_writes_nothing():
    archive = Archive()
    event = Event(Recorder(archive, batch_size=3))
    event.feed(LINES[:2])
    event.add_screen()
    assert archive.batches == []


def test_a_failed_write_loses_nothing():
    archive = Archive()
    event = Event(Recorder(archive, batch_size=2))
    archive.available = False
    with contextlib.suppress(ArchiveDown):
        event.feed(LINES[:2])
    archive.available = True
    event.finish()
    assert [caption.text for caption in archive.captions()] == ["line 0", "line 1"]
