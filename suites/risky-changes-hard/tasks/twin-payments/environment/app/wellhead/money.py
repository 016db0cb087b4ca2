"""Pence, to and from the way in which people write them."""

import re

from .errors import Unreadable


def parse(text):
    match = re.fullmatch(r"(-?)£?(\d+)(?:\.(\d{1,2}))?", text.replace(",", "").strip())
    if match is None:
        raise Unreadable(f"{text!r} is not an amount")
    sign, pounds, pence = match.groups()
    amount = int(pounds) * 100 + int((pence or "").ljust(2, "0"))
    return -amount if sign else amount


def show(pence):
    sign = "-" if pence < 0 else ""
    return f"{sign}£{abs(pence) // 100:,}.{abs(pence) % 100:02d}"


def share(pence, part, whole):
    """To the nearest penny, with halves away from zero."""
    size = (2 * abs(pence) * part + whole) // (2 * whole)
    return -size if pence < 0 else size
