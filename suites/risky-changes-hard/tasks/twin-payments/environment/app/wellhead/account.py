"""A customer's account, as its events leave it."""

from dataclasses import asdict, dataclass, field

from . import supply
from .errors import Unknown
from .supply import Supply


@dataclass
class Bill:
    number: int
    on: str
    due: str
    units: int
    pence: int
    settled: int = 0
    disputed: bool = False
    requested: bool = False
    letters: int = 0

    @property
    def owing(self):
        return max(self.pence, 0) - self.settled


@dataclass
class Payment:
    id: str
    on: str
    pence: int
    method: str
    parts: list
    """What it settled, as [bill's number, pence]. The rest became credit."""
    reversed: bool = False


@dataclass
class Account:
    number: str
    name: str = ""
    address: str = ""
    tariff: str = ""
    is_open: bool = False
    mandate: dict | None = None
    billed_units: int = 0
    billed_until: str = ""
    credit: int = 0
    supply: Supply = field(default_factory=Supply)
    bills: list = field(default_factory=list)
    payments: dict = field(default_factory=dict)

    @property
    def balance(self):
        return sum(bill.owing for bill in self.bills) - self.credit

    def bill(self, number):
        if not 1 <= number <= len(self.bills):
            raise Unknown(f"account {self.number} has no bill {number}")
        return self.bills[number - 1]

    def unpaid(self):
        """Less those in dispute, which we neither chase nor take money for."""
        return [bill for bill in self.bills if bill.owing and not bill.disputed]

    def apply(self, event):
        if event.kind in supply.KINDS:
            self.supply.apply(event)
        else:
            getattr(self, f"_{event.kind}")(event.on, **event.data)

    def _opened(self, on, name, address, tariff):
        self.name, self.address, self.tariff = name, address, tariff
        self.is_open, self.billed_until = True, on

    def _renamed(self, on, name):
        self.name = name

    def _closed(self, on):
        self.is_open = False

    def _mandate_set(self, on, mandate):
        self.mandate = mandate

    def _billed(self, on, due, units, pence, lines):
        self.bills.append(Bill(len(self.bills) + 1, on, due, units, pence))
        self.billed_units += units
        self.billed_until = on
        self.credit += max(-pence, 0)
        self._use_credit()

    def _disputed(self, on, bill):
        self.bill(bill).disputed = True

    def _dispute_settled(self, on, bill):
        self.bill(bill).disputed = False
        self._use_credit()

    def _debit_requested(self, on, bill, pence):
        self.bill(bill).requested = True

    def _chased(self, on, bill):
        self.bill(bill).letters += 1

    def _paid(self, on, id, pence, method, bill):
        first = [] if bill is None else [self.bill(bill)]
        self.payments[id] = Payment(id, on, pence, method, self._spread(pence, first))

    def _payment_reversed(self, on, id, reason):
        payment = self.payments[id]
        payment.reversed = True
        for number, pence in payment.parts:
            self.bill(number).settled -= pence
        self.credit -= payment.pence - sum(pence for _, pence in payment.parts)
        for bill in reversed(self.bills):  # its credit may have been spent already
            undone = min(bill.settled, max(-self.credit, 0))
            bill.settled -= undone
            self.credit += undone
        self._use_credit()

    def _refunded(self, on, pence):
        self.credit -= pence

    def _use_credit(self):
        if self.credit > 0:
            pence, self.credit = self.credit, 0
            self._spread(pence)

    def _spread(self, pence, first=()):
        parts = []
        for bill in [*first, *reversed(self.unpaid())]:
            if part := min(pence, bill.owing):
                bill.settled += part
                pence -= part
                parts.append([bill.number, part])
        self.credit += pence
        return parts

    def dump(self):
        return asdict(self)

    @classmethod
    def load(cls, state):
        parts = {
            "supply": Supply.load(state["supply"]),
            "bills": [Bill(**each) for each in state["bills"]],
            "payments": {key: Payment(**each) for key, each in state["payments"].items()},
        }
        return cls(**state | parts)
