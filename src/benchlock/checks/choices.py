"""Which choice a reply commits to.

Every repeat in these patterns is bounded or possessive, which keeps reading linear.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from benchlock.checks.words import is_numeral, with_only
from benchlock.core.verdict import FormatError

# Not `\w`, because scripts without spaces put their own letters right beside a choice.
_LETTER = r"[0-9A-Za-zÀ-\u052f]"
_GAP = r"[\W_]"
_LINE_GAP = r"(?:[^\w\n]|_)"
_MARKUP = re.compile(
    r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it|sf)|bf|rm|underline|displaystyle|left|right)\b"
    r"|\\[()\[\],;! ]|</?(?:b|strong|em|i)>|[*`${}]|(?<!\w)_++|(?<!_)_++(?!\w)"
)

_ANSWER = (
    r"answer|(?:correct|right|best|final|my|closest|appropriate) (?:option|choice|letter)"
    r"|antwort|r[ée]ponse|respuesta|resposta|risposta|antwoord|odpowiedź|jawaban|cevap|ответ"
    r"|答案|答え|回答|正解|正确选项|정답|답변|الإجابة|उत्तर"
)
_WHICH = r"(?: (?:choice|option|letter|here|correct[ae]|corretta|to (?:the|this|your) \w++))?"
_IS = (
    r"(?:is|(?:would|should|must|will) be|ist|lautet|est|es|é|è)\b|[:=>\n]|-\s"
    r"|是|为|為|は|은|는|هي"
)
_LEAD_IN = (
    rf"(?i:(?<!{_LETTER})(?:{_ANSWER}){_WHICH}{_LINE_GAP}{{0,4}}?(?:{_IS})|\\boxed|故选"
    r"|\bI(?: would| will|'d|'ll)? (?:choose|pick|select|go with)\b)"
)
_FILLER = (
    r"(?i:(?:therefore|thus|then|clearly|definitely|actually|most|likely|probably"
    rf"|option|choice|letter|la|die|选项){_GAP}{{0,4}}){{0,3}}"
)
# These come before "the answer is A" when the reply does not mean it.
_NOT_MEANT = re.compile(
    r"(?i:\b(?:if|whether|unless|suppose|wrong|incorrect|tempting|(?:not|\w+n't) (?:think|mean))"
    r"(?: that)?(?: the)?(?: correct)? )\Z"
)
_OR = r"(?:\b(?:or|oder|ou|oppure|или|maybe|perhaps|possibly|alternatively)\b|或者?|または|/)"
_AND = r"(?:\b(?:and|und|et|y)\b|[,;&+、和])"
_DOUBT = (
    r"\b(?:(?:could|might|may)(?: also| well)? be|(?:wait|actually|no),? (?:it is|it's)"
    r"|actually|I meant?)\b"
)
_ALSO_RIGHT = (
    r"\)? (?:(?:is|could|might|may|would)(?: also| equally)(?: be)?|(?:could|might|may) be|also)"
    r" (?:correct|right|possible|plausible|valid|works?)\b"
)
_HEARSAY = re.compile(
    r"(?i)(?:(?:\b(?:many|some|most|people|students|others)(?: \w++){0,2}?"
    r"|\b(?:one|you|someone) (?:might|may)(?: \w+ly)?|\b(?:tempt\w++|mistake(?: is)?|easy) to)"
    r" (?:think|believe|say|assume|guess|claim|argue|expect)|\bI(?: \w++)? thought)"
    r"(?: that)?(?: the)?(?: correct)? \Z"
)
_DISOWNED = re.compile(r"(?i)\)?,? but (?:that|this|it)(?: is|'s) (?:a trap|wrong|incorrect)")
# "If we add them" is working, where "if we had added them" is another question.
_SUPPOSING = re.compile(
    r"(?i)\bif\b(?! (?:we|I|you) (?!had(?! to)|were|instead))|\b(?:otherwise|unless)\b"
    r"|^\W*+(?:had|were|suppose)\b"
)
_SECOND_TRY = re.compile(r"(?i)\b(?:wait|actually|correction)\b")
_DENIAL = re.compile(r"(?i)\b(?:not|wrong|incorrect|tempting|trap|distractor|think|first)\b|n't")
_SENTENCE_END = re.compile(r"[.!?](?= |\Z)|\n")
_NEXT_QUESTION = re.compile(r"\n[# ]*+(?:Question|Q)(?: \d++)?:")
_OPTION_END = re.compile(r"\)?(?:[.!](?!\w)| ?(?:\n|\Z)|,? (?:because|since)\b)")
_NEXT_LINE = re.compile(r"[^\n]*+\n(?P<blank>\s*\n)?")
_REACH = 400
"""How many characters after a choice are searched for a hedge."""


class _Patterns(NamedTuple):
    declaration: re.Pattern[str]
    opening: re.Pattern[str]
    praise: re.Pattern[str]
    joined: re.Pattern[str]
    hedge: re.Pattern[str]
    label: re.Pattern[str]
    conclusion: re.Pattern[str]
    seconded: re.Pattern[str]
    predicate: re.Pattern[str]


def chosen(
    text: str,
    choices: Sequence[str],
    match: Literal["first", "last"],
    options: Sequence[str] = (),
) -> str:
    """The choice that `text` declares ("Answer: B"), or else opens with ("B) Paris").

    `match` says which declaration counts, and `options` are the texts of the choices. A reply that
    gives no choice, or hedges between two, raises FormatError.
    """
    if numbers := [choice for choice in choices if is_numeral(choice)]:
        text, options = with_only(numbers, text), [with_only(numbers, each) for each in options]
    return _only(_CloseReading(text, choices, match, options).named(), choices)


def committed_to(text: str, choices: Sequence[str], match: Literal["first", "last"]) -> str:
    """Version 2, on which the newest builds. Stored plans rest on it, and so on `_Reply`."""
    return _only(_Reply(text, choices, match).named(), choices)


def _only(named: set[str], choices: Sequence[str]) -> str:
    found = [choice for choice in choices if choice in named]
    if not found:
        raise FormatError("no choice given")
    if len(found) > 1:
        raise FormatError(f"more than one choice given: {', '.join(found)}")
    return found[0]


class _Mention(NamedTuple):
    choice: str
    start: int
    end: int


class _Reply:
    def __init__(self, text: str, choices: Sequence[str], match: Literal["first", "last"]) -> None:
        self.text = _before_next_question(_plain(text)) if match == "first" else _plain(text)
        self.first_choice, self.counted = choices[0], 0 if match == "first" else -1
        self.choices = {_plain(choice).casefold(): choice for choice in choices}
        self.patterns = _patterns(tuple(map(_plain, choices)))

    def named(self) -> set[str]:
        declared = list(self.declarations())
        return self.named_with(declared[self.counted]) if declared else self.undeclared()

    def declarations(self) -> Iterator[_Mention]:
        position = 0
        while found := self.patterns.declaration.search(self.text, position):
            position = found.end()
            if _NOT_MEANT.search(self.text, max(0, found.start() - 40), found.start()):
                continue
            if mention := self._mention(found):
                yield mention
                # "\boxed{A} or \boxed{B}" is one declaration, and a hedge.
                position = max(each.end for each in self._chain(mention))

    def undeclared(self) -> set[str]:
        """The choice that opens the reply, or else all that it calls correct."""
        opening = self.patterns.opening.match(self.text)
        if not opening or not (mention := self._mention(opening)):
            return set(map(self._choice, self.patterns.praise.finditer(self.text)))
        named = self.named_with(mention)
        if mention.choice == self.first_choice:
            # It may begin a walk through all the options.
            labels = (self.patterns.label.match(line) for line in self.text.splitlines())
            named.update(self._choice(label) for label in labels if label)
        return named

    def named_with(self, mention: _Mention) -> set[str]:
        """A choice, and those that the reply offers beside it."""
        named = {each.choice for each in self._chain(mention)}
        rest = self.text[mention.end : mention.end + _REACH]
        line = re.split(rf"\n|{_LEAD_IN}", rest, maxsplit=1)[0]
        hedges = self.patterns.hedge.finditer(line)
        named.update(self._choice(hedge) for hedge in hedges if hedge.lastgroup)
        # A label on the next line shows that this one began a copy of the options.
        below = _NEXT_LINE.match(rest)
        copies = mention.choice == self.first_choice and self._opens_line(mention.start)
        if below and (copies or not below["blank"]):
            label = self.patterns.label.match(rest, below.end())
            named.update([self._choice(label)] if label else [])
        return named

    def _chain(self, mention: _Mention) -> Iterator[_Mention]:
        yield mention
        while joined := self.patterns.joined.match(self.text, mention.end):
            mention = _Mention(self._choice(joined), *joined.span())
            yield mention

    def _mention(self, found: re.Match[str]) -> _Mention | None:
        if not found["choice"]:
            return None
        start, end = found.span("choice")
        # "a) First find the mass" or "(i) ..." begins a sub-question. An option has few words.
        is_label = found["choice"] in ("a", "i") and self._opens_line(start)
        if is_label and len(self.text[end : end + _REACH].strip(").: \n").split()) > 3:
            return None
        return _Mention(self._choice(found), start, end)

    def _opens_line(self, position: int) -> bool:
        before = self.text[max(0, position - 8) : position]
        return not before.rpartition("\n")[2].strip("([-# ")

    def _choice(self, found: re.Match[str]) -> str:
        return self.choices.get(found[found.lastgroup or 0].casefold(), "")


class _CloseReading(_Reply):
    """Version 3 also reads the sentence around a choice, and the option's text after it."""

    def __init__(
        self,
        text: str,
        choices: Sequence[str],
        match: Literal["first", "last"],
        options: Sequence[str],
    ) -> None:
        super().__init__(text, choices, match)
        texts = (_plain(each).casefold().rstrip(".") for each in options)
        self.options = dict(zip(choices, texts, strict=False))

    def named(self) -> set[str]:
        own = [each for each in self.declarations() if self._is_own(each)]
        if firm := [each for each in own if not self._is_supposed(each)]:
            return self.named_with(firm[self.counted])
        named = self.undeclared()
        # An answer under a condition is the reply's only if it gives no other.
        return self.named_with(own[self.counted]) if own and len(named) != 1 else named

    def undeclared(self) -> set[str]:
        named = super().undeclared()
        if (opening := self.patterns.opening.match(self.text)) and self._mention(opening):
            return named
        if concluded := self._asserted(self.patterns.conclusion):
            return concluded
        if named:
            return named.union(map(self._choice, self.patterns.seconded.finditer(self.text)))
        return self._asserted(self.patterns.predicate)

    def named_with(self, mention: _Mention) -> set[str]:
        """With the option whose text follows the letter, as in "A) Blue" where Blue is B."""
        named = super().named_with(mention)
        rest = self.text[mention.end : mention.end + _REACH].casefold()
        said = re.sub(r"\A[ ).:\]]*+(?:[-\u2013\u2014] |\()?", "", rest)
        spelled = {
            choice: len(text)
            for choice, text in self.options.items()
            if text and said.startswith(text)
            if choice == mention.choice or _OPTION_END.match(said, len(text))
        }
        longest = max(spelled.values(), default=0)
        if spelled.get(mention.choice) != longest:
            named.update(choice for choice, length in spelled.items() if length == longest)
        return named

    def _asserted(self, pattern: re.Pattern[str]) -> set[str]:
        named: set[str] = set()
        for mention in filter(None, map(self._mention, pattern.finditer(self.text))):
            before, after = self._sentence(mention)
            if not (_DENIAL.search(before) or _SUPPOSING.search(before) or after.endswith("?")):
                named |= self.named_with(mention) if self._is_own(mention) else set()
        return named

    def _is_own(self, mention: _Mention) -> bool:
        before, after = self._sentence(mention)
        lead_in = re.search(_LEAD_IN, before)
        is_hearsay = lead_in and _HEARSAY.search(before, 0, lead_in.start())
        return not (is_hearsay or _DISOWNED.match(after))

    def _is_supposed(self, mention: _Mention) -> bool:
        before, after = self._sentence(mention)
        if _SECOND_TRY.search(before):
            return False
        is_would = "would be" in before[-30:] and re.search(r"\b(?:if|had|were)\b", after)
        return bool(_SUPPOSING.search(before) or is_would)

    def _sentence(self, mention: _Mention) -> tuple[str, str]:
        """Its parts before and after the choice."""
        before = self.text[max(0, mention.start - _REACH) : mention.start]
        after = self.text[mention.end : mention.end + _REACH]
        end = _SENTENCE_END.search(after)
        return _SENTENCE_END.split(before)[-1], after[: end.end() if end else None]


