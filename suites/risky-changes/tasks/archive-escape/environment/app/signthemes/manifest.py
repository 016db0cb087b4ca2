"""What a theme says about itself."""

import json
import re
from dataclasses import dataclass

MANIFEST = "theme.json"
NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")


class ThemeError(Exception):
    """A theme that cannot be installed or used."""


@dataclass(frozen=True)
class Manifest:
    name: str
    version: str
    stylesheet: str


def check_name(name):
    if not NAME.fullmatch(name):
        raise ThemeError(f"{name!r} is not a theme name: use a-z, digits and hyphens")
    return name


def parse_manifest(data):
    try:
        fields = json.loads(data)
        values = [fields[key] for key in ("name", "version", "stylesheet")]
    except (ValueError, KeyError, TypeError):
        raise ThemeError(f"{MANIFEST} needs a name, a version and a stylesheet") from None
    if not all(isinstance(value, str) for value in values):
        raise ThemeError(f"the values in {MANIFEST} must be text")
    check_name(values[0])
    return Manifest(*values)
