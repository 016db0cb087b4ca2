"""The odd cents must be spread fairly, not left with one flat."""

from fractions import Fraction

import pytest

from commonpurse.bills import Bill
from commonpurse.books import Books
from commonpurse.building import Building, Flat


@pytest.mark.parametrize("residents", [[1] * 7, [0, 1, 1, 1, 0], [5, 1, 2, 1, 1, 3]])
@pytest.mark.parametrize("sign", [1, -1])
def test_each_share_is_within_a_cent_of_exact(residents, sign):
    flats = [Flat(f"F{number}", 50, count) for number, count in enumerate(residents)]
    for size in [*range(30), 10000, 99999]:
        cents = sign * size
        shares = Books(Building(flats)).post(Bill("water", cents, "residents"))
        assert sum(shares.values()) == cents
        for flat in flats:
            assert abs(shares[flat.name] - Fraction(cents * flat.residents, sum(residents))) < 1
