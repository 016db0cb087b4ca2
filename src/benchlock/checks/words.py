"""Text as words and numerals, so that a part of one is never taken for the whole."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise

from benchlock.core.patterns import on_first_use

ARTICLES = {"a", "an", "the"}
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no spaces between words.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U000323af"
)
TOKEN = on_first_use(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")

# Accents and vowel signs, which `\w` leaves out.
_MARKS = "".join(chr(n) for n in range(0x300, 0x2000) if unicodedata.category(chr(n))[0] == "M")
_HANGUL = "\uac00-\ud7a3"
_LETTER = rf"[^\W\d_⁰¹²³⁴-⁹{UNSPACED}{_HANGUL}]"
# After an operand a hyphen subtracts, joins or makes a range.
_SIGN = rf"(?<!{_LETTER})(?<![\d)\]}}%=<>+-])[-±<>≤≥]|(?<=[=<>])-"
_GROUPED = r"[1-9]\d{0,2}(?:(?>,\d{3}(?!\d))++|(?>[ ']\d{3}(?![\d/]))++)"
_DECIMAL = rf"""(?: (?: {_GROUPED} | (?<!\d,)\d++,\d++(?!,\d) | \d++ ) (?> \.\d++ )*+
    | (?<!{_LETTER})(?<![\d.)])\.\d++ ) (?: [eE][-+]?\d++(?!{_LETTER}) )?"""
_POWER = r"\^(?:[-+]?\d++(?:\.\d++)?|\{[^{}]{1,20}\}|\([^()]{1,20}\))"
_ROOT = r"(?:√|\\sqrt\{?|sqrt\()"
_NUMERAL = on_first_use(
    rf"""(?:{_SIGN})? {_ROOT}?
    (?: 0x[\da-fA-F]++ | 0[bo]\d++ | \d{{1,4}}/\d{{1,2}}/\d{{1,4}}(?!\d) | {_DECIMAL} )
    (?> [:/] {_DECIMAL} | _\d++ | _\{{\d++\}} | {_POWER} | \ \d++/\d++ | \ ?[*x]\ ?10{_POWER}
      | \ ?{_ROOT}{_DECIMAL} | \ ?(?:π|\\pi\b) )*+""",
    re.VERBOSE,
)
_SCALE = (
    r"(?:[ -](?i:dozen|hundred|thousand|[mb]illion|trillion|lakh|crore)\b"
    r"|(?:[kKMB]|bn)\b|[ ]?[十百千万萬亿億])"
)
_HAN_DIGIT = "[一二两三四五六七八九]"
_INDIVISIBLE = on_first_use(
    rf"""{_NUMERAL.pattern} (?>{_SCALE})*+ | {_POWER}
    | {_HAN_DIGIT}? (?> [十百千万萬亿億]++ 零? {_HAN_DIGIT}? )++
    | [\u30a1-\u30fa\u30fc]++  # Katakana spells one word.
    # Hebrew and Arabic write "in", "to" and "and" as the first letter of the next word.
    | (?<!\w) [\u05d1\u05d4\u05d5\u05db\u05dc\u05de\u05e9\u0628\u0641\u0643\u0644\u0648]
    | {_LETTER} (?> _*+ (?: {_LETTER} | [{_MARKS}] | \d++(?>\.\d++)*+ ) )*+
      (?: \+\+ | \+(?!\w) | \# | 't\b )?
    | . [{_MARKS}]++""",
    re.VERBOSE,
)
_KEPT = on_first_use(
    # Punctuation counts inside a numeral, between two, and in names such as C++, C#, A+ and B-.
    rf"""( {_NUMERAL.pattern} (?: [-+*/:;,_|]{{1,2}} (?=\d) )?
    | (?<={_LETTER}) (?: \+{{1,2}} | \# ) (?!\w)
    | (?: (?<=\b[a-z]) | (?<=\bab) ) - (?![\w-]) )""",
    re.VERBOSE,
)
_PLAIN_DECIMAL = on_first_use(r"(-?)((?:(?:0|[1-9]\d*+)(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d{1,3})?)")
_POWERS = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9}
_POWERS |= {"trillion": 12}
_SCALED = on_first_use(
    rf"({_NUMERAL.pattern}) ((?> [ -] (?i:{'|'.join(_POWERS)}) \b )*+)", re.VERBOSE
)
_BEFORE_UNIT = on_first_use(
    r"(?<![A-Za-z\d])\d++(?=°|(?:m|(?i:[kcmn]m|[km]?[glwv]|ms|sec|min|h|hrs?|mph|mi|ft|lbs?|oz"
    r"|[kmg]?hz|[kmgt]b|kwh|[ap]m))\b)"
)
_WRAPPED = on_first_use(
    r"\\(?:boxed|text(?:bf|it|rm)?|math(?:rm|bf|it))\{(?P<latex>(?>[^{}]|\{[^{}]*+\}){0,300}+)\}"
    r"|(?<![A-Za-z\d)*_])(?P<mark>\*{1,3}+|_{1,2}+|`)(?P<markdown>[^\s*_`][^\n*_`]{0,300}+)"
    r"(?<! )(?P=mark)"
)
# Split off, the A of "A-list" would be dropped as an article.
_HYPHEN = on_first_use(rf"(?<={_LETTER})(?<!\b[Aa])[-\N{{EM DASH}}](?=\w)")
_BEFORE_LETTER_A = on_first_use(r"\b(\w++) (?:A\b|a\b(?! \W?\w))")


def _decomposed(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


_SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?![0-9])\d", lambda match: str(int(match[0]))),
    (r"(?<=\d)(?:\N{FULLWIDTH FULL STOP}|\N{ARABIC DECIMAL SEPARATOR})(?=\d)", "."),
    (r"(?<=\d)[⁻⁰¹²³⁴-⁹]++", lambda match: f"^{_decomposed(match)}"),
    (r"(?<=\d)[₀-₉]++", lambda match: f"_{_decomposed(match)}"),
    (r"(?<=\d)(?=[¼-¾⅐-⅞])", " "),
    (r"[¼-¾⅐-⅞\u00a0\u2009\u202f]", _decomposed),
    (r"\N{FRACTION SLASH}", "/"),
    (r"\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    (r"[\N{MINUS SIGN}\N{EN DASH}\u2010\u2011\N{FULLWIDTH HYPHEN-MINUS}]", "-"),
    (r"\\(?=[$%])|\\!", ""),
    (r"(?<=\d)(?:\{,\}|\\,)(?=\d{3})", ","),
    (r"(?<=\d) ?(?:\\times|\\cdot|\N{MULTIPLICATION SIGN}) ?(?=10\^)", "*"),
    (r"\^\{(-?\d++)\}", r"^\1"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\{(-?[\d.]++)\}\{([\d.]++)\}", r"\1/\2"),
    (r"(?:\b[Nn]egative |(?<!\d )\b[Mm]inus |[负負])(?=\$?\d)", " -"),
    (rf"(?<!{_LETTER})(?<![\d)])-([$€£¥₹]|\*\*)(?=\d)", r"\1-"),
]


def contains(text: str, target: str) -> bool:
    """Whether `target` occurs in `text`, and neither starts nor ends inside a word or a numeral."""
    text, target = _in_one_spelling(text, target)
    if target not in text:
        return False
    inside = bytearray(len(text) + 1)
    for unit in _INDIVISIBLE.finditer(text):
        inside[unit.start() + 1 : unit.end()] = b"\1" * (len(unit[0]) - 1)
    # The hyphen of 1939-1945 is no sign.
    start, is_signed = -1, bool(re.match(r"-\d", target))
    while (start := text.find(target, start + 1)) >= 0:
        is_split = inside[start] or inside[start + len(target)]
        if not is_split and (not is_signed or inside[start + 1]):
            return True
    return False


def token_f1(answer: str, targets: Sequence[str]) -> float:
    """The best F1, from 0 to 1, of the answer's tokens against one target's, as in SQuAD.

    Case, English articles and punctuation are ignored, but a numeral keeps its sign and its point.
    Where a script has no spaces, each character is a token.
    """
    pairs = [_in_one_spelling(answer, target) for target in targets]
    # A hyphen may stand for nothing, as in "e-mail", or for a space, as in "Jean-Paul".
    pairs += [(_HYPHEN.sub(" ", given), _HYPHEN.sub(" ", wanted)) for given, wanted in pairs]
    return max(_overlap(*pair) for pair in dict.fromkeys(pairs))


def with_only(numbers: Sequence[str], text: str) -> str:
    """`text` with a word in the place of each numeral that is not one of `numbers`."""
    known = {_by_value(_respelled(each)): each for each in numbers}

    def kept(match: re.Match[str]) -> str:
        return known.get(_by_value(match[0]), "number")

    return re.sub(f"{_NUMERAL.pattern}(?>{_SCALE})*+", kept, _respelled(text), flags=re.VERBOSE)


def is_numeral(text: str) -> bool:
    return bool(_NUMERAL.fullmatch(_respelled(text)))


def f1(given: Counter[str], wanted: Counter[str]) -> float:
    total = given.total() + wanted.total()
    return 2 * (given & wanted).total() / total if total else 1.0


def is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def _overlap(answer: str, target: str) -> float:
    # If either side writes "Vitamin A", an "a" after "vitamin" is no article on both.
    lettered = {word.casefold() for word in _BEFORE_LETTER_A.findall(f"{answer}\n{target}")}
    return f1(_tokens(answer, lettered), _tokens(target, lettered))


def _tokens(text: str, lettered: set[str]) -> Counter[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    parts = _KEPT.split(text)
    parts[::2] = ("".join(each for each in part if not is_punctuation(each)) for part in parts[::2])
    words = TOKEN.findall("".join(parts))
    kept = [
        word
        for before, word in pairwise(["", *words])
        if word not in ARTICLES or (word == "a" and before in lettered)
    ]
    # A target such as "A" or "?" keeps what it has, or an empty answer would match it.
    return Counter(kept or words or text.split())


def _in_one_spelling(text: str, target: str) -> tuple[str, str]:
    def unwrapped(match: re.Match[str]) -> str:
        inside = match["markdown"] or match["latex"]
        before = match.string[max(0, match.start() - 2) : match.start()].rstrip(" ")
        after = match.string[match.end() : match.end() + 2].lstrip(" ")
        # Two numbers must not become one.
        joins = (before[-1:].isdigit() and inside[:1].isdigit()) or (
            inside[-1:].isdigit() and (after[:1].isdigit() or after == "\\b")
        )
        # The marks of a target such as __init__ are no markup.
        return match[0] if joins or (match["mark"] and match["mark"][0] in target) else inside

    def plain(written: str) -> str:
        # Twice, for \boxed{\text{...}}.
        written = _respelled(_WRAPPED.sub(unwrapped, _WRAPPED.sub(unwrapped, written)))
        return _BEFORE_UNIT.sub(r"\g<0> ", re.sub("[₀-₉]++", _decomposed, written))

    text, target = plain(text), plain(target)
    # After a word a numeral may be a name: Python 3.10 is not Python 3.1.
    if not re.match(r"\W*+\d", target):
        return text, target
    return _SCALED.sub(_multiplied, text), _SCALED.sub(_multiplied, target)


def _multiplied(match: re.Match[str]) -> str:
    """One spelling for 2 million and 2,000,000."""
    value = _by_value(match[1])
    power = sum(_POWERS.get(word, 0) for word in re.findall(r"\w++", match[2].casefold()))
    scaled = f"{value}e{power}"
    return _by_value(scaled) if power and _PLAIN_DECIMAL.fullmatch(scaled) else value + match[2]


def _respelled(text: str) -> str:
    for written, plain in _SPELLINGS:
        text = re.sub(written, plain, text)
    return text.strip()


def _by_value(numeral: str) -> str:
    """One spelling for 1,250.50 and 1.2505e3. Any other numeral, such as 007, stays as it is."""
    digits = re.sub(rf"(?<![\d.]){_GROUPED}", lambda match: re.sub(r"\D", "", match[0]), numeral)
    if not (plain := _PLAIN_DECIMAL.fullmatch(digits)):
        return numeral
    value = f"{Decimal(plain[2]):f}"
    return plain[1] + (value.rstrip("0").removesuffix(".") if "." in value else value)
