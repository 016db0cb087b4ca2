"""Direct debits. Each collects one bill, of which the customer has had notice.

The bank takes lines of fixed width: sort code (6), account (8), pence (11), our label (18) and
name (18). About a week later it sends each label back with the outcome.
"""

import re
from dataclasses import dataclass, field

from . import dates, references
from .errors import Refused, Unreadable

NOTICE = 10


@dataclass
class Outcome:
    collected: int = 0
    failed: list = field(default_factory=list)


def set_mandate(company, number, sort_code, bank_account):
    sort_code = sort_code.replace("-", "")
    if not re.fullmatch(r"\d{6}", sort_code) or not re.fullmatch(r"\d{8}", bank_account):
        raise Refused("a sort code has six digits, and a bank account eight")
    company.account(number)
    mandate = {"sort_code": sort_code, "account": bank_account, "since": company.today()}
    company.record(number, "mandate_set", mandate=mandate)


def cancel_mandate(company, number):
    company.account(number)
    company.record(number, "mandate_set", mandate=None)


def _collectable(account, today):
    if account.mandate is None:
        return []
    return [
        bill
        for bill in account.unpaid()
        if not bill.requested
        and bill.on >= account.mandate["since"]
        and dates.between(bill.on, today) >= NOTICE
    ]


def request(company):
    lines = []
    for account in company.accounts():
        for bill in _collectable(account, company.today()):
            label = f"{references.make(account.number)}{bill.number:03d}"
            name = references.squeeze(account.name)[:18]
            bank = account.mandate["sort_code"] + account.mandate["account"]
            lines.append(f"{bank}{bill.owing:011d}{label:18}{name:18}\n")
            company.record(account.number, "debit_requested", bill=bill.number, pence=bill.owing)
    return "".join(lines)


def settle(company, report):
    """Each line of the bank's report is a label, the pence, and PAID or a reason."""
    outcome = Outcome()
    for line in filter(str.strip, report.splitlines()):
        label, pence, result = line.split(maxsplit=2)
        number, bill = references.find(label), int(label[8:])
        if number is None:
            raise Unreadable(f"{label} is not one of our labels")
        if result.strip() != "PAID":
            outcome.failed.append((number, bill, result.strip()))
        elif f"debit-{label}" not in company.account(number).payments:
            key = f"debit-{label}"
            company.record(number, "paid", id=key, pence=int(pence), method="debit", bill=bill)
            outcome.collected += 1
    return outcome
