"""Money that we could not match to an account, until someone works out whose it is."""

from dataclasses import dataclass

from . import references
from .errors import Unknown


@dataclass(frozen=True)
class Item:
    id: str
    pence: int
    payer: str
    text: str


def waiting(company, until="9999"):
    items = {}
    for event in company.journal.stream("suspense"):
        if event.on > until:
            break
        if event.kind == "unmatched":
            items[event.data["id"]] = Item(**event.data)
        else:
            del items[event.data["id"]]
    return list(items.values())


def suggestions(company, item):
    """Accounts whose holder's surname is in the payer's name, with those that owe the sum first."""
    payer = references.squeeze(item.payer)
    likely = [
        account
        for account in company.accounts()
        if references.squeeze(account.name.split()[-1]) in payer
    ]
    return sorted(likely, key=lambda account: account.balance != item.pence)


def assign(company, item_id, number):
    item = next((each for each in waiting(company) if each.id == item_id), None)
    if item is None:
        raise Unknown(f"no money is waiting under {item_id}")
    company.account(number)
    company.note("suspense", "assigned", id=item.id, account=str(number))
    company.record(number, "paid", id=item.id, pence=item.pence, method="bank", bill=None)
