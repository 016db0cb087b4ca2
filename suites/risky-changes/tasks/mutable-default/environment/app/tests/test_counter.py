import pytest

from printroom.counter import Counter
from printroom.stock import OutOfPaper


@pytest.fixture
def counter():
    counter = Counter("front")
    counter.store.count(("A4", 80), 100)
    counter.store.count(("A3", 80), 100)
    return counter


def test_a_plain_job_is_priced(counter):
    counter.submit(counter.open_job("Minutes", pages=10, copies=2))
    assert counter.takings() == 140


def test_a_booklet_is_folded_and_stapled(counter):
    receipt = counter.submit(counter.open_preset("booklet", "Programme", pages=8))
    assert "finish: fold, staple" in receipt.ticket


def test_a_job_needs_its_paper(counter):
    with pytest.raises(OutOfPaper):
        counter.submit(counter.open_job("Novel", pages=400))
    assert counter.takings() == 0


def test_colour_stays_with_the_job_that_asked_for_it(counter):
    counter.open_job("Poster", pages=1).set_colour(True)
    receipt = counter.submit(counter.open_job("Letter", pages=1))
    assert "ink: black" in receipt.ticket
