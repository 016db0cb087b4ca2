"""The counters are meant to share the paper store and the ticket numbers."""

from printroom.counter import Counter

PLAIN = ("A4", 80)


def test_paper_taken_at_one_counter_is_gone_for_all():
    front, back = Counter("front"), Counter("back")
    front.store.count(PLAIN, 50)
    front.submit(front.open_job("Minutes", pages=30))
    assert back.store.level(PLAIN) == 20


def test_ticket_numbers_run_on_across_counters_but_tills_do_not():
    front, back = Counter("front"), Counter("back")
    receipts = []
    for counter in (front, back):
        counter.store.count(PLAIN, 50)
        receipts.append(counter.submit(counter.open_job("Letter", pages=1)))
    assert receipts[1].number == receipts[0].number + 1
    assert front.takings() == back.takings() == 7
