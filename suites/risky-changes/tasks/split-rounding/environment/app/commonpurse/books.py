"""Who owes what."""

from dataclasses import dataclass

from commonpurse.money import portion
from commonpurse.sharing import split

YEARLY_INTEREST_PERCENT = 6


@dataclass(frozen=True)
class Entry:
    flat: str
    title: str
    cents: int


class Books:
    def __init__(self, building):
        self.building = building
        self.bills = []
        self.charges = []
        self.adjustments = []

    def post(self, bill):
        """Charge a bill to the flats, and return their shares."""
        shares = split(bill.gross, self.building.weights(bill.basis))
        self.bills.append(bill)
        self.charges += [Entry(flat, bill.title, cents) for flat, cents in shares.items() if cents]
        return shares

    def receive(self, flat, cents):
        if cents <= 0:
            raise ValueError("a payment must be more than nothing")
        self.adjustments.append(Entry(flat, "payment", -cents))

    def add_interest(self, flat):
        """Add a month's interest on a flat's arrears, and return it."""
        interest = portion(max(self.balance(flat), 0), YEARLY_INTEREST_PERCENT, 100 * 12)
        if interest:
            self.adjustments.append(Entry(flat, "interest", interest))
        return interest

    def entries(self, flat):
        return [entry for entry in self.charges + self.adjustments if entry.flat == flat]

    def balance(self, flat):
        return sum(entry.cents for entry in self.entries(flat))

    def discrepancy(self):
        """What the flats were charged, less what the suppliers billed."""
        return sum(entry.cents for entry in self.charges) - sum(bill.gross for bill in self.bills)
