"""A slow screening holds up no other card, and a refusal leaves the card usable."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from giftdesk import CardService, CardStore, Journal, answer


def test_other_cards_are_served_during_a_slow_screening():
    holding, release = threading.Semaphore(0), threading.Event()

    class Screen:
        def clears(self, number, kind, amount):
            if number.startswith("SLOW"):
                holding.release()
                release.wait()
            return True

    service = CardService(CardStore(), Journal(), Screen())
    for number in ("SLOW1", "SLOW2", "B2"):
        service.issue(number, 5000)

    def other_queue():
        return [answer(service, line) for line in ("PAY B2 1000", "LOAD B2 600", "BALANCE B2")]

    with ThreadPoolExecutor(3) as tills:
        try:
            for line in ("PAY SLOW1 1000", "LOAD SLOW2 1000"):
                tills.submit(answer, service, line)
                assert holding.acquire(timeout=3), "the request waited for another card"
            other = tills.submit(other_queue)
            assert wait([other], timeout=3).done, "the request waited for another card"
        finally:
            release.set()
    assert other.result() == ["OK 4000", "OK 4600", "OK 4600"]


def test_a_refused_request_moves_no_money_and_frees_the_card():
    class Screen:
        def clears(self, number, kind, amount):
            return amount < 2000

    journal = Journal()
    service = CardService(CardStore(), journal, Screen())
    service.issue("A1", 5000)
    assert answer(service, "PAY A1 3000") == "NO call the card network"
    assert answer(service, "LOAD A1 3000") == "NO call the card network"
    assert answer(service, "PAY A1 1000") == "OK 4000"
    assert sum(entry.change for entry in journal.history("A1")) == 4000
