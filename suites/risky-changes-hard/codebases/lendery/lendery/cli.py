"""The command line, for the desk and for cron."""

import argparse
import sys
from pathlib import Path

from . import catalogue, deliveries, feed, holds, kiosk, ledger, loans, mailer, nightly, patrons
from . import reports, shelves, stocktake
from .errors import LenderyError
from .library import Library

COMMANDS = {}


def command(name, *arguments):
    def register(function):
        COMMANDS[name] = (function, arguments)
        return function

    return register


def _table(rows):
    return "\n".join("\t".join(str(cell) for cell in row) for row in rows)


@command("lend", "barcode", "card", "--branch")
def _lend(lib, args):
    return f"due {loans.lend(lib, args.barcode, args.card, args.branch).due_on}"


@command("renew", "barcode")
def _renew(lib, args):
    return f"due {loans.renew(lib, args.barcode).due_on}"


@command("return", "barcode", "--branch")
def _return(lib, args):
    copy = loans.take_back(lib, args.barcode, args.branch)
    if copy.status == "transit":
        return f"put it in the crate for {copy.bound_for}"
    return "put it on the hold shelf" if copy.status == "hold_shelf" else "shelve it"


@command("hold", "card", "title", "--branch")
def _hold(lib, args):
    hold = holds.place(lib, args.card, int(args.title), args.branch)
    return f"hold {hold.id}, number {holds.position(lib, hold.id)} in the queue"


@command("move-hold", "hold", "--branch")
def _move_hold(lib, args):
    hold = holds.change_pickup(lib, int(args.hold), args.branch)
    return f"hold {hold.id} is to be collected at {hold.pickup}"


@command("pay", "card", "pence")
def _pay(lib, args):
    ledger.pay(lib, patrons.by_card(lib, args.card).id, int(args.pence))
    return reports.account(lib, args.card)


@command("account", "card")
def _account(lib, args):
    return reports.account(lib, args.card)


@command("search", "words")
def _search(lib, args):
    return _table((each.id, each.name, each.author) for each in catalogue.search(lib, args.words))


@command("add-shelf", "code", "--branch")
def _add_shelf(lib, args):
    return f"print the label {stocktake.label(shelves.add(lib, args.branch, args.code))}"


@command("stocktake", "file")
def _stocktake(lib, args):
    label, *barcodes = Path(args.file).read_text().split()
    return _table(vars(stocktake.check(lib, label, barcodes)).items())


@command("delivery", "file")
def _delivery(lib, args):
    return _table(vars(deliveries.receive(lib, Path(args.file).read_text())).items())


@command("van")
def _van(lib, args):
    return _table(reports.van_list(lib))


@command("pull", "--branch")
def _pull(lib, args):
    return _table(reports.pull_list(lib, args.branch))


@command("upload", "kiosk", "file", "--branch")
def _upload(lib, args):
    return _table(kiosk.upload(lib, args.kiosk, args.branch, Path(args.file).read_text()).items())


@command("nightly", "folder")
def _nightly(lib, args):
    return _table(nightly.run(lib, args.folder).items())


@command("mail", "relay")
def _mail(lib, args):
    return _table(mailer.run(lib, mailer.Relay(args.relay)).items())


@command("letters")
def _letters(lib, args):
    return "\f".join(mailer.letters(lib))


@command("feed", "folder")
def _feed(lib, args):
    return f"{feed.publish(lib, feed.Folder(args.folder))} pages"


def _parser():
    parser = argparse.ArgumentParser(prog="lendery")
    parser.add_argument("--db", required=True)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, arguments) in COMMANDS.items():
        own = commands.add_parser(name)
        for argument in arguments:
            own.add_argument(argument, **({"required": True} if argument[0] == "-" else {}))
    return parser


def main(argv=None):
    args = _parser().parse_args(argv)
    lib = Library(args.db)
    try:
        print(COMMANDS[args.command][0](lib, args))
    except LenderyError as error:
        print(error, file=sys.stderr)
        return 1
    finally:
        lib.close()
    return 0
