"""Loads race too. A hook stops one request half way while a second one runs.

A sound fix passes in either order. The short wait only ends the pause when the second
request is queued behind the first.
"""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from giftdesk import CardService, CardStore, Journal, answer, reconcile


def overlap(opening, first_line, second_line, stop_at):
    armed, stopped, release = threading.Event(), threading.Event(), threading.Event()

    def hook(place):
        if place == stop_at and armed.is_set() and not stopped.is_set():
            stopped.set()
            release.wait()

    class Screen:
        def clears(self, number, kind, amount):
            hook("screen")
            return True

    class Store(CardStore):
        def save(self, *args, **kwargs):
            hook("save")
            return super().save(*args, **kwargs)

    store, journal = Store(), Journal()
    service = CardService(store, journal, Screen())
    service.issue("A1", opening)
    armed.set()
    with ThreadPoolExecutor() as tills:
        first = tills.submit(answer, service, first_line)
        first.add_done_callback(lambda _: stopped.set())  # A fix need not call save.
        stopped.wait()
        second = tills.submit(answer, service, second_line)
        wait([second], timeout=0.2)
        release.set()
    assert reconcile(store, journal) == {}
    return sorted([first.result()[:2], second.result()[:2]]), service.balance("A1")


@pytest.mark.parametrize(
    ("first", "second", "stop_at"),
    [("LOAD A1 2000", "PAY A1 4000", "screen"), ("PAY A1 4000", "LOAD A1 2000", "save")],
)
def test_a_load_and_a_payment_both_count(first, second, stop_at):
    assert overlap(5000, first, second, stop_at) == (["OK", "OK"], 3000)


def test_two_loads_cannot_pass_the_limit():
    assert overlap(40_000, "LOAD A1 8000", "LOAD A1 8000", "screen") == (["NO", "OK"], 48_000)
