"""Times when a street had no water."""

from dataclasses import dataclass
from datetime import datetime

from .errors import Refused

# The regulator counts only interruptions that are longer than this.
REPORTABLE_MINUTES = 180


@dataclass(frozen=True)
class Outage:
    street: str
    start: str
    end: str
    planned: bool
    accounts: list

    @property
    def minutes(self):
        span = datetime.fromisoformat(self.end) - datetime.fromisoformat(self.start)
        return int(span.total_seconds() // 60)


def on_street(company, street):
    """Also the list of doors to knock on before planned work."""
    wanted = street.casefold()
    return [
        account
        for account in company.accounts()
        if account.is_open and account.address.casefold().endswith(wanted)
    ]


def report(company, street, start, end, planned=False):
    accounts = [account.number for account in on_street(company, street)]
    if not accounts:
        raise Refused(f"we supply nobody in {street}")
    outage = Outage(street, start, end, planned, accounts)
    try:
        is_forward = outage.minutes > 0
    except ValueError:
        raise Refused("write each time like 2024-03-01T14:30") from None
    if not is_forward:
        raise Refused("an outage must end after it starts")
    company.note("outages", "interrupted", **vars(outage))
    return outage


def every(company):
    return [Outage(**event.data) for event in company.journal.stream("outages")]


def minutes_lost(company, start, end):
    """Summed over properties, for the outages that began on these days."""
    return sum(
        outage.minutes * len(outage.accounts)
        for outage in every(company)
        if start <= outage.start[:10] <= end and outage.minutes > REPORTABLE_MINUTES
    )
