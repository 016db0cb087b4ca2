"""The cache must go on saving what it was there to save."""

import pytest

from gardenbook.cache import Cache
from gardenbook.collection import Collection
from gardenbook.database import Database
from gardenbook.labels import bed_sign, plant_label, welcome_page
from gardenbook.names import NameService


@pytest.fixture
def garden():
    garden = Collection(Database(), Cache(), NameService({}))
    garden.plant("Acer griseum", "woodland")
    garden.plant("Rosa glauca", "terrace")
    return garden


def test_a_species_is_paid_for_once(garden):
    plant_label(garden, 1)
    garden.move(1, "courtyard")
    plant_label(garden, 1)
    assert garden.names.lookups == 1


def test_other_beds_stay_cached(garden):
    bed_sign(garden, "terrace")
    garden.move(1, "courtyard")
    reads = garden.database.reads
    bed_sign(garden, "terrace")
    assert garden.database.reads == reads


def test_repeated_reads_stay_off_the_database(garden):
    def show_everything():
        return plant_label(garden, 1), bed_sign(garden, "courtyard"), welcome_page(garden)

    garden.move(1, "courtyard")
    show_everything()
    reads = garden.database.reads
    show_everything()
    assert garden.database.reads == reads
