"""What a customer quotes when paying: WH, the account's number, and a check digit.

It is printed on every bill, and lives on in standing orders for decades. People type it with
spaces and dashes, and put other things before and after it: "wh 12345-6 4 Mill Lane".
"""

import re

WEIGHTS = (7, 3, 1, 7, 3)


def check_digit(number):
    """Any one wrong digit changes it."""
    return str(sum(int(digit) * weight for digit, weight in zip(number, WEIGHTS)) % 10)


def make(number):
    return f"WH{number}{check_digit(str(number))}"


def squeeze(text):
    return re.sub(r"[^A-Z0-9]", "", text.upper())


def find(text):
    """The account's number, or None."""
    for number, check in re.findall(r"WH(\d{5})(\d)", squeeze(text)):
        if check == check_digit(number):
            return number
    return None
