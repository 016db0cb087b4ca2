"""Fetches payments from the bank's API.

An answer covers whole days, up to the moment of asking. It comes in pages, all cut from the list
as it stood when the first was asked for. The connection is poor, and often drops between pages.
"""

import json
import urllib.parse
import urllib.request

from . import dates, receipts

# A weekend's payments can appear as late as Tuesday, under their own dates.
LOOK_BACK = 4


class Bank:
    def __init__(self, url):
        self.url = url

    def page(self, since, cursor):
        query = urllib.parse.urlencode({"since": since} | ({"cursor": cursor} if cursor else {}))
        with urllib.request.urlopen(f"{self.url}?{query}", timeout=30) as response:
            return json.load(response)


def _line(item):
    return receipts.Line(item["date"], item["amount"], item["counterparty"], item["reference"])


def _pages(bank, since):
    cursor = None
    while True:
        page = bank.page(since, cursor)
        yield [_line(item) for item in page["items"]]
        cursor = page["next"]
        if cursor is None:
            return


def pull(company, bank):
    since = dates.plus(company.notes.read("bankfeed", company.today()), -LOOK_BACK)
    tally = receipts.Tally()
    for lines in _pages(bank, since):
        receipts.post(company, lines, tally)
    company.notes.write("bankfeed", company.today())
    return tally
