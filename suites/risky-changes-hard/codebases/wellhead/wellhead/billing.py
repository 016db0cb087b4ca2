"""Bills. Each charges for all the water that earlier bills have not."""

from . import dates, estimates, tariffs
from .errors import Refused

DAYS_TO_PAY = 21
FRESH_FOR = 14
SHORTEST_PERIOD = 60
BATCH = 400


def issue(company, number):
    account, today = company.account(number), company.today()
    if not account.is_open:
        raise Refused(f"account {number} is closed")
    if account.billed_until >= today:
        raise Refused(f"account {number} has been billed up to today")
    if dates.between(account.supply.readings[-1].on, today) > FRESH_FOR:
        company.record(number, "read", value=estimates.reading(account, today), source="estimate")
        account = company.account(number)
    units = account.supply.used - account.billed_units
    lines = tariffs.lines(account.tariff, account.billed_until, today, units)
    company.record(
        number,
        "billed",
        due=dates.working_day(dates.plus(today, DAYS_TO_PAY)),
        units=units,
        pence=sum(pence for _, pence in lines),
        lines=lines,
    )
    return company.account(number).bills[-1]


def run(company, batch=BATCH):
    """One night's share of the quarter's bills, since the post room can send only so many.

    Returns the accounts that were billed, and whether the quarter is finished.
    """
    reached = company.notes.read("billing", "")
    waiting = [number for number in company.numbers() if number > reached]
    billed = []
    for number in waiting[:batch]:
        account = company.account(number)
        days = dates.between(account.billed_until, company.today())
        if account.is_open and days >= SHORTEST_PERIOD:
            issue(company, number)
            billed.append(number)
        company.notes.write("billing", number)
    is_finished = len(waiting) <= batch
    if is_finished:
        company.notes.erase("billing")
    return billed, is_finished


def dispute(company, number, bill):
    if not company.account(number).bill(bill).owing:
        raise Refused("nothing is owed on that bill")
    company.record(number, "disputed", bill=bill)


def settle_dispute(company, number, bill):
    if not company.account(number).bill(bill).disputed:
        raise Refused("that bill is not in dispute")
    company.record(number, "dispute_settled", bill=bill)
