"""A move changes more than the plant's own record."""

import pytest

from gardenbook.cache import Cache
from gardenbook.collection import Collection
from gardenbook.database import Database
from gardenbook.names import NameService


@pytest.fixture
def garden():
    garden = Collection(Database(), Cache(), NameService({}))
    garden.plant("Acer griseum", "woodland")
    return garden


def test_the_plant_leaves_each_bed_that_it_passes_through(garden):
    beds = ["woodland", "courtyard", "nursery"]
    for here, onward in zip(beds, beds[1:] + beds[:1]):
        assert [bed for bed in beds if garden.bed(bed)] == [here]
        garden.move(1, onward)
    assert [bed for bed in beds if garden.bed(bed)] == ["woodland"]


def test_the_census_follows_a_move(garden):
    assert garden.census() == {"woodland": 1}
    garden.move(1, "courtyard")
    assert garden.census() == {"courtyard": 1}
