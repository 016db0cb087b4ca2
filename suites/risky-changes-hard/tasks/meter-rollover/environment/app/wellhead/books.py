"""The month's figures, which go to the regulator and the auditors.

A month is closed once. Before the next is, every closed one is worked out again and must come to
what was filed.
"""

from . import dates, suspense
from .errors import Refused, Tampered

AGES = ((180, "debt_over_180_days"), (90, "debt_over_90_days"), (0, "recent_debt"))


def _flows(company, month):
    totals = {"billed": 0, "refunded": 0}
    for event in company.journal.since():
        if dates.month_of(event.on) == month and event.kind in totals:
            totals[event.kind] += event.data["pence"]
    return totals


def figures(company, month):
    end = dates.last_day(month)
    totals = {name: 0 for _, name in AGES} | {"credit": 0, "received": 0}
    for number in company.numbers():
        account = company.account_on(number, end)
        totals["credit"] += account.credit
        for bill in account.bills:
            age = dates.between(bill.on, end)
            totals[next(name for days, name in AGES if age >= days)] += bill.owing
        for payment in account.payments.values():
            if dates.month_of(payment.on) == month and not payment.reversed:
                totals["received"] += payment.pence
    totals["unmatched"] = sum(item.pence for item in suspense.waiting(company, end))
    return totals | _flows(company, month)


def filed(company):
    return {event.data["month"]: event.data["figures"] for event in company.journal.stream("books")}


def audit(company):
    for month, then in filed(company).items():
        now = figures(company, month)
        if changed := [name for name in then if then[name] != now[name]]:
            raise Tampered(f"{changed[0]} for {month} is no longer what was filed")


def close(company, month):
    if month >= dates.month_of(company.today()):
        raise Refused(f"{month} is not over")
    if month <= max(filed(company), default=""):
        raise Refused(f"the books are closed up to {max(filed(company))}")
    audit(company)
    totals = figures(company, month)
    company.note("books", "month_closed", month=month, figures=totals)
    return totals
