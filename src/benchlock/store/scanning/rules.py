"""What counts as a leak. Every pattern is bounded, so even hostile text takes linear time."""

import re
from collections.abc import Callable, Iterator
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from benchlock.store.scanning import detectors

KEY, EMAIL, HOME, HOST = "key", "email", "home-path", "private-host"
VARIABLE = "secret-variable"

Matches = Iterator[tuple[int, str]]


class Rule(NamedTuple):
    kind: str
    hint: str
    """For RE2: whatever the rule finds contains this. It is tried on whole columns at once."""
    find: Callable[[str], Matches]
    """Each value, with its offset."""


def _rule(kind: str, hint: str, pattern: str, is_leak: Callable[[str], bool]) -> Rule:
    """The value is the pattern's one group. It is compiled only once a hint calls for it."""

    def find(text: str) -> Matches:
        matches = re.finditer(pattern, text, re.ASCII)
        return ((each.start(1), each[1]) for each in matches if is_leak(each[1]))

    return Rule(kind, hint, find)


# What the makers of model APIs put before a key. detect-secrets knows only OpenAI's older keys.
_PREFIX = r"(?:sk-|AIza|hf_|gsk_|xai-|vck_|pplx-|r8_|nvapi-|KGAT_|github_pat_)"
_LABEL = r"(?i:(?:api|access|secret|private)[_-]?key|(?:api|access|auth)[_-]?token|secret|password)"
_ASSIGNED = rf"""(?:{_LABEL}[\\"' ]{{0,6}}[:=][\\"' ]{{0,6}}|Bearer )"""
_PLACEHOLDER = r"(?i)example|placeholder|your[_-]|changeme|xxxxx"


def _is_random(value: str) -> bool:
    """Whether it looks like a generated key, and not like words or a placeholder."""
    runs = re.findall(r"[A-Za-z0-9]{12,}", value)
    mixed = any(re.search(r"\d|[A-Z]{2}", run) and not run.isdigit() for run in runs)
    return mixed and not re.search(_PLACEHOLDER, value)


_RESERVED_DOMAIN = r"(?:^|[.@])(?:example(?:\.com|\.org|\.net|\.edu)?|test|invalid|localhost)$"
_NOBODY = r"^(?:git|no-?reply)@|\.(?:png|jpe?g|gif|svg|webp|js|css|py|txt|json|service)$"


def _is_personal(address: str) -> bool:
    return not re.search(f"{_RESERVED_DOMAIN}|{_NOBODY}", address.lower())


# Accounts of images and CI services, and the names that manuals use. They identify no one.
_COMMON_ACCOUNTS = {
    *("agent", "app", "ci", "dev", "jovyan", "linuxbrew", "node", "runner", "sandbox", "ubuntu"),
    *("default", "public", "shared", "example", "me", "name", "user", "username", "you"),
    *("your_username", "yourname", "yourusername"),
}


def _is_someones(path: str) -> bool:
    return path.rpartition("/")[2].lower() not in _COMMON_ACCOUNTS


_PRIVATE_NETWORKS = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
_PRIVATE_ENDING = r"\.(?:internal|intranet|corp|lan|local|home\.arpa|ts\.net)"
_NO_ONES_HOST = (
    r"^(?:com|org|jdk|java|sun|self|this)\.|(?:^|\.)(?:docker|containers|google|example)\.\w+$"
)


def _is_private_address(value: str) -> bool:
    try:
        address = ip_address(value)
    except ValueError:
        return False
    networks = map(ip_network, _PRIVATE_NETWORKS)
    return any(address in each and address != each.network_address for each in networks)


def _is_private_name(host: str) -> bool:
    return not re.search(_NO_ONES_HOST, host)


RULES = (
    *(Rule(KEY, each.hint, each.find) for each in detectors.DETECTORS),
    _rule(KEY, rf"{_PREFIX}[\w-]{{16}}", rf"(?<![\w+-])({_PREFIX}[\w-]{{16,400}})", _is_random),
    _rule(KEY, rf"{_ASSIGNED}[\w+\\/-]{{16}}", rf"{_ASSIGNED}([\w+/-]{{16,400}})", _is_random),
    _rule(
        EMAIL,
        r"\w@[\w.-]+\.[A-Za-z]{2}",
        r"(?<![\w.%+-])[.+-]{0,3}(\w[\w.%+-]{0,63}+(?<=\w)@(?:[\w-]{1,63}+\.){1,8}"
        r"(?:[a-z]{2,24}|[A-Z]{2,24}))(?![\w(])",
        _is_personal,
    ),
    _rule(
        HOME,
        r"/(?:home|Users)/\w",
        r"(?:(?<![\w.~}-])|(?<=/mnt/c)|(?<=/var))(/(?:home|Users)/\w(?:[\w.-]{0,62}\w)?)",
        _is_someones,
    ),
    _rule(
        HOST,
        r"(?:10\.\d+|172\.\d\d|192\.168|100\.\d+)\.\d+\.\d",
        r"(?<![\w.])(1\d\d?(?:\.\d{1,3}){3})(?!\w|\.\d)",
        _is_private_address,
    ),
    _rule(HOST, r"\[f[cd]\w\w:", r"\[(f[cd][0-9a-f:]{4,37})\]", _is_private_address),
    _rule(
        HOST,
        rf"\w{_PRIVATE_ENDING}\b",
        # `.local` also ends names in code, so it counts only where it looks like a machine's.
        rf"(?<![\w.-])(?:(?<=//)|(?<=@)|(?![A-Za-z.]{{1,200}}\.local\b(?!:\d)))"
        rf"(?!-)([A-Za-z0-9-]{{1,63}}+(?:\.[A-Za-z0-9-]{{1,63}}+){{0,8}}{_PRIVATE_ENDING})"
        r"(?![\w(=-]|\.\w)",
        _is_private_name,
    ),
)
