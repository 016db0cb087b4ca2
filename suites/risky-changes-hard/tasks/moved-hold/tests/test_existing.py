from datetime import date

import pytest
from support import County

from lendery import catalogue, cli, stocktake
from lendery.errors import Invalid, Refused


@pytest.fixture
def county(tmp_path):
    return County(tmp_path)


def test_a_loan_never_falls_due_on_a_closed_day(county):
    county.branches.close_on("HBR", date(2024, 3, 25), "training")
    assert county.loans.lend("T1", "ADA", "HBR").due_on == date(2024, 3, 26)


def test_fines_grow_each_night_and_stop_on_return(county):
    county.loans.lend("T1", "ADA", "HBR")
    county.wait(24)
    assert county.owes("ADA") == 60
    county.loans.take_back("T1", "HBR")
    county.wait(2)
    assert county.owes("ADA") == county.booked() == 60


def test_children_pay_no_fines_and_their_guardian_is_told(county):
    county.patrons.join("KIT", "Kit", category="child", guardian="ADA")
    county.loans.lend("T1", "KIT", "HBR")
    county.wait(23)
    assert county.owes("KIT") == 0
    assert county.inbox("ADA") == ["Due soon: Tides", "Overdue: Tides"]


def test_a_waived_fine_is_not_charged_again(county):
    loan = county.loans.lend("T1", "ADA", "HBR")
    county.wait(24)
    county.fines.waive(loan, "in hospital")
    county.loans.take_back("T1", "HBR")
    assert county.owes("ADA") == 0


def test_a_title_that_is_wanted_cannot_be_renewed(county):
    county.loans.lend("T1", "ADA", "HBR")
    county.holds.place("BEN", county.title, "MIL")
    with pytest.raises(Refused):
        county.loans.renew("T1")


def test_a_hold_travels_and_is_collected(county):
    hold = county.holds.place("BEN", county.title, "MIL")
    assert county.reports.pull_list("HBR") == [("", "T1")]
    county.loans.take_back("T1", "HBR")
    county.drive_van()
    assert county.inbox("BEN") == ["Ready at Millgate: Tides"]
    with pytest.raises(Refused):
        county.loans.lend("T1", "ADA", "MIL")
    county.loans.lend("T1", "BEN", "MIL")
    assert county.holds.get(hold.id).state == "collected"


def test_an_uncollected_hold_passes_to_the_next_in_line(county):
    county.holds.place("ADA", county.title, "HBR")
    county.holds.place("BEN", county.title, "HBR")
    county.loans.take_back("T1", "HBR")
    county.wait(8)
    assert county.reports.hold_shelf("HBR") == [("Ben", "T1", date(2024, 3, 19))]


def test_a_kiosk_may_send_its_lines_twice(county):
    lines = "1|2024-03-04T09:00:00|OUT|T1|ADA\n2|2024-03-04T09:01:00|IN|NOPE\n"
    first = county.kiosk.upload("k1", "HBR", lines)
    assert county.kiosk.upload("k1", "HBR", lines) == first
    assert county.reports.issues(2024) == [("HBR", "book", 1)]
    assert len(county.kiosk.problems()) == 1


def test_a_shelf_code_cannot_be_repeated_in_a_branch(county):
    county.shelves.add("HBR", "SEA")
    with pytest.raises(Refused):
        county.shelves.add("HBR", "SEA")


def test_stocktaking_finds_what_is_missing(county):
    shelf = county.shelves.add("HBR", "SEA")
    county.copies.shelve("T1", "SEA")
    county.copies.add("T2", county.title, "HBR", shelf="SEA")
    findings = county.stocktake.check(stocktake.label(shelf), ["T2", "X"])
    assert (findings.present, findings.missing, findings.to_the_desk) == (["T2"], ["T1"], ["X"])


def test_the_website_hears_of_a_loan(county):
    county.feed.publish(county.site)
    county.loans.lend("T1", "ADA", "HBR")
    assert county.feed.publish(county.site) == 1
    assert not county.site[county.title]["copies"][0]["available"]


def test_a_delivery_skips_its_bad_lines(county):
    receipt = county.deliveries.receive(
        "barcode,isbn,title,author,price,branch,section\n"
        "N1,9780000000002,Kelp,A. Reed,8.99,HBR,SEA\n"
        "N2,123,Eels,A. Reed,8.99,HBR,SEA\n"
    )
    assert (receipt.added, receipt.unshelved, len(receipt.rejected)) == (["N1"], ["N1"], 1)


def test_both_forms_of_an_isbn_are_one():
    assert catalogue.isbn13("0-00-000000-0") == "9780000000002"
    with pytest.raises(Invalid):
        catalogue.isbn13("9780000000003")


def test_search_ignores_accents_and_articles(county):
    county.catalogue.add("The Estuary", "É. Marsh")
    assert [title.name for title in county.catalogue.search("mars")] == ["The Estuary", "Tides"]


def test_the_command_line_shows_an_account(county, capsys):
    county.loans.lend("T1", "ADA", "HBR")
    assert cli.main(["--db", str(county.folder / "county.db"), "account", "ADA"]) == 0
    assert "Tides, due 2024-03-25" in capsys.readouterr().out
