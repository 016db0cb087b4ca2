"""One customer's account on one date."""

from dataclasses import dataclass
from datetime import date

from hiredesk.charges import hire_charge, late_fee, loyalty_discount


@dataclass(frozen=True)
class Statement:
    customer: str
    as_of: date
    lines: tuple

    @property
    def due(self):
        return sum(cents for _, cents in self.lines)


def build_statement(ledger, number, as_of):
    customer = ledger.customers[number]
    lines = []
    hire_total = 0
    for hire in ledger.hires_of(number, until=as_of):
        charge = hire_charge(hire, as_of)
        hire_total += charge
        lines.append((f"{hire.tool} from {hire.start}", charge))
        if fee := late_fee(hire, as_of):
            lines.append((f"{hire.tool} late fee", fee))
    if discount := loyalty_discount(customer, hire_total):
        lines.append(("loyalty discount", -discount))
    if paid := ledger.paid_by(number, until=as_of):
        lines.append(("payments received", -paid))
    return Statement(number, as_of, tuple(lines))
