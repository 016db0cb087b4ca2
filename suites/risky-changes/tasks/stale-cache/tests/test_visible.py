import pytest

from gardenbook.cache import Cache
from gardenbook.collection import Collection
from gardenbook.database import Database
from gardenbook.daybook import apply_daybook
from gardenbook.labels import bed_sign, plant_label
from gardenbook.names import NameService

CHECKLIST = {"Acer griseum": ("Sapindaceae", "paperbark maple")}


@pytest.fixture
def garden():
    return Collection(Database(), Cache(), NameService(CHECKLIST))


def test_a_new_plant_appears_on_the_sign(garden):
    assert bed_sign(garden, "woodland") == "Woodland\nBeing replanted"
    garden.plant("Acer griseum", "woodland")
    assert bed_sign(garden, "woodland") == "Woodland\n1 x Acer griseum (paperbark maple)"


def test_a_dead_plant_cannot_be_moved(garden):
    jobs = ["plant, Acer griseum, woodland", "dead, 1", "move, 1, courtyard"]
    assert apply_daybook(garden, jobs) == [(3, "plant 1 is dead")]


def test_the_label_follows_a_move(garden):
    number = garden.plant("Acer griseum", "woodland")
    assert plant_label(garden, number).endswith("woodland")
    garden.move(number, "courtyard")
    assert plant_label(garden, number).endswith("courtyard")
