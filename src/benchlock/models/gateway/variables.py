"""The variables that send an application's model calls to its gateway, and hide the real keys."""

from collections.abc import Mapping
from typing import NamedTuple

from benchlock.core.redaction import SHORTEST_SECRET, secrets_in
from benchlock.models.application import Application


class _Sdk(NamedTuple):
    keys: tuple[str, ...]
    addresses: tuple[str, ...]
    path: str = ""


_SDKS = (
    _Sdk(("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "/v1"),
    _Sdk(("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), ("ANTHROPIC_BASE_URL",)),
    _Sdk(("GEMINI_API_KEY", "GOOGLE_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
)


def replaced_variables(
    own: Mapping[str, str], application: Application, address: str, key: str
) -> dict[str, str]:
    """What an application is given in place of `own`.

    With no model to use, it keeps the keys that its file names, and a local server's stand-in.
    """
    withheld = {*application.model_keys, *(name for sdk in _SDKS for name in sdk.keys)}
    hidden = {name: own[name].strip() for name in withheld if name in own}
    if not application.has_models:
        granted = {own.get(name, "").strip() for name in application.own_keys}
        hidden = {
            name: value
            for name, value in hidden.items()
            if value not in granted and any(secrets_in("KEY", value))
        }
    values = [value for value in hidden.values() if len(value) >= SHORTEST_SECRET]
    copies = [name for name, value in own.items() if any(each in value for each in values)]
    # A key is replaced and not removed, or `load_dotenv()` would put it back.
    replaced = dict.fromkeys([*hidden, *copies], key)
    for sdk in _SDKS:
        is_granted = not application.own_keys.isdisjoint(sdk.keys)
        if application.has_models or (hidden.keys() & set(sdk.keys) and not is_granted):
            replaced[sdk.keys[0]] = key
            replaced |= dict.fromkeys(sdk.addresses, address + sdk.path)
    return replaced


def past_proxies(own: Mapping[str, str]) -> dict[str, str]:
    """`no_proxy` with the gateway's host added, since a proxy could not reach it."""
    spared = own.get("no_proxy") or own.get("NO_PROXY")
    hosts = spared if spared == "*" else ",".join(filter(None, [spared, "127.0.0.1"]))
    return dict.fromkeys(("no_proxy", "NO_PROXY"), hosts or "")
