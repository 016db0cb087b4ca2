"""The price list, applied to one hire."""

from hiredesk.days import days_inclusive, open_days_since

LATE_PERCENT = 150
LOYALTY_YEARS = 2
LOYALTY_PERCENT_OFF = 10


def returned_by(hire, day):
    """The date on which the tool came back, or None if it was still out on `day`."""
    return hire.returned if hire.returned and hire.returned <= day else None


def hire_charge(hire, as_of):
    last = min(hire.due, returned_by(hire, as_of) or as_of)
    return days_inclusive(hire.start, last) * hire.day_rate


def late_fee(hire, as_of):
    days_late = open_days_since(hire.due, returned_by(hire, as_of))
    return days_late * hire.day_rate * LATE_PERCENT // 100


def loyalty_discount(customer, hire_total):
    if customer.years_standing < LOYALTY_YEARS:
        return 0
    return hire_total * LOYALTY_PERCENT_OFF // 100
