"""What the treasurer prints."""

from commonpurse.money import format_amount
from commonpurse.sharing import percentages


def row(title, cents):
    return f"{title:<32}{format_amount(cents):>12}"


def flat_statement(books, flat):
    rows = [row(entry.title, entry.cents) for entry in books.entries(flat)]
    balance = books.balance(flat)
    closing = row("to pay" if balance >= 0 else "in credit", abs(balance))
    return "\n".join([f"Flat {flat}", *rows, closing])


def annual_report(books):
    lines = [row(bill.title, bill.gross) for bill in books.bills]
    lines.append(row("total", sum(bill.gross for bill in books.bills)))
    lines.append(row("of which tax", sum(bill.tax for bill in books.bills)))
    if discrepancy := books.discrepancy():
        lines.append(row("UNEXPLAINED", discrepancy))
    return "\n".join(lines)


def notice(building, basis):
    """The table for the notice board."""
    parts = percentages(building.weights(basis))
    return "\n".join([f"Shares by {basis}", *(f"{flat}: {part}%" for flat, part in parts.items())])
