"""Nested options must not be shared either, wherever they came from."""

from printroom.counter import Counter


def test_paper_and_finishes_stay_with_their_job():
    counter = Counter("front")
    first = counter.open_job("Poster", pages=1)
    first.set_paper("A3", 160)
    first.add_finish("laminate")
    second = counter.open_job("Letter", pages=1)
    assert (second.paper, list(second.options["finishes"])) == (("A4", 80), [])


def test_adjusting_a_job_leaves_its_preset_alone():
    counter = Counter("front")
    counter.open_preset("booklet", "Programme", pages=8).add_finish("punch")
    later = counter.open_preset("booklet", "Songs", pages=8)
    assert list(later.options["finishes"]) == ["fold", "staple"]


def test_a_reorder_starts_alike_and_then_goes_its_own_way():
    counter = Counter("front")
    first = counter.open_job("Thesis", pages=90)
    first.set_paper("A4", 100)
    again = counter.reorder(first, copies=3)
    assert again.paper == ("A4", 100)
    again.set_paper("A3", 80)
    assert first.paper == ("A4", 100)
