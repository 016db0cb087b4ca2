"""What a meter probably shows, when nobody has looked."""

from . import dates

# Cubic metres a day, for a property with too short a history.
TYPICAL = {"household": 0.3, "assisted": 0.3, "farm": 2.5}
SHORTEST_HISTORY = 30
LONGEST_HISTORY = 730


def daily_use(account, today):
    actual = account.supply.actual()
    recent = [each for each in actual if dates.between(each.on, today) <= LONGEST_HISTORY]
    if len(recent) >= 2:
        days = dates.between(recent[0].on, recent[-1].on)
        if days >= SHORTEST_HISTORY:
            return max(recent[-1].used - recent[0].used, 0) / days
    return TYPICAL[account.tariff]


def expected_use(account, today):
    """Since the latest reading of any kind."""
    days = dates.between(account.supply.readings[-1].on, today)
    return round(daily_use(account, today) * days)


def reading(account, today):
    return account.supply.showing + expected_use(account, today)
