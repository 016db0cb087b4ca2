def rebate(cents, percent):
    """A percentage of an amount, to the nearest cent."""
    return cents * percent // 100
