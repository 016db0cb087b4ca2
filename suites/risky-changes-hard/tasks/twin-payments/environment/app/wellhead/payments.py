"""Money at the counter, and money going back."""

from . import money
from .errors import Refused, Unknown

METHODS = ("cash", "cheque", "card")


def take(company, number, pence, method="cash"):
    """Returns the payment's id."""
    if method not in METHODS:
        raise Refused(f"the counter takes {', '.join(METHODS)}")
    if pence <= 0:
        raise Refused("a payment must be more than nothing")
    receipt = f"counter-{number}-{len(company.account(number).payments) + 1}"
    company.record(number, "paid", id=receipt, pence=pence, method=method, bill=None)
    return receipt


def reverse(company, number, payment_id, reason):
    """For a cheque that bounced, a debit that was recalled, or money put on the wrong account."""
    payment = company.account(number).payments.get(payment_id)
    if payment is None:
        raise Unknown(f"account {number} has no payment {payment_id}")
    if payment.reversed:
        raise Refused("that payment has been reversed already")
    company.record(number, "payment_reversed", id=payment_id, reason=reason)


def refund(company, number, pence):
    spare = -company.account(number).balance
    if not 0 < pence <= spare:
        raise Refused(f"at most {money.show(max(spare, 0))} can be refunded")
    company.record(number, "refunded", pence=pence)
