"""Paging must stay in order of time, and steady while the table changes."""

import pytest

from birdlog.api import get_sightings
from birdlog.store import Store


def store_with(*hours):
    store = Store()
    for hour in hours:
        store.add_all(f"2024-05-04T0{hour}:00", "hide", [("teal", hour)])
    return store


def page(store, cursor=None, order="newest"):
    """The hours on a page, and its cursor."""
    answer = get_sightings(store, {"limit": "2", "order": order, "cursor": cursor})
    return [sighting["count"] for sighting in answer["sightings"]], answer["next"]


def test_an_upload_while_scrolling_repeats_nothing():
    store = store_with(1, 2, 3, 4)
    _, cursor = page(store)
    store.add_all("2024-05-04T09:00", "hide", [("coot", 9)])
    assert page(store, cursor) == ([2, 1], None)


def test_a_removal_while_scrolling_hides_nothing():
    store = store_with(1, 2, 3, 4)
    _, cursor = page(store)
    store.remove(3)
    assert page(store, cursor) == ([2, 1], None)


@pytest.mark.parametrize(("order", "hours"), [("newest", [4, 3, 2, 1]), ("oldest", [1, 2, 3, 4])])
def test_late_uploads_take_their_place_in_time(order, hours):
    store = store_with(3, 1, 4, 2)
    first, cursor = page(store, order=order)
    assert first + page(store, cursor, order)[0] == hours
