"""Picks each setting's value from the strongest source."""

from typing import NamedTuple

from mixdown import sources
from mixdown.schema import SETTINGS, check


class Resolved(NamedTuple):
    values: dict
    origins: dict


def pick(name, layers):
    for origin, layer in layers.items():
        if layer.get(name):
            return layer[name], origin
    return SETTINGS[name].default, "default"


def resolve(arguments, environ, file_text):
    profile, top_level = sources.from_file(file_text, arguments.profile)
    layers = {
        "flag": sources.from_flags(arguments),
        "environment": sources.from_environment(environ),
        "profile": profile,
        "file": top_level,
    }
    resolved = Resolved({}, {})
    for name in SETTINGS:
        resolved.values[name], resolved.origins[name] = pick(name, layers)
    check(resolved.values)
    return resolved


def explain(resolved):
    return [
        f"{name} = {value!r} ({resolved.origins[name]})" for name, value in resolved.values.items()
    ]
