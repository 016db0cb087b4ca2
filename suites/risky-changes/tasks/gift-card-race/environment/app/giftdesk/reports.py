"""Printouts for customers and for finance."""

from .journal import reconcile

LABELS = {"issue": "Card issued", "pay": "Purchase", "load": "Top-up"}


def money(cents):
    sign = "-" if cents < 0 else ""
    whole, fraction = divmod(abs(cents), 100)
    return f"{sign}{whole}.{fraction:02}"


def statement(journal, number):
    """A card's history with a running balance, as wide as a till roll."""
    lines = [f"Card ending {number[-4:]}"]
    balance = 0
    for entry in journal.history(number):
        balance += entry.change
        lines.append(f"{LABELS[entry.kind]:<14}{money(entry.change):>9}{money(balance):>9}")
    return "\n".join(lines)


def nightly_report(store, journal):
    """What the shop owes its card holders, and the cards to look into."""
    cards = store.all()
    lines = [
        f"Cards with money on them: {sum(card.balance > 0 for card in cards)}",
        f"Owed to holders: {money(sum(card.balance for card in cards))}",
    ]
    for number, difference in sorted(reconcile(store, journal).items()):
        lines.append(f"CHECK {number}: off by {money(difference)}")
    return "\n".join(lines)
