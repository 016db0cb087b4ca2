"""How far an answer's words overlap with a target's, in the manner of SQuAD."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

_ARTICLES = {"a", "an", "the"}
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no spaces between words.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U000323af"
)
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


def token_f1(answer: str, targets: Sequence[str]) -> float:
    """The best F1, from 0 to 1, of the answer's tokens against one target's.

    Case, punctuation and English articles are ignored. Where a script has no spaces, each
    character is a token.
    """
    given = _tokens(answer)
    return max(_f1(given, _tokens(target)) for target in targets)


def _f1(given: Counter[str], wanted: Counter[str]) -> float:
    total = given.total() + wanted.total()
    return 2 * (given & wanted).total() / total if total else 1.0


def _tokens(text: str) -> Counter[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    words = _TOKEN.findall("".join(each for each in text if not _is_punctuation(each)))
    # A target such as "A" or "?" keeps what it has, or an empty answer would match it.
    return Counter([word for word in words if word not in _ARTICLES] or words or text.split())


def _is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")
