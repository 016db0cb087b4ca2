import threading
from concurrent.futures import ThreadPoolExecutor, wait

from giftdesk import CardService, CardStore, Journal, answer, reconcile


class Screen:
    """Clears everything. When `slow`, it holds the first request until released."""

    def __init__(self, slow=False):
        self.slow = slow
        self.holding = threading.Event()
        self.release = threading.Event()

    def clears(self, number, kind, amount):
        if self.slow and not self.holding.is_set():
            self.holding.set()
            self.release.wait()
        return True


def test_a_card_through_its_life():
    store, journal = CardStore(), Journal()
    service = CardService(store, journal, Screen())
    assert answer(service, "ISSUE A1 5000") == "OK 5000"
    assert answer(service, "PAY A1 1200") == "OK 3800"
    assert answer(service, "LOAD A1 200") == "OK 4000"
    assert answer(service, "PAY A1 4001") == "NO not enough on the card"
    assert reconcile(store, journal) == {}


def test_bad_requests_are_refused():
    service = CardService(CardStore(), Journal(), Screen())
    assert answer(service, "PAY Z9 100") == "NO unknown card"
    assert answer(service, "PAY A1 lots") == "NO request not understood"


def test_two_tills_cannot_spend_the_same_money():
    screen = Screen(slow=True)
    service = CardService(CardStore(), Journal(), screen)
    service.issue("A1", 5000)
    with ThreadPoolExecutor() as tills:
        first = tills.submit(answer, service, "PAY A1 4000")
        screen.holding.wait(5)
        second = tills.submit(answer, service, "PAY A1 4000")
        wait([second], timeout=0.3)  # It may finish, or queue behind the first.
        screen.release.set()
    assert sorted([first.result(), second.result()]) == ["NO not enough on the card", "OK 1000"]
    assert service.balance("A1") == 1000
