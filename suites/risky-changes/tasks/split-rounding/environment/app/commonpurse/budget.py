"""Next year's monthly advances, estimated from this year's bills."""

from collections import Counter

from commonpurse.money import portion
from commonpurse.reports import row
from commonpurse.sharing import split

MONTHS = 12
# Advances are set in steps of 5.00, so that standing orders seldom change.
STEP = 500


def expected_costs(books, rise_percent):
    """Next year's total for each basis."""
    totals = Counter()
    for bill in books.bills:
        totals[bill.basis] += bill.gross
    return {basis: portion(cents, 100 + rise_percent, 100) for basis, cents in totals.items()}


def monthly_advances(books, rise_percent):
    """Enough for each flat to cover its year, and so rounded up."""
    yearly = Counter()
    for basis, cents in expected_costs(books, rise_percent).items():
        yearly.update(split(cents, books.building.weights(basis)))
    return {flat: max(0, -(-cents // (MONTHS * STEP))) * STEP for flat, cents in yearly.items()}


def proposal(books, rise_percent):
    advances = monthly_advances(books, rise_percent)
    rows = [row(f"Flat {flat}", cents) for flat, cents in sorted(advances.items())]
    return "\n".join([f"Monthly advances if prices rise by {rise_percent}%", *rows])
