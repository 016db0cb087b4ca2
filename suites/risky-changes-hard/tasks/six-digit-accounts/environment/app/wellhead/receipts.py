"""Money that has arrived in the bank account.

The bank gives a line no id, lists a day's lines in no fixed order, and shows each again whenever
we ask for its day. Its feed and its statements differ in case and punctuation.
"""

import hashlib
from dataclasses import dataclass

from . import references


@dataclass(frozen=True)
class Line:
    on: str
    pence: int
    payer: str
    text: str


@dataclass
class Tally:
    credited: int = 0
    unmatched: int = 0
    known: int = 0


def fingerprint(line):
    parts = (
        line.on,
        str(line.pence),
        references.squeeze(line.payer),
        references.squeeze(line.text),
    )
    return "bank-" + hashlib.sha256("|".join(parts).encode()).hexdigest()[:16]


def _known(company):
    kinds = ("paid", "unmatched")
    return {event.data["id"] for event in company.journal.since() if event.kind in kinds}


def post(company, lines, tally=None):
    tally, known = tally or Tally(), _known(company)
    for line in lines:
        if line.pence <= 0:
            continue  # our own outgoings
        key = fingerprint(line)
        if key in known:
            tally.known += 1
            continue
        known.add(key)
        number = references.find(line.text)
        if number and company.has(number):
            company.record(number, "paid", id=key, pence=line.pence, method="bank", bill=None)
            tally.credited += 1
        else:
            details = {"payer": line.payer, "text": line.text}
            company.note("suspense", "unmatched", id=key, pence=line.pence, **details)
            tally.unmatched += 1
    return tally
