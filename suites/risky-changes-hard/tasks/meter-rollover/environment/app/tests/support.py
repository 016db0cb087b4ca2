"""A small company to test with, and its bank. The clock starts on 1 January 2024."""

import csv
from datetime import date, timedelta
from importlib import import_module


class Bank:
    def __init__(self, page_size=50):
        self.items = []
        self.page_size = page_size
        self.drops_at = None

    def page(self, since, cursor):
        start = int(cursor or 0)
        if start == self.drops_at:
            self.drops_at = None
            raise ConnectionError
        items = [item for item in self.items if item["date"] >= since]
        end = start + self.page_size
        return {"items": items[start:end], "next": str(end) if end < len(items) else None}


class Valley:
    """The package's modules are its attributes, with the company already passed in."""

    def __init__(self, folder, package="wellhead"):
        self.folder = folder
        self.day = date(2024, 1, 1)
        self.bank = Bank()
        self.meters = 0
        self.start(package)

    def start(self, package="wellhead"):
        self.package = package
        self.company = self.module("company").Company(self.folder / "data", lambda: self.day)

    def module(self, name):
        return import_module(f"{self.package}.{name}")

    def __getattr__(self, name):
        return _Bound(self.module(name), self.company)

    def wait(self, days):
        self.day += timedelta(days=days)

    def open(self, name="Ann Fell", **keys):
        self.meters += 1
        address = f"{self.meters} Mill Lane"
        return self.customers.open_account(name, address, f"M-{self.meters}", **keys)

    def account(self, number):
        return self.company.account(number)

    def reference(self, number):
        return self.module("references").make(number)

    def quarter(self, number, value=None):
        """Ninety days, a reading unless it is to be estimated, and the bill."""
        self.wait(90)
        if value is not None:
            self.readings.take(number, value)
        return self.billing.issue(number)

    def owing(self, number):
        return [bill.owing for bill in self.account(number).bills]

    def transfer(self, pence, text, payer="A Fell"):
        item = {"date": self.day.isoformat(), "amount": pence}
        self.bank.items.append(item | {"counterparty": payer, "reference": text})

    def pull(self):
        return self.bankfeed.pull(self.bank)

    def download(self, name="statement"):
        """Saves a statement of all that the bank holds. Returns the folder."""
        folder = self.folder / "downloads"
        folder.mkdir(exist_ok=True)
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["Date", "Name", "Reference", "Amount"])
            for item in reversed(self.bank.items):
                day = date.fromisoformat(item["date"]).strftime("%d/%m/%Y")
                words = item["counterparty"].upper(), item["reference"].upper()
                writer.writerow([day, *words, f"{item['amount'] / 100:.2f}"])
        return folder

    def honour(self, request):
        """The bank's report, if it could collect every debit."""
        lines = request.splitlines()
        assert all(len(line) == 61 for line in lines)
        return "".join(f"{line[25:43]} {int(line[14:25])} PAID\n" for line in lines)


class _Bound:
    def __init__(self, module, company):
        self._module, self._company = module, company

    def __getattr__(self, name):
        return lambda *args, **keys: getattr(self._module, name)(self._company, *args, **keys)
