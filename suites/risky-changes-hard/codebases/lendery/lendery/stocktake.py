"""Checking a shelf with a handheld scanner: its label first, and then everything on it.

Labels are glued on, and outlast the shelves' names and often their use.
"""

import re
from dataclasses import dataclass, field

from . import copies, shelves
from .errors import Invalid, NotFound


@dataclass
class Findings:
    shelf: str
    present: list = field(default_factory=list)
    missing: list = field(default_factory=list)
    misplaced: list = field(default_factory=list)
    to_the_desk: list = field(default_factory=list)


def label(shelf):
    return f"SH{shelf.id:05d}"


def read_label(lib, text):
    match = re.fullmatch(r"SH(\d{5})", text.strip())
    if match is None:
        raise Invalid(f"{text} is not a shelf's label")
    return shelves.get(lib, int(match[1]))


def check(lib, scanned_label, barcodes):
    shelf = read_label(lib, scanned_label)
    findings = Findings(shelf.code)
    with lib.transaction():
        for barcode in dict.fromkeys(barcodes):
            _saw(lib, shelf, barcode, findings)
        expected = lib.all(
            copies.Copy, "SELECT * FROM copies WHERE shelf_id = ? AND status = 'shelved'", shelf.id
        )
        for copy in expected:
            if copy.barcode not in barcodes:
                lib.update("copies", copy.id, status="missing")
                findings.missing.append(copy.barcode)
    return findings


def _saw(lib, shelf, barcode, findings):
    try:
        copy = copies.by_barcode(lib, barcode)
    except NotFound:
        findings.to_the_desk.append(barcode)
        return
    lib.update("copies", copy.id, seen_on=lib.today())
    if copy.status != "shelved":
        findings.to_the_desk.append(barcode)
    elif copy.shelf_id != shelf.id:
        findings.misplaced.append(barcode)
    else:
        findings.present.append(barcode)
