"""Ties must survive paging in both directions, with a filter, and in the export."""

import io

import pytest

from birdlog.api import get_sightings
from birdlog.store import Store
from birdlog.survey import export


@pytest.fixture
def store():
    store = Store()
    for hour in (6, 6, 6, 7, 7):
        store.add_all(f"2024-05-04T0{hour}:00", "hide", [("teal", 1), ("coot", 2)])
    return store


@pytest.mark.parametrize("order", ["newest", "oldest"])
@pytest.mark.parametrize("limit", [1, 2, 3])
@pytest.mark.parametrize(("species", "ids"), [("", range(1, 11)), ("teal", range(1, 11, 2))])
def test_each_sighting_comes_once(store, order, limit, species, ids):
    query = {"order": order, "limit": str(limit), "species": species}
    seen = []
    for _ in range(20):
        page = get_sightings(store, query)
        assert len(page["sightings"]) <= limit
        seen += [sighting["id"] for sighting in page["sightings"]]
        if page["next"] is None:
            break
        query["cursor"] = page["next"]
    assert sorted(seen) == list(ids)


def test_the_export_is_complete(store):
    assert export(store, io.StringIO(), batch=4) == 10
