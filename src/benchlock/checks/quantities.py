"""Numbers as replies write them, read whole or not at all."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

from benchlock.core.patterns import on_first_use

_UNREADABLE = "\N{REPLACEMENT CHARACTER}"
"""Stands for a quantity that is no plain number, such as a root."""
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALE = "|".join(_SCALES)
_BRACES = r"\{(?>[^{}]|\{(?>[^{}]|\{[^{}]*+\})*+\})*+\}"
_ARGUMENT = r" ?(?:\{ ?(-?[\d.,]++) ?\}|(\d))"
_EXPONENT = r"\^ ?(?:\{ ?-?\d ?\}|\(-?\d\)|-?\d(?!\d))"


def _fraction(match: re.Match[str]) -> str:
    top, bottom = match[3] or match[4], match[5] or match[6]
    negative = f"{top}{bottom}".count("-") == 1
    if match[1] and negative:
        return _UNREADABLE
    sign = "-" if negative != bool(match[2]) else ""
    return f"{match[1] or ''}{' ' * bool(match[1])}{sign}{top.lstrip('-')}/{bottom.lstrip('-')}"


def _decomposed(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


_MORE_SCALES = {"lakh": " hundred thousand", "万": "e4", "萬": "e4", "亿": "e8", "億": "e8"}
# These come first, and keep a sign, a base or a scale from being passed over.
_QUALIFIERS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?![0-9])\d", lambda match: str(int(match[0]))),
    (r"\N{ARABIC DECIMAL SEPARATOR}", "."),
    (r"\N{NON-BREAKING HYPHEN}|(?<![\d)] )\b[Mm]inus (?=\$?\d)|[负負](?=\d)", "-"),
    (r"(?<![\w)}*])(?:\$-\$|-(\*\*|\\boxed\{))(?=\d)", r"\1-"),
    (r"(?<=\d)\*\*(?=-?\d)", "^"),
    (rf"(?<=\d)(?:\*\*|\}}?\$|\}}|\\\))(?= (?i:{_SCALE})\b)", ""),
    (r"(?<=\d) ?(lakh|[万萬亿億])s?(?![\d千百万亿])", lambda match: _MORE_SCALES[match[1]]),
    (
        r"(?<=[\d)])(?:_\{?\d++\}?|_\{?\\text\{\w++\}|[₀-₉]++| \(?(?:in )?base \d++)"
        r"|(?<=\d) ?(?:dozen|crore|quadrillion|[‰十百千万萬亿億])\d*+|\b0[box][\dA-Fa-f]++"
        r"|±(?= ?\d)",
        _UNREADABLE,
    ),
]
# In this order, they turn LaTeX and Unicode into the plain forms that `_NUMBER` reads.
_REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<=\d)(?=[¼-¾⅐-⅞])", " "),
    (r"[⁰¹²³⁴-⁹]++\N{FRACTION SLASH}[₀-₉]++", lambda match: f" {_decomposed(match)}"),
    (r"[⁻⁰¹²³⁴-⁹]++", lambda match: f"^{_decomposed(match)}"),
    (r"[₀-₉]++", ""),
    (r"[^\x00-\x7f]++", _decomposed),
    (r"[\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}]|\b[Nn]egative (?=\$?\d)", "-"),
    (r"\N{FRACTION SLASH}", "/"),
    (r"\\!|\\(?=[$%])|\\left|\\right", ""),
    (r"\{([,.])\}", r"\1"),
    (r"(?<=\d),\\[, ](?=\d{3})", ","),
    (r"\\(?:text|math)(?:bf|rm|it)?\{([^{}]*+)\}", r"\1"),
    (r"(?>\\[,;: ]|[~ \t])++", " "),
    (r"\\times|\\cdot|\N{MULTIPLICATION SIGN}|\N{MIDDLE DOT}", "*"),
    (rf"(?:(\d) ?|(-) ?)?\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}", _fraction),
    (rf"\\(?:[dtc]?frac|binom|sqrt(?:\[\w\])?|overline|bar|dot)(?:{_BRACES}){{1,2}}", _UNREADABLE),
    (r"(?:\\sqrt|\bsqrt|√|∛) ?(?:\([^()]*+\)|[\d.]*+)|\\pi\b|π|\\infty|∞", _UNREADABLE),
    (r"\^ ?\{?\\circ\}?", "°"),
    # The digits of a unit or a name: m^2, cm3, x_1, CO2.
    (rf"(?:(?<=[A-Za-z]{{2}})|(?<=[msK])) ?{_EXPONENT}|(?<=[ \dckm]m)[23]\b", ""),
    (r"(?<=[A-Za-z])_(?:\{\w++\}|\d++)|(?:(?<=\b[A-Z])|(?<=\b[A-Z]{2}))\d(?![\d.,]?\d)", ""),
    (r"10\^(?:\{ ?([-+]?\d{1,3}) ?\}|\(([-+]?\d{1,3})\))", r"10^\1\2"),
    (rf"\^ ?(?:{_BRACES}|\([^()]*+\))", f"^{_UNREADABLE}"),
]

_DECIMAL = r"""(?:
    (?: [1-9]\d{0,2} (?: (?> ,\d{3}(?!\d) )++ | (?> [ '\u2019]\d{3}(?![\d/]) )++ )
      | [1-9]\d? (?: ,\d\d ){1,4} ,\d{3}(?!\d)  # lakhs and crores
      | \d++ ) (?: \.\d++ )?
    | (?<![\w.]) \.\d++ )"""
_NUMBER = on_first_use(
    rf"""
    (?P<minus> (?<![\w)\]}}%-]) - )?  # after an operand it subtracts or makes a range
    [$€£¥₹]?
    (?: (?: (?P<whole> {_DECIMAL} ) (?: \ and\ | [ ] ) )?
        (?P<top> {_DECIMAL} ) \ ?/\ ? (?P<bottom> {_DECIMAL} )
      | 10\^ (?P<power> [-+]?\d{{1,3}} )
      | (?P<decimal> {_DECIMAL} )
        (?: (?: [eE] | \ ?[*x]\ ?10\^ ) (?P<exponent> [-+]?\d{{1,3}} ) )?
    )
    (?P<scales> (?: [ -] (?i: {_SCALE} ) \b ){{0,2}} )
    | (?P<unreadable> {_UNREADABLE} )
    """,
    re.VERBOSE | re.ASCII,
)
# With one of these before it or after it, a number is only a part of something.
_BEFORE = on_first_use(
    rf"""(?: \d[.,:_] | \^\ ?[-+]? | [\w)}}]/ | \}}\{{ | \d[eE][-+]? | \d | \d\ ?-\ ?
           | [\d)}}{_UNREADABLE}] \ ? [+*x÷±/] \ ? | {_UNREADABLE} \ ?-?\ ?
           | (?i: {_SCALE} ) \ (?: and\ )? | \\(?: pm | div | log | ln | sin | cos | tan ) [ (]?
         ) \Z""",
    re.VERBOSE,
)
_AFTER = on_first_use(r" ?\^|[kKMBi]\b|bn\b|/[a-z]\b(?<![smhgdl])| and a (?:half|quarter|third)\b")


def last_number(text: str) -> Decimal | None:
    r"""The last number in `text`, such as -\$5, 12\,500, 2e-3, \frac{1}{2}, 2½ or 1.8 million.

    None if there is none, or if it is part of something more, such as 2^8, \sqrt{2} or 3:45.
    """
    return value_of(last_match(_qualified(text)), _mixed)


def only_number(text: str) -> Decimal | None:
    """The number that `text` is, allowing a box, math delimiters, a percent sign or a full stop."""
    return value_of(only_match(_qualified(text)), _mixed)


def last_match(text: str) -> re.Match[str] | None:
    text = _plain(text)
    last = deque(_NUMBER.finditer(text), maxlen=1)
    if not last:
        return None
    start, end = last[0].span()
    if _BEFORE.search(text, max(0, start - 16), start) or _AFTER.match(text, end):
        return None
    return last[0]


def only_match(text: str) -> re.Match[str] | None:
    text = _plain(text).strip().removesuffix(".")
    for opening, closing in (("**", "**"), ("$", "$"), (r"\(", r"\)"), (r"\boxed{", "}")):
        if text.startswith(opening) and text.endswith(closing):
            text = text[len(opening) : -len(closing)].strip()
    return _NUMBER.fullmatch(text.removesuffix("%").removeprefix("+").strip())


def _qualified(text: str) -> str:
    for written, plain in _QUALIFIERS:
        text = re.sub(written, plain, text)
    return text


def _plain(text: str) -> str:
    for written, plain in _REWRITES:
        text = re.sub(written, plain, text)
    return text


def value_of(
    match: re.Match[str] | None, mixed: Callable[[Decimal, Decimal, Decimal], Decimal]
) -> Decimal | None:
    if not match or match["unreadable"]:
        return None
    if match["top"]:
        whole, top, bottom = (_decimal(match[part] or "0") for part in ("whole", "top", "bottom"))
        if not bottom:
            return None
        value = mixed(whole, top, bottom)
    else:
        value = _decimal(match["decimal"] or "1")
    exponent = int(match["exponent"] or match["power"] or 0)
    exponent += sum(_SCALES[word] for word in re.findall(r"\w+", match["scales"].lower()))
    return Decimal(f"{'-' * bool(match['minus'])}{value:f}e{exponent}")


def _mixed(whole: Decimal, top: Decimal, bottom: Decimal) -> Decimal:
    """With more digits for a longer fraction, so that no two are rounded to the same."""
    over, under = (Fraction(whole) + Fraction(top) / Fraction(bottom)).as_integer_ratio()
    digits = max(28, over.bit_length() + under.bit_length())
    return Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN).divide(over, under)


def _decimal(digits: str) -> Decimal:
    return Decimal(re.sub(r"[^\d.]", "", digits))
