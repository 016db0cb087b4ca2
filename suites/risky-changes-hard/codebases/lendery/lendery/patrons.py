"""The people who borrow."""

from dataclasses import dataclass
from datetime import date, timedelta

from . import ledger, policy
from .errors import Invalid, NotFound, Refused


@dataclass(frozen=True)
class Patron:
    id: int
    card: str
    name: str
    email: str | None
    category: str
    guardian_id: int | None
    valid_until: date

    @property
    def rules(self):
        return policy.category(self.category)


def join(lib, card, name, email=None, category="adult", guardian=None):
    policy.category(category)
    if category == "child" and guardian is None:
        raise Invalid("a child needs a guardian")
    if email is not None and "@" not in email:
        raise Invalid(f"{email} is not an email address")
    with lib.transaction():
        _must_be_unused(lib, card)
        patron_id = lib.insert(
            "patrons",
            card=card,
            name=name.strip(),
            email=email,
            category=category,
            guardian_id=by_card(lib, guardian).id if guardian else None,
            valid_until=lib.today() + timedelta(days=policy.MEMBERSHIP_DAYS),
        )
    return get(lib, patron_id)


def _must_be_unused(lib, card):
    if lib.value("SELECT 1 FROM patrons WHERE card = ?", card):
        raise Refused(f"card {card} is already in use")


def get(lib, patron_id):
    return lib.one(Patron, "SELECT * FROM patrons WHERE id = ?", patron_id)


def by_card(lib, card):
    patron = lib.one(Patron, "SELECT * FROM patrons WHERE card = ?", card)
    if patron is None:
        raise NotFound(f"nobody has card {card}")
    return patron


def replace_card(lib, old, new):
    with lib.transaction():
        _must_be_unused(lib, new)
        lib.update("patrons", by_card(lib, old).id, card=new)


def extend(lib, card):
    patron = by_card(lib, card)
    start = max(patron.valid_until, lib.today())
    lib.update("patrons", patron.id, valid_until=start + timedelta(days=policy.MEMBERSHIP_DAYS))


def address(lib, patron):
    """Where notices go. A child's go to the guardian."""
    if patron.guardian_id is not None:
        return get(lib, patron.guardian_id).email
    return patron.email


def must_be_in_good_standing(lib, patron):
    if patron.valid_until < lib.today():
        raise Refused(f"{patron.name}'s membership ended on {patron.valid_until}")
    owed = ledger.balance(lib, patron.id)
    if owed >= policy.BLOCKING_DEBT:
        raise Refused(f"{patron.name} owes {ledger.pounds(owed)}")
