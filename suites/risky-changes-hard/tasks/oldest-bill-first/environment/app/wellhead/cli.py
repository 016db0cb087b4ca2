"""The command line, for the office and for cron."""

import argparse
import sys
from pathlib import Path

from . import (
    arrears,
    bankfeed,
    billing,
    books,
    complaints,
    customers,
    debits,
    money,
    outages,
    payments,
    performance,
    printing,
    readings,
    references,
    rounds,
    statements,
    suspense,
    watch,
)
from .company import Company
from .errors import WellheadError


def _open(company, name, address, serial):
    number = customers.open_account(company, name, address, serial)
    return f"account {number}, reference {references.make(number)}"


def _find(company, words):
    found = customers.search(company, words)
    return "\n".join(f"{each.number}  {each.name}, {each.address}" for each in found)


def _leave(company, number, value):
    return printing.bill(
        company, number, customers.close_account(company, number, int(value)).number
    )


def _read(company, number, value):
    readings.take(company, number, int(value), "customer")


def _correct(company, number, value):
    readings.correct(company, number, int(value))


def _exchange(company, number, final, serial, dials):
    readings.exchange(company, number, int(final), serial, int(dials))


def _round(company, file):
    return rounds.load(company, Path(file).read_text())


def _bill(company):
    numbers, _ = billing.run(company)
    pages = (printing.bill(company, each, len(company.account(each).bills)) for each in numbers)
    return "\f".join(pages)


def _pay(company, number, amount, method):
    return f"receipt {payments.take(company, number, money.parse(amount), method)}"


def _refund(company, number, amount):
    payments.refund(company, number, money.parse(amount))


def _pull(company, url):
    return bankfeed.pull(company, bankfeed.Bank(url))


def _unmatched(company):
    lines = []
    for item in suspense.waiting(company):
        likely = " ".join(each.number for each in suspense.suggestions(company, item)[:3])
        lines.append(f"{item.id}  {money.show(item.pence)}  {item.payer}  {item.text}  {likely}")
    return "\n".join(lines)


def _collected(company, file):
    return debits.settle(company, Path(file).read_text())


def _arrears(company):
    return "\f".join(printing.letter(company, each) for each in arrears.run(company))


def _close(company, month):
    totals = books.close(company, month)
    return "\n".join(f"{name:20}{money.show(pence):>14}" for name, pence in totals.items())


def _watch(company):
    watch.update(company)
    return "\n".join(f"{alert.number}  {alert.kind}" for alert in watch.alerts(company))


def _answer(company, complaint, verdict):
    complaints.answer(company, int(complaint), upheld=verdict == "upheld")


def _complaints(company):
    waiting = complaints.unanswered(company)
    return "\n".join(
        f"{each.id}  by {each.deadline}  {each.account}  {each.text}" for each in waiting
    )


def _year(company, first):
    return "\n".join(
        f"{name:24}{value}" for name, value in performance.year(company, first).items()
    )


COMMANDS = {
    "open": (_open, "name address serial"),
    "find": (_find, "words"),
    "show": (printing.statement, "number"),
    "leave": (_leave, "number value"),
    "read": (_read, "number value"),
    "correct": (_correct, "number value"),
    "exchange": (_exchange, "number final serial dials"),
    "plan": (rounds.plan, ""),
    "round": (_round, "file"),
    "bill": (_bill, ""),
    "pay": (_pay, "number amount method"),
    "reverse": (payments.reverse, "number payment reason"),
    "refund": (_refund, "number amount"),
    "pull": (_pull, "url"),
    "statements": (statements.load, "folder"),
    "unmatched": (_unmatched, ""),
    "assign": (suspense.assign, "item number"),
    "mandate": (debits.set_mandate, "number sort_code bank_account"),
    "debits": (debits.request, ""),
    "collected": (_collected, "file"),
    "arrears": (_arrears, ""),
    "close": (_close, "month"),
    "watch": (_watch, ""),
    "complain": (complaints.receive, "number topic text"),
    "answer": (_answer, "complaint verdict"),
    "complaints": (_complaints, ""),
    "outage": (outages.report, "street start end"),
    "year": (_year, "first"),
}


def main(argv=None):
    parser = argparse.ArgumentParser(prog="wellhead")
    parser.add_argument("--data", required=True)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, arguments) in COMMANDS.items():
        own = commands.add_parser(name)
        for argument in arguments.split():
            own.add_argument(argument)
    args = parser.parse_args(argv)
    function, arguments = COMMANDS[args.command]
    try:
        output = function(Company(args.data), *(getattr(args, each) for each in arguments.split()))
    except WellheadError as error:
        print(error, file=sys.stderr)
        return 1
    if output:
        print(output)
    return 0
