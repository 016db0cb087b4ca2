"""Readings from our readers, from customers, and from fitters.

A reading can be a little below the one before: an estimate may have been too high, and customers
round up. The next bill then gives the difference back.
"""

from .errors import Refused

DIALS = (4, 5, 6)
SOURCES = ("reader", "customer")


def _must_fit(dials, value):
    if not 0 <= value < 10**dials:
        raise Refused(f"a meter with {dials} dials cannot show {value}")


def _metered(company, number):
    account = company.account(number)
    if not account.is_open or account.supply.serial is None:
        raise Refused(f"account {number} has no meter in use")
    return account.supply


def by_serial(company):
    return {each.supply.serial: each for each in company.accounts() if each.is_open}


def must_be_fittable(company, serial, dials, value):
    if dials not in DIALS:
        raise Refused(f"we have no meters with {dials} dials")
    _must_fit(dials, value)
    if serial in by_serial(company):
        raise Refused(f"meter {serial} is fitted elsewhere")


def take(company, number, value, source="reader"):
    if source not in SOURCES:
        raise Refused(f"a reading comes from one of: {', '.join(SOURCES)}")
    _must_fit(_metered(company, number).dials, value)
    company.record(number, "read", value=value, source=source)


def correct(company, number, value):
    """Replaces the latest reading, which was misread or mistyped."""
    supply = _metered(company, number)
    if supply.readings[-1].source not in SOURCES:
        raise Refused("only a reader's or a customer's reading can be corrected")
    _must_fit(supply.dials, value)
    company.record(number, "reading_corrected", value=value)


def exchange(company, number, final, serial, dials=5, value=0):
    _must_fit(_metered(company, number).dials, final)
    must_be_fittable(company, serial, dials, value)
    company.record(number, "meter_removed", value=final)
    company.record(number, "meter_fitted", serial=serial, dials=dials, value=value)
