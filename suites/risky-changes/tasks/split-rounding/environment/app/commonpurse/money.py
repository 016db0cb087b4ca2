"""Arithmetic on whole cents."""

import re
from fractions import Fraction

AMOUNT = re.compile(r"(-?)(\d+)(?:\.(\d{1,2}))?")


def parse_amount(text):
    match = AMOUNT.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not an amount")
    sign, whole, decimals = match.groups(default="")
    cents = int(whole) * 100 + int(decimals.ljust(2, "0"))
    return -cents if sign else cents


def format_amount(cents):
    whole, rest = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole}.{rest:02}"


def portion(cents, numerator, denominator):
    """`cents` times a fraction, as whole cents."""
    exact = abs(cents) * Fraction(numerator) / Fraction(denominator)
    rounded = int(exact + Fraction(1, 2))
    return -rounded if cents < 0 else rounded
