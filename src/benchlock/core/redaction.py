"""Which variables hold secrets, and finding a secret in text however it is escaped or split."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from urllib.parse import unquote

REDACTED = "[redacted]"
# Shorter values, such as "1", would blot out ordinary output.
SHORTEST_SECRET = 8
# Longer than the words that settings hold.
_LONG = 16

_SURE_WORD = r"(?:API|ACCESS|SECRET|PRIVATE)_?KEY|SECRET|PASSW(?:OR)?D|PASSPHRASE|WEBHOOK"
# These say so only at the end of a name: KEY_TOPIC and AUTH_PROVIDER hold ordinary words.
_LAST_WORD = (
    r"TOKEN|CREDENTIAL|_PWD"
    r"|(?<![A-Z])(?:KEY|PASS|PAT|PW|AUTH|AUTHORIZATION|BEARER|JWT|COOKIE|DSN|SALT|SIG)"
)
_SECRET_NAME = re.compile(rf"(?:{_SURE_WORD})S?(?![A-Z])|(?:{_LAST_WORD})S?[_\d]*$")
_NEAR_SECRET_NAME = re.compile(rf"(?:{_LAST_WORD})S?_")
# Names that say what else the value is: TOKEN_LIMIT, KEY_FILE, GIT_COMMIT, SORT_KEY.
_SETTING_NAME = re.compile(
    r"(?:SHA|COMMIT|REV|REVISION|HASH|VERSION|MODEL|NAME|PATH|FILE|DIR|SOCK|MODE|TYPE|METHOD|LIMIT"
    r"|HEADER|PREFIX|FIELD|COLUMN|(?<![A-Z])(?<!KEY_)(?<!SECRET_)ID"
    r"|(?:SORT|PARTITION|FOREIGN|CACHE|PUBLIC|ANSWER|GROUP|LABEL)_KEY"
    r"|(?:STOP|EOS|BOS|PAD|MAX|MIN)_(?:[A-Z]+_)?TOKENS?)$"
)
# Nobody's secret, though it stands where one would. An answer may well hold such a word.
_STAND_IN = re.compile(
    r"(?i)\d{1,11}|password|postgres(?:ql)?|changeme|placeholder|anything|not.?(?:needed|used)"
    r"|lm.?studio|localhost|disabled|required|optional"
)
_SWITCH = re.compile(r"(?i)true|false|null|yes|no|on|off|\d{1,3}")
_KEY_FORMAT = re.compile(r"(?:sk-|AIza|hf_|gsk_|xai-|gh[pousr]_|github_pat_|xox[abp]-)[\w-]{16,}")
_URL_USER = re.compile(r"://([^\s/:@]*)(?::([^\s/]*))?@")
_ASSIGNMENT = re.compile(r"""([A-Za-z][\w-]{0,40})"?\s*(?:=|:\s*")([^\s"&;,]+)""")
_ANY_URL_PASSWORD = re.compile(rb"""(://[^\s/:@"\\]*:)[^\s/"\\]+(?=@)""")

# The fields in which the APIs send a reply's text a few characters at a time.
_PIECE = re.compile(
    rb'"(content|text|delta|thinking|reasoning|reasoning_content|summary|refusal|arguments'
    rb'|partial_json|token)" ?: ?"((?>[^"\\\n]++|\\.)*+)'
)
_ESCAPED_LETTER = re.compile(rb"(?:\\u00|%)(?i:3[0-9]|[46][1-9a-f]|[57][0-9a])")
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot"}


def secrets_in(name: str, value: str) -> Iterator[str]:
    """Those that a variable holds, going by its name and by what its value looks like."""
    name, value = name.upper(), value.strip()
    parts = list(_passwords_in(value))
    if parts:
        yield from (value, *parts)
    elif _KEY_FORMAT.fullmatch(value):
        yield value
    elif _is_setting(name, value):
        return
    elif _is_secret(name, value):
        # A list of keys, the lines of a private key, or the last part of a webhook's address.
        pieces = (each for each in re.split(r"[\s,;]+|(?<=\w)/(?=\w+$)", value) if len(each) >= 12)
        yield from (value, *filter(_is_random, pieces))


def keys_in_address(url: str) -> list[str]:
    """The generated parts of its path and query, whatever they are called."""
    parts = re.split(r"[/?&=]", url.partition("://")[2])[1:]
    return [form for each in parts if _is_random(each) for form in (each, unquote(each))]


def may_be_private(name: str, value: str) -> bool:
    """Whether a value of .env that is not known for a secret is more than a word or a setting."""
    is_word = value.isalpha() or " " in value or len(value) < SHORTEST_SECRET
    return not (is_word or _is_setting(name.upper(), value))


def _is_secret(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name):
        return True
    if _NEAR_SECRET_NAME.search(name) and "://" not in value:
        return len(value) >= _LONG or _is_random(value)
    # The name of a fine-tuned model is partly random, and every reply states it.
    return "MODEL" not in name and _is_random(value)


def _is_setting(name: str, value: str) -> bool:
    # A key in base64 may start with a slash too.
    is_path = value.startswith(("./", "~/")) or (
        value.startswith("/") and (not _SECRET_NAME.search(name) or os.path.lexists(value))
    )
    return bool(is_path or _SETTING_NAME.search(name) or _SWITCH.fullmatch(value))


def _passwords_in(value: str) -> Iterator[str]:
    """In a URL, a connection string or a JSON object."""
    for user, password in _URL_USER.findall(value):
        if password:
            # With its user's name, even a short one is no ordinary word.
            yield from [f"{user}:{password}@"] * (not _STAND_IN.fullmatch(password))
            yield from (password, unquote(password))
        elif _is_random(user):
            yield user
    for name, inner in _ASSIGNMENT.findall(value):
        name = f"_{name.upper()}"
        if _SECRET_NAME.search(name) and not _is_setting(name, inner):
            yield from (inner, unquote(inner))


def _is_random(value: str) -> bool:
    """Whether it looks like a generated key, and not like words and numbers."""
    if " " in value:
        return False
    for run in re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Za-z0-9]{10,}", value):
        digits_turn = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", run))
        if digits_turn >= 3 or len(re.findall(r"[a-z][A-Z]", run)) >= max(5, len(run) / 6):
            return True
    return False