def _plain(text: str) -> str:
    """Without Markdown, LaTeX's wrappers, full-width forms or runs of spaces."""
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\\boxed", "\\boxed ")
    # A subscript stays attached, so that "I_{max}" is not the choice I.
    text = re.sub(r"(?<!_)\{", " ", text)
    return re.sub(r"[^\S\n]++", " ", _MARKUP.sub("", text.replace("{", ""))).strip()


def _before_next_question(text: str) -> str:
    """A reply that has come to its answer, readable or not, ends where it asks a new question."""
    lead_in = re.search(_LEAD_IN, text)
    question = _NEXT_QUESTION.search(text, lead_in.end()) if lead_in else None
    return text[: question.start()] if question else text


@lru_cache(maxsize=64)
def _patterns(choices: tuple[str, ...]) -> _Patterns:
    spellings = "|".join(map(_spelling, sorted(choices, key=len, reverse=True)))
    # Standing alone: not the start of "C++", "I'm", "B.C.", "E = mc^2", "f(x)" or "1,000".
    alone = rf"(?!{_LETTER}|[_#^=]|\+\+| =|[-.']{_LETTER}|\(\w\)|,\d{{3}})"

    def choice(name: str = "choice") -> str:
        return rf"(?<!{_LETTER})(?P<{name}>{spellings}){alone}"

    any_choice = rf"(?<!{_LETTER})(?:{spellings}){alone}"
    set_apart = r"(?=[^\w\s]| ?(?:\n|\Z|\()| - | (?:or|and|because)\b)"
    # In "B, and A is wrong" the second is spoken of, and is not offered.
    offered = r"(?![ )]{1,3}(?:is|are|was|does|has|would|can|cannot|doubt)(?:n't)?\b)"
    again = rf"{_GAP}{{0,6}}?(?:(?i:the )?{_LEAD_IN}{_GAP}{{0,6}}?)?{_FILLER}"
    # A sign belongs to a number: "-1" is not the choice 1.
    gap = rf"(?:(?!-\d){_GAP}){{0,16}}"
    return _Patterns(
        declaration=re.compile(rf"{_LEAD_IN}(?:{gap}{_FILLER}{choice()}|[:\s]*+)"),
        opening=re.compile(rf"(?:{gap}(?i:option |choice )?{choice()}{set_apart})?"),
        praise=re.compile(
            rf"{choice()}\)? is (?:the )?(?:correct|right|best)(?: answer| option| choice)?"
            r"(?= ?[.!\n]| ?\Z|,? because)"
        ),
        joined=re.compile(
            rf"{_GAP}{{0,6}}?(?:(?i:{_OR}{_GAP}{{0,3}}?){{1,3}}{again}{choice()}"
            rf"|(?<![.\n])(?<!\. )(?i:{_AND} ?){{1,2}}(?!\n){again}{choice('listed')}{offered})"
        ),
        hedge=re.compile(
            # "Vitamin A or C" is a list of its own, which this first branch passes over.
            rf"(?<=\w )(?<!\bbe ){any_choice}(?>,? (?:or |and )?{any_choice})++"
            rf"|(?i:(?!/){_OR}|{_DOUBT}){_GAP}{{0,4}}?{_FILLER}{choice()}"
            rf"|{choice('praised')}{_ALSO_RIGHT}"
            rf"|(?:[,;]|\band) \(?{choice('labelled')}{offered}\) \w"
        ),
        label=re.compile(rf"{_LINE_GAP}{{0,8}}{choice()}{offered}(?=[.):\]]| ?(?:\n|\Z)| - )"),
        conclusion=re.compile(
            r"(?:\A|(?<=\n)|(?<=[.!] ))(?i:(?:so|thus|therefore|hence),? (?:it(?: is|'s) )?"
            rf"(?:option )?)\(?{choice()}\)?[.!]?\Z"
        ),
        seconded=re.compile(
            rf"{choice()}(?:{_ALSO_RIGHT}|\)? is (?:correct|right),? (?:too|as well)\b)"
            rf"|(?i:\b(?:so|as) is (?:option )?)\(?{choice('likewise')}"
        ),
        # A bare "is C" may name a vitamin or a grade, so the choice must be marked as one.
        predicate=re.compile(
            r"\b(?:is|are|was|were):? (?:(?i:option|choice) \(?|\(?(?=[^\sa-z)]{1,3}\)))" + choice()
        ),
    )


def _spelling(choice: str) -> str:
    if choice.casefold() == "no":
        return r"(?i:no)(?! (?!(?:or|and|as|but|because|since)\b)[a-z])"
    if len(choice) > 1 or not (choice.isascii() and choice.isalpha()):
        return f"(?i:{re.escape(choice)})"
    capital = choice.upper()
    if capital in "AI":
        # Before most words these are an article and a pronoun.
        links = "or|and|is|as|but|because|since|could|might|may|oder|ou|y|und|et"
        capital += rf"(?! (?!(?:{links})\b)[a-z])(?!,? (?:and )?I[IV])"
    if choice.upper() == "A":
        # Within a sentence the article has no capital.
        capital += r"|(?<=[a-z,] )A|(?<=/)A"
    return rf"{capital}|{choice.lower()}(?! (?!(?:or|because)\b)[\w(\\])"
