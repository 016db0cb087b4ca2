"""Each check takes a catalogue and the English source, and yields problems."""

from .catalogue import PLACEHOLDER, placeholders_in

DISPLAY_WIDTH = 40
# The most characters that the kiosk puts in each placeholder.
WIDEST = {"station": 18, "amount": 9, "number": 2, "count": 2}


def syntax(catalogue, source):
    yield from catalogue.errors
    for key, text in catalogue.texts.items():
        if set("{}") & set(PLACEHOLDER.sub("", text)):
            yield f"{key} has a stray brace"


def placeholders(catalogue, source):
    for key, text in catalogue.texts.items():
        if key not in source.texts:
            yield f"{key} is not in the source"
            continue
        expected, found = placeholders_in(source.texts[key]), placeholders_in(text)
        if found != expected:
            yield f"{key} has placeholders {sorted(found)}, not {sorted(expected)}"


def width(catalogue, source):
    for key, text in catalogue.texts.items():
        filled = PLACEHOLDER.sub(lambda match: "x" * WIDEST.get(match[1], 0), text)
        if len(filled) > DISPLAY_WIDTH:
            yield f"{key} needs {len(filled)} columns of {DISPLAY_WIDTH}"


def coverage(catalogue, source):
    for key in source.texts:
        if key not in catalogue.texts:
            yield f"{key} is not translated"


CHECKS = {check.__name__: check for check in (syntax, placeholders, width, coverage)}
