"""Customers, what they hired and what they paid."""

from dataclasses import dataclass
from datetime import date

from hiredesk.days import whole_years


@dataclass(frozen=True)
class Customer:
    number: str
    joined: date

    @property
    def years_standing(self):
        return whole_years(self.joined)


@dataclass
class Hire:
    customer: str
    tool: str
    day_rate: int
    start: date
    due: date
    returned: date | None = None


@dataclass(frozen=True)
class Payment:
    customer: str
    day: date
    cents: int


class Ledger:
    def __init__(self, customers=(), hires=(), payments=()):
        self.customers = {customer.number: customer for customer in customers}
        self.hires = list(hires)
        self.payments = list(payments)

    def hires_of(self, number, until):
        hires = (hire for hire in self.hires if hire.customer == number and hire.start <= until)
        return sorted(hires, key=lambda hire: hire.start)

    def paid_by(self, number, until):
        return sum(
            payment.cents
            for payment in self.payments
            if payment.customer == number and payment.day <= until
        )
