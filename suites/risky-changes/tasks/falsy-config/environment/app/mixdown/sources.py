"""Each place that settings come from, as a dictionary of those that it sets."""

import tomllib

from mixdown.schema import SETTINGS, BadSetting


def from_flags(arguments):
    return {name: value for name in SETTINGS if (value := getattr(arguments, name))}


def from_environment(environ):
    values = {}
    for name, setting in SETTINGS.items():
        variable = f"MIXDOWN_{name.upper()}"
        if text := environ.get(variable):
            try:
                values[name] = setting.parse(text)
            except ValueError as error:
                raise BadSetting(f"{variable}: {error}") from error
    return values


def from_table(table):
    for name, value in table.items():
        if name not in SETTINGS:
            raise BadSetting(f"there is no setting called {name}")
        if type(value) not in SETTINGS[name].types:
            raise BadSetting(f"{name} cannot be {value!r}")
    return table


def from_file(text, profile):
    """Return the chosen profile's settings and the top level's."""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"the show's file is not TOML: {error}") from error
    profiles = table.pop("profiles", {})
    if profile and profile not in profiles:
        raise BadSetting(f"there is no profile called {profile}")
    return from_table(profiles.get(profile, {})), from_table(table)
