from datetime import date

import pytest

from seedbank import Collection, SheetError, read_sheet
from seedbank.labels import packet_label
from seedbank.stock import seeds_by_species

HEADER = "lot,species,collected,seeds,wild,altitude\n"
SHEET = HEADER + "L1,Poa alpina,2024-08-02,300,no,1800\nL2,Poa alpina,2024-08-03,150,,\n"


def test_cells_are_read_as_their_types():
    assert read_sheet(Collection, SHEET) == [
        Collection("L1", "Poa alpina", date(2024, 8, 2), 300, False, 1800),
        Collection("L2", "Poa alpina", date(2024, 8, 3), 150),
    ]


def test_the_stock_report_adds_up():
    assert seeds_by_species(read_sheet(Collection, SHEET)) == {"Poa alpina": 450}


def test_every_problem_is_reported():
    with pytest.raises(SheetError) as caught:
        read_sheet(Collection, HEADER + "L1,,2024-08-02,many,,\n")
    assert len(caught.value.problems) == 2


def test_a_packet_label():
    collection = Collection("L1", "Poa alpina", date(2024, 8, 2), 300, altitude=1800)
    assert packet_label(collection) == ["L1 2024-08", "Poa alpina", "wild, 1800 m", "300 seeds"]
