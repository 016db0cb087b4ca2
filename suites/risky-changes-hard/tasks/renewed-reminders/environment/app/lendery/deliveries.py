"""New stock, from the CSV that comes with the supplier's boxes."""

import csv
import io
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

from . import catalogue, copies
from .errors import Invalid, LenderyError

COLUMNS = ("barcode", "isbn", "title", "author", "price", "branch", "section")


@dataclass
class Receipt:
    added: list = field(default_factory=list)
    unshelved: list = field(default_factory=list)
    rejected: list = field(default_factory=list)


def _pence(text):
    try:
        return int(Decimal(text.lstrip("£")) * 100)
    except InvalidOperation:
        raise Invalid(f"{text} is not a price") from None


def _title(lib, row):
    known = catalogue.by_isbn(lib, row["isbn"])
    return known or catalogue.add(
        lib, row["title"], row["author"], price=_pence(row["price"]), isbn=row["isbn"]
    )


def receive(lib, text):
    """A bad line is reported and skipped. A copy whose section we do not have gets no shelf."""
    reader = csv.DictReader(io.StringIO(text))
    if absent := [name for name in COLUMNS if name not in (reader.fieldnames or ())]:
        raise Invalid(f"the delivery note has no column {absent[0]}")
    places = {row["code"].upper(): row for row in lib.run("SELECT * FROM shelves")}
    receipt = Receipt()
    for row in reader:
        try:
            with lib.transaction():
                copy = copies.add(lib, row["barcode"], _title(lib, row).id, row["branch"])
                place = places.get(row["section"].strip().upper())
                if place and place["branch"] == copy.home:
                    lib.update("copies", copy.id, shelf_id=place["id"])
                else:
                    receipt.unshelved.append(copy.barcode)
        except LenderyError as error:
            receipt.rejected.append((reader.line_num, str(error)))
        else:
            receipt.added.append(copy.barcode)
    return receipt
