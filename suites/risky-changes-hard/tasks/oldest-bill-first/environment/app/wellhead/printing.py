"""What goes in the envelope."""

from . import dates, money, references
from .company import PREFIX

WIDTH = 56
WORDS = {
    "reminder": "This bill may have slipped your mind.",
    "warning": "This bill is well overdue. Please pay it, or ring us to talk about it.",
    "final notice": "Unless we hear from you in 14 days, we will pass this debt to the court.",
}


def _row(label, pence):
    amount = money.show(pence)
    return f"{label:{WIDTH - len(amount)}}{amount}"


def _heading(account):
    return [account.name, account.address, f"Quote {references.make(account.number)}", ""]


def bill(company, number, bill_number):
    """As it was on the day of issue, however much later it is printed."""
    issued = company.account(number).bill(bill_number)
    account = company.account_on(number, issued.on)
    events = [each for each in company.journal.stream(f"{PREFIX}{number}") if each.kind == "billed"]
    reading = account.supply.readings[-1]
    how = "estimated" if reading.source == "estimate" else "read"
    return "\n".join(
        [
            *_heading(account),
            f"Bill {bill_number}, {dates.spelled(issued.on)}",
            f"Meter {how} as {reading.value:0{account.supply.dials}d}",
            *(_row(label, pence) for label, pence in events[bill_number - 1].data["lines"]),
            _row("This bill", issued.pence),
            _row(f"To pay by {dates.spelled(issued.due)}", max(account.balance, 0)),
        ]
    )


def statement(company, number):
    account = company.account(number)
    rows = [(each.on, f"bill {each.number}", each.pence) for each in account.bills]
    for payment in account.payments.values():
        if not payment.reversed:
            bills = ", ".join(str(bill) for bill, _ in payment.parts)
            label = f"{payment.method}, for bill {bills}" if bills else payment.method
            rows.append((payment.on, label, -payment.pence))
    for event in company.journal.stream(f"{PREFIX}{number}"):
        if event.kind == "refunded":
            rows.append((event.on, "refund", event.data["pence"]))
    lines = [_row(f"{on}  {label}", pence) for on, label, pence in sorted(rows)]
    return "\n".join([*_heading(account), *lines, _row("Balance", account.balance)])


def letter(company, chase):
    account = company.account(chase.number)
    due = dates.spelled(account.bill(chase.bill).due)
    owed = _row(f"Bill {chase.bill}, due on {due}", chase.pence)
    return "\n".join([*_heading(account), chase.kind.upper(), WORDS[chase.kind], owed])