class Secrets:
    """Replaces them with `[redacted]`. JSON stays valid, and all other bytes stay as they are."""

    def __init__(self, values: Iterable[str], doubtful: Iterable[str] = ()) -> None:
        """What is `doubtful`, or could be an ordinary word, is removed from failures alone."""
        certain = {each for each in values if each}
        # The longest first, since one secret may hold another.
        every = sorted({*certain, *filter(None, doubtful)}, key=lambda each: (-len(each), each))
        self._in_failures = [_Secret(each) for each in every]
        self._anywhere = [
            each for each in self._in_failures if each.value in certain and not each.is_word
        ]

    @property
    def hints(self) -> list[str]:
        """Letters and digits. Text that holds a secret holds one of these."""
        return [each.letters.decode() for each in self._anywhere]

    def found_in(self, text: str) -> Iterator[tuple[int, str]]:
        """Each secret, with the offset at which it first stands."""
        data = text.encode(errors="replace")
        for secret in _suspected(self._anywhere, data):
            if found := secret.pattern.search(data):
                yield len(data[: found.start()].decode()), secret.value

    def redact(self, text: str, *, is_failure: bool = False) -> str:
        data = text.encode(errors="surrogatepass")
        return self.redact_bytes(data, is_failure=is_failure).decode(errors="surrogatepass")

    def redact_bytes(self, data: bytes, *, is_failure: bool = False) -> bytes:
        secrets = self._in_failures if is_failure else self._anywhere
        for secret in _suspected(secrets, data):
            data = secret.pattern.sub(REDACTED.encode(), data)
        if is_failure:
            data = _ANY_URL_PASSWORD.sub(rb"\1" + REDACTED.encode(), data)
        if self._anywhere:
            pieces = defaultdict(list)
            for field, piece in _PIECE.findall(data):
                pieces[field].append(piece)
            for field, own in pieces.items():
                for secret in _suspected(self._anywhere, b"".join(own)) if own[1:] else ():
                    data = _without_split(data, field, secret.pattern)
        return data


class _Secret:
    def __init__(self, value: str) -> None:
        self.value = value
        shortest = SHORTEST_SECRET if value.isalpha() else SHORTEST_SECRET - 2
        self.is_word = len(value) < shortest or bool(_STAND_IN.fullmatch(value))
        self.letters = max(re.findall(r"[A-Za-z0-9]*", value), key=len).encode()
        """Its longest stretch that the usual ways of escaping leave alone."""

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        pattern = b"".join(_spellings(each, not at) for at, each in enumerate(self.value))
        if self.is_word or len(self.value) < SHORTEST_SECRET:
            pattern = rb"(?:(?<![\w\\])|(?<=\\[nrt]))%b(?!\w)" % pattern
        return re.compile(pattern)


def _suspected(secrets: list[_Secret], data: bytes) -> list[_Secret]:
    """Looking for plain bytes is a hundred times faster than for a pattern."""
    if secrets and (b"%" in data or b"\\u00" in data) and _ESCAPED_LETTER.search(data):
        return secrets
    return [each for each in secrets if each.letters in data]


def _spellings(character: str, is_first: bool) -> bytes:
    """A character as it is, or as JSON, Python, a URL or HTML escapes it, once or more."""
    raw = character.encode(errors="replace")
    units = re.findall("....", character.encode("utf-16-be", "surrogatepass").hex())
    # To start inside a row of backslashes would leave half an escape behind.
    slashes = rb"(?<!\\)\\++" if is_first else rb"\\{1,8}"
    ways = [
        re.escape(raw),
        slashes + rb"\\+".join(b"u(?i:%b)" % each.encode() for each in units),
        b"".join(b"%%(?:25)?(?i:%02x)" % each for each in raw),
    ]
    if not character.isalnum():
        escaped = re.escape(_SHORT_ESCAPES.get(character, character).encode(errors="replace"))
        entity = _ENTITIES.get(character, f"#{ord(character)}").encode()
        ways = [slashes + escaped, b"&(?:%b|#x(?i:%x));" % (entity, ord(character)), *ways]
    if character.isspace():
        ways.append(rb"[ +]")
    return b"(?:%b)" % b"|".join(ways)


def _without_split(data: bytes, field: bytes, secret: re.Pattern[bytes]) -> bytes:
    """The piece in which a secret begins gets the mark, and the next ones lose their part of it."""
    spans = [each.span(2) for each in _PIECE.finditer(data) if each[1] == field]
    starts = [0, *accumulate(end - start for start, end in spans)]
    kept, done = [], 0
    for found in secret.finditer(b"".join(data[start:end] for start, end in spans)):
        at, mark = found.start(), REDACTED.encode()
        while at < found.end():
            piece = bisect_right(starts, at) - 1
            shift, end = spans[piece][0] - starts[piece], min(found.end(), starts[piece + 1])
            kept += [data[done : at + shift], mark]
            at, done, mark = end, end + shift, b""
    return b"".join([*kept, data[done:]])
