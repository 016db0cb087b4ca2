"""One process's way in to the records."""

from datetime import date
from pathlib import Path

from .account import Account
from .errors import Unknown
from .journal import Journal
from .notebook import Notebook

PREFIX = "account-"
SAVED_VERSION = 3
SAVE_EVERY = 4


class Company:
    def __init__(self, folder, clock=date.today):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.journal = Journal(self.folder / "journal.jsonl")
        self.notes = Notebook(self.folder)
        self.clock = clock

    def today(self):
        return self.clock().isoformat()

    def numbers(self):
        return [name.removeprefix(PREFIX) for name in self.journal.names(PREFIX)]

    def has(self, number):
        return bool(self.journal.stream(f"{PREFIX}{number}"))

    def record(self, number, kind, **data):
        return self.journal.append(self.today(), f"{PREFIX}{number}", kind, data)

    def note(self, stream, kind, **data):
        """Records something that belongs to no account."""
        return self.journal.append(self.today(), stream, kind, data)

    def account(self, number):
        if not self.has(number):
            raise Unknown(f"there is no account {number}")
        account, position = self._saved(number)
        fresh = self.journal.stream(f"{PREFIX}{number}", after=position)
        for event in fresh:
            account.apply(event)
        if len(fresh) >= SAVE_EVERY:
            saved = {"version": SAVED_VERSION, "position": fresh[-1].position}
            self.notes.write(f"accounts/{number}", saved | {"state": account.dump()})
        return account

    def _saved(self, number):
        saved = self.notes.read(f"accounts/{number}")
        if saved and saved["version"] == SAVED_VERSION:
            return Account.load(saved["state"]), saved["position"]
        return Account(str(number)), 0

    def account_on(self, number, day):
        """As it stood at the end of that day."""
        account = Account(str(number))
        for event in self.journal.stream(f"{PREFIX}{number}"):
            if event.on <= day:
                account.apply(event)
        return account

    def accounts(self):
        return (self.account(number) for number in self.numbers())
