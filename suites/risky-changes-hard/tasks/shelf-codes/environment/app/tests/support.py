"""A small county to test with. Its clock starts on Monday 4 March 2024."""

import csv
from datetime import datetime, timedelta
from importlib import import_module

EVERY_DAY = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class Relay:
    def __init__(self):
        self.delivered = {}

    def send(self, mail):
        self.delivered.setdefault(mail["Message-ID"], mail)


class Site(dict):
    put = dict.__setitem__


class County:
    """The package's modules are its attributes, with the library already passed in."""

    def __init__(self, folder, package="lendery"):
        self.folder = folder
        self.time = datetime(2024, 3, 4, 10)
        self.relay = Relay()
        self.site = Site()
        self.lib = None
        self.start(package)
        for code, name in (("HBR", "Harbour"), ("MIL", "Millgate"), ("UPL", "Upland")):
            self.branches.add(code, name, EVERY_DAY)
        for name in ("Ada", "Ben", "Cy"):
            self.patrons.join(name.upper(), name, f"{name.lower()}@mail.example")
        self.title = self.catalogue.add("Tides", "R. Marsh").id
        self.copies.add("T1", self.title, "HBR")

    def start(self, package="lendery"):
        if self.lib:
            self.lib.close()
        self.package = package
        library = import_module(f"{package}.library")
        self.lib = library.Library(self.folder / "county.db", lambda: self.time)
        self.lib.db.execute("PRAGMA synchronous = OFF")

    def __getattr__(self, name):
        return _Bound(import_module(f"{self.package}.{name}"), self.lib)

    def wait(self, days):
        """Each night the nightly run and the mailer do their work."""
        for _ in range(days):
            self.time += timedelta(days=1)
            self.nightly.run(self.folder / "treasury")
            self.mailer.run(self.relay)

    def owes(self, card):
        return self.ledger.balance(self.patrons.by_card(card).id)

    def inbox(self, card):
        self.mailer.run(self.relay)
        address = self.patrons.by_card(card).email
        return [mail["Subject"] for mail in self.relay.delivered.values() if mail["To"] == address]

    def booked(self):
        """The sum of all that the treasurer has been sent."""
        texts = [file.read_text() for file in (self.folder / "treasury").glob("*.csv")]
        return sum(int(row["pence"]) for text in texts for row in csv.DictReader(text.splitlines()))

    def drive_van(self):
        for _ in range(3):
            for barcode, _, destination in self.reports.van_list():
                self.loans.take_back(barcode, destination)


class _Bound:
    def __init__(self, module, lib):
        self._module, self._lib = module, lib

    def __getattr__(self, name):
        return lambda *args, **keys: getattr(self._module, name)(self._lib, *args, **keys)
