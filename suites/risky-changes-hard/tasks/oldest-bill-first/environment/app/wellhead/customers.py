"""Opening, changing and closing accounts."""

from . import billing, readings, tariffs
from .errors import Refused

FIRST, LAST = 10000, 99999


def _next_number(company):
    numbers = company.numbers()
    return int(numbers[-1]) + 1 if numbers else FIRST


def open_account(company, name, address, serial, dials=5, value=0, tariff="household", number=None):
    """`number` is for accounts that were promised one in advance."""
    tariffs.must_exist(tariff)
    number = _next_number(company) if number is None else int(number)
    if not FIRST <= number <= LAST:
        raise Refused(f"an account's number lies between {FIRST} and {LAST}")
    if company.has(number):
        raise Refused(f"there is already an account {number}")
    if not name.strip() or not address.strip():
        raise Refused("an account needs a name and an address")
    readings.must_be_fittable(company, serial, dials, value)
    company.record(number, "opened", name=name.strip(), address=address.strip(), tariff=tariff)
    company.record(number, "meter_fitted", serial=serial, dials=dials, value=value)
    return str(number)


def rename(company, number, name):
    company.account(number)
    company.record(number, "renamed", name=name.strip())


def close_account(company, number, value):
    """With a last reading, and a last bill."""
    readings.take(company, number, value, "customer")
    if company.account(number).billed_until >= company.today():
        raise Refused("this account was billed today, so it can be closed from tomorrow")
    bill = billing.issue(company, number)
    company.record(number, "closed")
    return bill


def search(company, words):
    wanted = words.casefold().split()
    return [
        account
        for account in company.accounts()
        if all(word in f"{account.name} {account.address}".casefold() for word in wanted)
    ]
