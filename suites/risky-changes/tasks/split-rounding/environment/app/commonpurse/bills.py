"""What suppliers charge the co-op."""

import csv
from dataclasses import dataclass

from commonpurse.money import parse_amount, portion


@dataclass(frozen=True)
class Bill:
    title: str
    net: int
    basis: str = "equal"
    tax_percent: int = 0

    @property
    def tax(self):
        return portion(self.net, self.tax_percent, 100)

    @property
    def gross(self):
        return self.net + self.tax

    def credit_note(self):
        return Bill(f"credit for {self.title}", -self.net, self.basis, self.tax_percent)


def read_bills(lines):
    bills = []
    for position, row in enumerate(csv.DictReader(lines), start=2):
        try:
            net = parse_amount(row["net"])
            bills.append(Bill(row["title"], net, row["basis"], int(row["tax_percent"])))
        except (KeyError, ValueError) as error:
            raise ValueError(f"line {position}: {error}") from error
    return bills
