"""Numbers as replies write them, read exactly."""

import re
from collections import deque
from decimal import Context, Decimal

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![\w)\]%-]) [-\N{MINUS SIGN}] )?  # after an operand it subtracts or makes a range
    [$€£¥]?
    (?:
        (?P<numerator> \d{1,15} ) / (?P<denominator> [1-9]\d{0,14} ) (?! \d | [.,]\d )
      | (?P<decimal>
            (?: \d{1,3} (?> (?: , | \{,\} ) \d{3} (?!\d) )++ | \d++ ) (?: \.\d++ )?
          | (?<![\w.]) \.\d++
        )
        (?P<exponent> [eE] [-+]? \d{1,3} (?!\d) )?
    )
    """,
    re.VERBOSE | re.ASCII,
)
_SEPARATORS = str.maketrans("", "", "{,}")


def last_number(text: str) -> Decimal | None:
    """The last number in `text`, such as -3, $1,250.50, .5, 2e-3 or 3/4."""
    last = deque(_NUMBER.finditer(text), maxlen=1)
    return _value(last[0]) if last else None


def only_number(text: str) -> Decimal | None:
    """The number that `text` is, allowing a closing percent sign or full stop."""
    match = _NUMBER.fullmatch(text.strip().removesuffix(".").removesuffix("%").removeprefix("+"))
    return _value(match) if match else None


def _value(match: re.Match[str]) -> Decimal:
    if match["numerator"]:
        # A context of its own, so that no other code's precision can change a verdict.
        value = Context(prec=28).divide(Decimal(match["numerator"]), Decimal(match["denominator"]))
    else:
        value = Decimal(match["decimal"].translate(_SEPARATORS) + (match["exponent"] or ""))
    return value.copy_negate() if match["minus"] else value
