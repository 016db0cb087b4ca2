"""Where orders are taken and paid for."""

import itertools
from dataclasses import dataclass

from printroom.job import Job
from printroom.options import preset
from printroom.press import press_ticket
from printroom.pricing import price
from printroom.stock import PaperStore


@dataclass(frozen=True)
class Receipt:
    number: int
    cents: int
    ticket: str


class Counter:
    _numbers = itertools.count(1)

    def __init__(self, name):
        self.name = name
        self.store = PaperStore()
        self.receipts = []

    def open_job(self, title, pages, copies=1):
        return Job(title, pages, copies)

    def open_preset(self, name, title, pages, copies=1):
        return Job(title, pages, copies, preset(name))

    def reorder(self, earlier, copies):
        return Job(earlier.title, earlier.pages, copies, earlier.options)

    def submit(self, job):
        """Take the paper and the money. Without enough paper, nothing happens."""
        self.store.take(job.paper, job.sheets)
        number = next(self._numbers)
        receipt = Receipt(number, price(job), press_ticket(number, job))
        self.receipts.append(receipt)
        return receipt

    def takings(self):
        return sum(receipt.cents for receipt in self.receipts)
