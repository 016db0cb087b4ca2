"""The other two kinds of sheet work too: one names Decimal, one carries limits."""

from datetime import date
from decimal import Decimal

import pytest

from seedbank import SheetError, Trial, Weighing, read_sheet


def test_weighings_are_read_exactly():
    sheet = "lot,weighed,grams\n007,2024-09-01,12.10\n"
    assert read_sheet(Weighing, sheet) == [Weighing("007", date(2024, 9, 1), Decimal("12.10"))]


def test_trials_are_read():
    sheet = "lot,sown,germinated_percent\nL1,2024-09-01,85\n"
    assert read_sheet(Trial, sheet) == [Trial("L1", date(2024, 9, 1), 85)]


def test_limits_are_checked():
    with pytest.raises(SheetError, match="germinated_percent"):
        read_sheet(Trial, "lot,sown,germinated_percent\nL1,2024-09-01,850\n")
