"""Word lists in CSV, to and from spreadsheets. They carry no progress."""

import csv

HEADER = ["front", "back"]


def export_sheet(deck, file):
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(HEADER)
    writer.writerows((card.front, card.back) for card in deck.cards)


def import_sheet(deck, file):
    """Add the cards that the deck lacks, and return how many those were."""
    pairs = []
    for number, row in enumerate(csv.reader(file), start=1):
        cells = [cell.strip() for cell in row]
        if not any(cells) or (number == 1 and cells == HEADER):
            continue
        if len(cells) != 2 or not all(cells):
            raise ValueError(f"row {number} needs a front and a back")
        pairs.append(cells)

    before = len(deck.cards)
    known = {card.front for card in deck.cards}
    for front, back in pairs:
        if front not in known:
            known.add(front)
            deck.add(front, back)
    return len(deck.cards) - before
