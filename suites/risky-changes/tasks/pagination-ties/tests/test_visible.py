import pytest

from birdlog.api import get_sightings
from birdlog.checklists import upload
from birdlog.store import Store


def scroll(store, **query):
    seen = []
    for _ in range(20):
        page = get_sightings(store, query)
        seen += [sighting["species"] for sighting in page["sightings"]]
        if page["next"] is None:
            return seen
        query["cursor"] = page["next"]
    pytest.fail("the feed never ended")


def test_the_feed_runs_newest_first():
    store = Store()
    for hour, species in [(6, "teal"), (7, "snipe"), (8, "coot")]:
        upload(store, f"2024-05-04 0{hour}:00 north hide\n1 {species}")
    assert scroll(store, limit="2") == ["coot", "snipe", "teal"]


def test_a_sensitive_species_has_its_place_withheld():
    store = Store()
    upload(store, "2024-05-04 06:30 reed bed\n1 Bittern")
    [sighting] = get_sightings(store, {"species": "bittern"})["sightings"]
    assert sighting["place"] == "withheld"


def test_a_damaged_cursor_is_refused():
    with pytest.raises(ValueError):
        get_sightings(Store(), {"cursor": "nonsense"})


def test_a_whole_checklist_shows_in_the_feed():
    store = Store()
    upload(store, "2024-05-04 06:30 north hide\n2 teal\n1 snipe\n9 coot\n4 wigeon\n1 heron")
    assert sorted(scroll(store, limit="2")) == ["coot", "heron", "snipe", "teal", "wigeon"]
