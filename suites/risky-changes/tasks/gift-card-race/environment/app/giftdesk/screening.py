"""The client of the card network's fraud screen."""

ALWAYS_CLEARED_UP_TO = 500


class NetworkScreen:
    """`ask` sends one question to the network and blocks until it has the reply."""

    def __init__(self, ask, shop):
        self._ask = ask
        self._shop = shop

    def clears(self, number, kind, amount):
        if amount <= ALWAYS_CLEARED_UP_TO:
            return True
        question = {"shop": self._shop, "card": number, "kind": kind, "amount": amount}
        try:
            reply = self._ask(question)
        except TimeoutError:
            # The network's rules: in an outage customers may spend, but not load.
            return kind == "pay"
        return reply["decision"] == "clear"
