"""The year's measures of service, for the board. A year runs from April to March."""

from collections import Counter

from . import complaints, outages


def _percent(part, whole):
    return round(100 * part / whole, 1) if whole else None


def _of_customers(accounts):
    supplied = [account for account in accounts if account.is_open]
    by_debit = sum(account.mandate is not None for account in supplied)
    return {
        "properties": len(supplied),
        "by_tariff": dict(Counter(account.tariff for account in supplied)),
        "paying_by_debit": _percent(by_debit, len(supplied)),
    }


def _of_bills(accounts, start, end):
    issued = estimated = 0
    for account in accounts:
        guessed = {each.on for each in account.supply.readings if each.source == "estimate"}
        for bill in account.bills:
            if start <= bill.on <= end:
                issued += 1
                estimated += bill.on in guessed
    return {"bills": issued, "estimated": _percent(estimated, issued)}


def _of_complaints(company, start, end):
    received = [each for each in complaints.every(company) if start <= each.received <= end]
    late = sum(each.is_late(company.today()) for each in received)
    return {
        "complaints": len(received),
        "upheld": sum(each.upheld for each in received),
        "answered_in_time": _percent(len(received) - late, len(received)),
    }


def year(company, first):
    start, end = f"{first}-04-01", f"{int(first) + 1}-03-31"
    accounts = [company.account_on(number, end) for number in company.numbers()]
    measures = _of_customers(accounts) | _of_bills(accounts, start, end)
    lost = outages.minutes_lost(company, start, end)
    measures["minutes_without_water"] = round(lost / max(measures["properties"], 1), 1)
    return measures | _of_complaints(company, start, end)
