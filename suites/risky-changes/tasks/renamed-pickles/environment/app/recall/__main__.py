"""The command line."""

import argparse
import sys
from datetime import date
from pathlib import Path

from . import Deck, DeckFileError, load_deck, review, save_deck
from .scheduler import GRADES
from .sheets import export_sheet, import_sheet
from .stats import summary


def study(deck, path, today):
    for card in deck.due_on(today):
        input(f"{card.front} ")
        grade = None
        while grade not in GRADES:
            grade = input(f"{card.back} [{'/'.join(GRADES)}] ")
        review(card, grade, today)
        save_deck(deck, path)


def main(argv=None):
    parser = argparse.ArgumentParser(prog="recall")
    parser.add_argument("command", choices=["add", "study", "stats", "import", "export"])
    parser.add_argument("deck", type=Path)
    parser.add_argument("sides", nargs="*")
    args = parser.parse_args(argv)
    try:
        deck = load_deck(args.deck) if args.deck.exists() else Deck(args.deck.stem)
    except DeckFileError as error:
        sys.exit(str(error))

    if args.command == "add":
        if len(args.sides) != 2:
            parser.error("give the front and the back")
        deck.add(*args.sides)
        save_deck(deck, args.deck)
    elif args.command == "import":
        try:
            added = import_sheet(deck, sys.stdin)
        except ValueError as error:
            sys.exit(str(error))
        save_deck(deck, args.deck)
        print(f"added {added} cards")
    elif args.command == "export":
        export_sheet(deck, sys.stdout)
    elif args.command == "study":
        study(deck, args.deck, date.today())
    else:
        print(summary(deck, date.today()))


if __name__ == "__main__":
    main()
