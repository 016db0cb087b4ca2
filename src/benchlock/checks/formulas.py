"""A reply's final answer as one formula in plain LaTeX, with its units and bases set apart."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

# A unit's other names follow its first.
_UNITS = {
    name: names[0]
    for names in map(
        str.split,
        [
            "mm millimeter millimetre",
            " cm centimeter centimetre",
            " m meter metre",
            "km kilometer kilometre",
            " inch inches",
            " ft foot feet",
            " yd yard",
            " mi mile",
            "mg milligram",
            " g gram",
            " kg kilogram",
            " lb pound",
            " oz ounce",
            " ml milliliter millilitre",
            "l liter litre",
            " gal gallon",
            " ms millisecond",
            " s sec second",
            " min minute",
            " h hr hour",
            "day",
            " week",
            " month",
            " yr year",
            " cent",
            " dollar",
            " rad radian",
            " deg degree",
            " a.m",
            " p.m",
        ],
    )
    for name in names
}
# Units that add up to one quantity, as in 5 feet 6 inches. Each list starts with its largest.
_MIXED = ["yr month week day h min s", "mi yd ft inch", "km m cm mm", "lb oz", "kg g", "l ml"]
_MIXED += ["dollar cent"]
_PARTS = {pair for each in _MIXED for pair in combinations(each.split(), 2)}
_SHORT = [name for name in _UNITS if len(name) in (2, 3) and name.isalpha()]
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6}
_SCALES |= {"crore": 10**7, "billion": 10**9, "trillion": 10**12, "万": 10**4, "亿": 10**8}
_SCALE = "|".join(_SCALES)
_BASE_NAMES = "two three four five six seven eight nine ten eleven twelve"
_BASES = {name: str(base) for base, name in enumerate(_BASE_NAMES.split(), start=2)}
_BASES |= {"0b": "2", "0o": "8", "0x": "16"}

_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_STATEMENT = re.compile(
    r"(?:(?P<final>final |最终)|\b|(?=答))(?:answer|答案)"
    r"(?: (?:to|for) (?:the|this|your) \w++)?(?: (?:is|would be|will be|must be)\b|[是为]| ?[:=\n])"
    r"[\s:]*+(?:(?:therefore|thus|approximately|about|exactly|simply),? )?",
    re.IGNORECASE,
)
_CORRECTION = re.compile(r"(?i)\b(?:wait|actually|correction)\b")
_RETRACTION = re.compile(
    r"(?i)(?: [a-z]++(?=\.))?\W*+(?:(?:but|wait|hmm+|oh|oops|no|sorry|actually|hold on)\W++){0,4}"
    r"(?:(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct)|a mistake)"
    r"|I (?:was wrong|made an? (?:mistake|error))|scratch that|correction:|wait,? no[,.]|no,? wait"
    r"|(?:actually|no|wait),? (?=(?:it|the (?:correct )?answer)(?:'s| is| should be) [-$\d]))"
)
_DENIAL = re.compile(
    r"(?i)(?:\b(?:(?P<answer>answer)|it|that|result)"
    r"(?:(?::| is|'s)(?: \w+ly)? not| isn't| (?:cannot|can't) be)"
    r"|(?:,| and|\() ?not) (?:\$|\\\()?\Z"
)
_BOUNDS = {
    words: sign
    for sign, phrases in {
        r"\geq": "at least,no less than,no fewer than,or more",
        r"\leq": "at most,no more than,up to,or less,or fewer",
        ">": "more than,greater than,over,above",
        "<": "less than,fewer than,under,below",
    }.items()
    for words in phrases.split(",")
}
_BOUND = re.compile(
    rf"(?P<lead>{_STATEMENT.pattern}|\\boxed\{{)"
    # "Over 6 hours she walks ..." opens a sentence.
    r"(?!(?:over|under|above|below) \S++ \w++,? \w)"
    r"(?:(?P<number>-?\d[\d.,]*+) (?=(?:\\text\{ ?)?or))?"
    rf"(?:\\text\{{ ?)?(?P<words>{'|'.join(_BOUNDS)})\b(?: ?\}}(?=\}}| ?-?\d))?"
    r"(?(number)| ?(?:\$(?=[\d.,]++(?!\$)))?(?=[-$\d\\]))",
    re.IGNORECASE,
)
_CIRCUMSTANCE = re.compile(
    r"(?i)\$?(?: [a-z]++){0,2}? (?:from|per|using|(?:by|after) \w+ing"
    r"|(?:for|in|on|with|across) (?:the|all|each|every|her|his|their|these|those)) \$?"
)
_EXPLANATION = re.compile(r"(?i)\n[ \t]*+(?:explanation|reason(?:ing)?|check|verification|note):")
_GOES_ON = re.compile(r" (?!since|because|as\b)[a-z]++ \w")
_JOINED = re.compile(
    r"(?i)[\s$,;]*+(?>(?:and|or)\b[\s$,]*+)*+(?:\w ?= ?)?"
    r"|(?:\$?\.(?= (?:or|but|it)\b))?[\s$,;(]*+(?:(?:and|or|but|though),? )?"
    r"(?>(?:maybe|perhaps|possibly|probably|alternatively"
    r"|(?:it )?(?:could|might|may)(?: also)? be)\b[\s$,]*+)++(?:\w ?= ?)?"
)
_PIECE = re.compile(
    r"""\$\$ (?P<display> [^$]++ ) \$\$
    | \\[(\[] (?P<bracketed> (?> [^\\] | \\\\ | \\(?![()\[\]]) )++ ) \\[)\]]
    # In "$5 and $6" the signs are prices.
    | (?<![\\\d]) \$ (?! [\d.,]++ \ [A-Za-z]{2} ) (?P<inline> (?> \\\$ | [^$\n] )++ ) \$ (?!\d)
    | \n | [\u3000-\u9fff]++
    | (?> \\[A-Za-z]++\{[^{}\n]{0,80}\} | \\[^(\[\n] | [^\s$\\\u3000-\u9fff] )++""",
    re.VERBOSE,
)
_PROSE = re.compile(
    r"\W*+(?!(?:sqrt|pi|sin|cos|tan|log|ln)\b)[^\W\d_]{2,}+(?>['./-][^\W\d_]++)*+(?:\^?[23])?\W*+"
    r"|[aAI]|\n|[\u3000-\u9fff]++|[^\w\\()\[\]{}<>=+*/^%|±≈≤≥√∞÷\N{MULTIPLICATION SIGN}-]++"
)
_VALUE = re.compile(r"\d|\\[a-z]|[π∞¼-¾⅐-⅞]|\bpi\b")
_SUFFIX = re.compile(rf"(?i) ?(?:\\?%|percent\b|(?:{_SCALE})(?![a-z])|\(?(?:in )?base \d++\)?)")
_WORD = re.compile(r" ((?:[ap]\.m|[A-Za-z]++)(?:\^?[23²³])?(?:/[a-z]++)?)")


class Formula(NamedTuple):
    latex: str
    units: frozenset[str]
    """Those of them that are known by name."""
    bases: tuple[str, ...]


class _Span(NamedTuple):
    text: str
    start: int
    end: int


def final_answer(reply: str) -> str | None:
    """The last box, or else the answer that the reply states, or else the formula that it ends on.

    A "final answer" that is stated after the last box outranks it.
    """
    # An empty box repeats the instructions.
    text = re.sub(r"\\boxed\{\s*+\}", "", _without_markdown(reply))
    boxes = list(_boxes(text))
    if boxes and boxes[-1].end > len(text):
        return None
    if boxes and (retraction := _RETRACTION.match(text, boxes[-1].end)):
        text, boxes = text[retraction.end() :], []
    after = boxes[-1].end if boxes else 0
    boxes = [box for box in boxes if not ((denial := _denial(text, box)) and denial["answer"])]
    statements = [each for each in _STATEMENT.finditer(text, after) if each["final"] or not boxes]
    spans = list(_formulas(text[after:], after, {each.end() for each in statements}))
    spans = _undenied(text, spans)
    places = {span.start: place for place, span in enumerate(spans)}
    for statement in reversed(statements):
        starts = (statement.end(), statement.end() + text.startswith("$", statement.end()))
        place = next((places[start] for start in starts if start in places), None)
        if place is not None and _stands(statement, spans[place], spans[-1]):
            return _listed(text, spans[place:], 1)
    if boxes:
        return _listed(text, boxes[::-1], -1)
    # In "58 is the value of n" the answer is not n.
    valued = [span for span in spans if _VALUE.search(span.text)]
    if statements and re.fullmatch(r"\w++\.?", word := text[statements[-1].end() :].strip()):
        return word.removesuffix(".")
    if len(words := text.split()) == 1 and not valued:
        return words[0].removesuffix(".")
    if statements:
        valued = _up_to_answer(statements[-1], valued)
    return _listed(text, (valued or spans)[::-1], -1) if spans else None


def _denial(text: str, span: _Span) -> re.Match[str] | None:
    return _DENIAL.search(text, max(0, span.start - 40), span.start)


def _undenied(text: str, spans: list[_Span]) -> list[_Span]:
    """Without the 42 of "41, not 42". "The answer is not 42" rules out every 42 before it too."""
    kept, ruled_out = [], set()
    for span in reversed(spans):
        value = span.text.rpartition("=")[2].strip()
        if (denial := _denial(text, span)) and denial["answer"]:
            ruled_out.add(value)
        if not denial and value not in ruled_out:
            kept.append(span)
    return kept[::-1]


def _up_to_answer(statement: re.Match[str], spans: list[_Span]) -> list[_Span]:
    """Where it states a sentence: without a later explanation, or the 9 of "$18 from 9 eggs"."""
    text = statement.string
    explanation = _EXPLANATION.search(text, statement.end())
    end = explanation.start() if explanation else len(text)
    stated = [span for span in spans if statement.end() <= span.start < end]
    if not stated or _CORRECTION.search(text, statement.end()):
        return spans
    last = stated[-1]
    if stated[1:] and "=" not in last.text:
        return stated[:-1] if _CIRCUMSTANCE.fullmatch(text, stated[-2].end, last.start) else stated
    return stated


def _stands(statement: re.Match[str], stated: _Span, last: _Span) -> bool:
    """Whether what it states is neither taken back nor the first step of some working."""
    text = statement.string
    if _CORRECTION.search(text, statement.end(), last.start):
        return False
    if stated == last or statement["final"] or not re.search("[:\n]", statement[0]):
        return True
    is_numbered = "\n" in statement[0] and text.startswith(". ", stated.end)
    return not (is_numbered or "=" in stated.text or _GOES_ON.match(text, stated.end))


def _without_markdown(text: str) -> str:
    # In "Answer: there are **58** ways" the bold part is what is stated.
    text = re.sub(r"(?i)(answer\W{0,2}:)[^\n\d$\\]{3,80}?\w \*\*(?=-?\$?\d)", r"\1 ", text)
    text = re.sub(r"(?i)\\text(?:bf)?\{(?:final )?answer:? ?\}:?", "", text)
    text = re.sub(r"(?<=[\d)])\*\*(?=-?[\d(])|(?<=\b[a-z])\*\*(?=\d++(?!\d|\*\*))", "^", text)
    text = re.sub(r"(?m)\*\*|__|`|^[ \t]*+(?:[-*]|#++) (?=.)|</?(?:b|strong|answer)>", "", text)
    text = re.sub(r"(?<!\S)[*_]([^\s*_]++)[*_](?!\w)", r"\1", text)
    text = re.sub(r"[\uff01-\uff5e]", _decomposed, text)
    text = re.sub(r"(?![0-9])\d", lambda match: str(int(match[0])), text)
    text = re.sub(r"(?i)(?:\bnegative |(?<![\d$] )\bminus )(?=\d)", "-", text)
    text = re.sub(r"(?<![\d.])(\d++) and a half\b", r"\1.5", text)
    text = re.sub(r"[\N{MINUS SIGN}\N{EN DASH}]", "-", text).replace("\u2019", "'")
    return _BOUND.sub(_inequality, text).strip()


def _inequality(bound: re.Match[str]) -> str:
    """An answer of "at least 12" is a range, and not the number."""
    sign = _BOUNDS.get(bound["words"].casefold(), "")
    return f"{bound['lead']}x {sign} {bound['number'] or ''}"


def _boxes(text: str) -> Iterator[_Span]:
    """One that is never closed ends past the text."""
    end = 0
    while box := _BOX.search(text, end):
        depth, end = 1, len(text) + 1
        for brace in re.compile(r"\\.|[{}]").finditer(text, box.end()):
            if not (depth := depth + (brace[0] == "{") - (brace[0] == "}")):
                end = brace.end()
                break
        yield _Span(text[box.end() : end - 1] + _suffix(text, end), box.start(), end)
        if depth:
            return


def _formulas(text: str, offset: int, breaks: set[int]) -> Iterator[_Span]:
    """Those in delimiters, and each run of words that are not prose. A run ends at `breaks`."""
    # So that "Answer:58" is two words.
    letters = list(text)
    for place in breaks:
        letters[place - offset - 1] = "\n"
    text, start, end = "".join(letters) + "\n", None, 0

    def span(formula: str, start: int, end: int) -> _Span:
        return _Span(formula + _suffix(text, end), offset + start, offset + end)

    for piece in _PIECE.finditer(text):
        word = piece[0]
        is_bare = not piece.lastgroup and (word[0] == "\\" or not _PROSE.fullmatch(word))
        is_aside = word[0] == "(" and text[end - 1].isdigit() and not re.match(r"\([a-z]\W", word)
        if start is not None and (not is_bare or is_aside or text[end - 1] in ".;:?"):
            # A hyphen or a bracket may belong to the prose around it.
            run = re.sub(r"(?<=\d)-[A-Za-z]{2}.*", "", text[start:end]).rstrip(".,;:?!-( ")
            run = run.removesuffix(")") if run.count(")") > run.count("(") + run.count("[") else run
            if re.search(r"[\w∞]", run):
                yield span(run, start, start + len(run))
            start = None
        if piece.lastgroup:
            yield span(piece[piece.lastgroup].strip().rstrip(".,"), *piece.span())
        elif is_bare:
            start, end = piece.start() if start is None else start, piece.end()


def _suffix(text: str, end: int) -> str:
    """The words after a formula that change its value, or name its unit."""
    end += next((len(each) for each in ("$", r"\)") if text.startswith(each, end)), 0)
    if found := _SUFFIX.match(text, end):
        return f" {found[0].strip()}"
    word = _WORD.match(text, end)
    return rf" \text{{{word[1]}}}" if word and _unit(word[1]) else ""


def _listed(text: str, spans: list[_Span], step: int) -> str:
    """The first span, and those that stand beside it as "3 or 4" do. `step` is -1 going back."""
    listed = spans[:1]
    for span in spans[1:]:
        first, second = (listed[-1], span)[::step]
        between = re.sub(
            r"\\[()\[\]]|\\q?quad|\\text|\\[, ]|[{}]", " ", text[first.end : second.start]
        )
        is_box = text.startswith((r"\boxed", r"\fbox"), span.start)
        is_hedge = is_box and len(between) < 70 and re.search(r"\bor\b", between)
        is_joined = _JOINED.fullmatch(between) and (is_box or re.search("[a-z,]", between))
        is_part = re.fullmatch(r"(?i) ?[a-z]++\.?,?(?: and)? ", between) and _mixed(
            f"{first.text} {second.text}"
        )
        if _CORRECTION.search(between) or not (is_hedge or is_joined or is_part):
            break
        listed.append(span)
    return ", ".join(dict.fromkeys(span.text for span in listed[::step]))


def _decomposed(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _recurring(match: re.Match[str]) -> str:
    whole, fixed, repeated = match[1] or "0", match[2], match[3] or match[4]
    bottom = "9" * len(repeated) + "0" * len(fixed)
    return rf"({whole}.{fixed or 0} + \frac{{{repeated}}}{{{bottom}}})"


_TEXT = r"\\(?:text(?:bf|rm|it|normal)?|math(?:rm|bf|it)|mbox)[ ]?"
_NOTATION: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\\!|\\?\$|\\displaystyle|\\left(?![a-z])|\\right(?![a-z])|[€£¥₹]", ""),
    (_TEXT + r"\{ ?(-?\.?\d[^{}]*+)\}", r"\1"),
    (_TEXT + rf"\{{ ?((?i:and|or|percent|{_SCALE})\b|\\%)([^{{}}]*+)\}}", r" \1\2 "),
    (r"(?>(?<!\\)\\[,;: ]|\\q?quad|[~\s])++", " "),
    (r"\^\{" + _TEXT + r"\{(?:st|nd|rd|th)\}\}", ""),
    (r"(\\[dt]?frac) ?(\d) ?(\d)", r"\1{\2}{\3}"),
    (r"[⁻⁰¹²³⁴-⁹]++", lambda match: f"^{{{_decomposed(match)}}}"),
    (r"[₀-₉]++", lambda match: f"_{{{_decomposed(match)}}}"),
    (r"[¼-¾⅐-⅞]", lambda match: r"\frac{{{}}}{{{}}}".format(*re.split(r"\D", _decomposed(match)))),
    (r"\N{MINUS SIGN}", "-"),
    (r"\N{MULTIPLICATION SIGN}|\N{MIDDLE DOT}|(?<=\d) ?x ?(?=10\^)", r" \\times "),
    (r"°(?: ?[CF]\b)?", r"^\\circ"),
    (r"π|(?<![\\A-Za-z])pi\b", r"\\pi "),
    (r"√ ?(?:([\d.]++|[a-z])|\(([^()]*+)\))", r"\\sqrt{\1\2}"),
    (r"(?<![\\A-Za-z])(?=(?:sin|cos|tan|log|ln)\b)", r"\\"),
    (r"\{([,.])\}", r"\1"),
    (r"(?<![\d.^_])[1-9]\d{0,2}(?> \d{3}(?![\d/]))++", lambda match: match[0].replace(" ", "")),
    (r"(?<=\d) (\d++)/(\d++)", r"\\frac{\1}{\2}"),
    (r"(?<![\w.])(?=\.\d)", "0"),
    (r"(?<!\d)(\d++)\.(\d*+)\\(?:overline|bar|dot) ?(?:\{(\d++)\}|(\d))", _recurring),
    (r"(?<![\w.])(\d++(?:\.\d++)?)[eE]\+?(-?\d++)(?![\w.])", r"(\1 \\times 10^{\2})"),
    (r"\^ ?(-\d++|\d{2,}+)", r"^{\1}"),
    (
        rf"(?i)(?<=[\d}}]) ?({_SCALE})(?![a-z])",
        lambda match: rf" \cdot {_SCALES[match[1].lower()]}",
    ),
    (r" ?(?:\\?%|\bpercent\b)", r"\\%"),
    # An exact value outranks the approximation that follows it.
    (r"^((?=[^≈]*?(?:\d|\\pi))[^≈]+?)(?:≈|\\approx).*", r"\1"),
    (r"^ ?(?:≈|\\approx|=)", ""),
    (r"≈|\\approx", "="),
]
_IN_BASE = re.compile(
    r"(?<![\w.])(?:(?P<prefix>0[box])(?P<prefixed>[\dA-Fa-f]++)"
    r"|(?P<open>\()?(?P<digits>\d[\dA-F]*+(?:\.\d++)?|[A-F][\dA-F]++)(?(open)\))"
    rf"(?:_(?:(?P<bare>\d++)|\{{(?P<braced>\d++)\}}|\{{?{_TEXT}\{{(?P<named>[a-z]++)\}}\}}?)"
    rf"| ?(?:{_TEXT}\{{ ?)?\(?(?:in )?base (?P<worded>\d++)\)?\}}?))"
)
_POWER = r"(?:\^\{?-?\d\}?)?"
# In 4t and in \frac{1}{2} mv^2 the letters are variables, which the library would drop.
_UNIT = re.compile(
    rf"""(?: (?<=[\d}})%]) | (?<=\\pi) | (?<=\\circ) )
    (?: (?> \ *+ (?:/|\\cdot)? \ ? {_TEXT} \{{ (?![ie]\}}) [^{{}}]*+ (?:\{{\d\}})? \}} {_POWER} )++
      | (?: \ ++ (?!sqrt) (?: [A-Za-z]{{4,}}+ | [ap]\.m\.? | mph | sq | (?:{"|".join(_SHORT)})s? )
          | (?: (?<=\d) | (?<=\^\{{.\}}) | (?<=\^\{{..\}}) | (?<=\^\{{...\}}) | (?<=\d\}}\)) )
            (?: \ (?: [mgshCLNJWVK] | Hz | Pa | eV | kJ | kW | mol ) | [ckm]m | kg | ft )
          | (?<=\d) (?: st | nd | rd | th ) )
        {_POWER} (?> /[a-z]++ {_POWER} | \ (?!or\b|and\b) [a-z]{{2,}}+ )*+
        (?= \ ? (?: $ | , | or\b | and\b ) )
    )""",
    re.VERBOSE,
)


def read_formula(written: str) -> Formula:
    units, bases = set[str | None](), list[str]()

    def without_base(match: re.Match[str]) -> str:
        base = next(filter(None, match.group("prefix", "bare", "braced", "named", "worded")))
        bases.append(_BASES.get(base, base))
        digits = (match["prefixed"] or match["digits"]).upper()
        # As a product, 1A would equal A1.
        return rf"\text{{{digits}}}" if re.search("[A-F]", digits) else digits

    def without_unit(match: re.Match[str]) -> str:
        units.add(_unit(re.sub(rf"{_TEXT}|[{{}}]", "", match[0]).strip()))
        return " "

    if mixed := _mixed(written):
        return mixed
    latex = written
    for notation, plain in _NOTATION:
        latex = re.sub(notation, plain, latex)
    latex = _IN_BASE.sub(without_base, _UNIT.sub(without_unit, _IN_BASE.sub(without_base, latex)))
    for sign, unit in ((r"\^\{?\\circ|°", "deg"), (r"\\\$", "dollar")):
        if not any(units) and re.search(sign, written):
            units.add(unit)
    # The library adds whole numbers that stand side by side, as if 2(3) were a mixed number.
    latex = re.sub(r"(?<![\d_^])(\d++) ++(?=\d)", r"\1, ", latex)
    latex = re.sub(
        r"((?<![\d_^])\d++|\)) ?(?=\((?:\d|\\[dt]?frac))|(\)) ?(?=\d)", r"\1\2 \\cdot ", latex
    )
    return Formula(latex.strip().removesuffix("."), frozenset(filter(None, units)), tuple(bases))


def _mixed(written: str) -> Formula | None:
    """A quantity in several units, such as 3 hours 20 minutes, as its numbers in order."""
    plain = re.sub(rf"{_TEXT}|\\[, ]|[{{}}~]|,(?!\d)|\band\b", " ", written)
    part = r" *+(\d++(?:\.\d++)?) *+([A-Za-z]++)\.?"
    if not re.fullmatch(f"(?:{part}){{2,6}} *+", plain):
        return None
    numbers, words = zip(*re.findall(part, plain), strict=True)
    units = [_unit(word) or "" for word in words]
    if not _PARTS.issuperset(pairwise(units)):
        return None
    return Formula(f"({', '.join(numbers)})", frozenset(units), ())


def _unit(word: str) -> str | None:
    """A known unit's first name. A power or a rate is not looked at."""
    name = re.split(r"[\^/²³\d]| per ", word.lower())[0].strip(". ")
    return _UNITS.get(name) or _UNITS.get(name.removesuffix("s"))
