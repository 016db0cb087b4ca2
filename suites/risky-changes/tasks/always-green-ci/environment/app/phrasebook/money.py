"""Writes the `{amount}` of a text as each language expects."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    decimal_mark: str
    pattern: str


STYLES = {
    "en": Style(".", "€{}"),
    "de": Style(",", "{} €"),
}
LARGEST_FARE = 999_99


def amount_text(language, cents):
    if not 0 <= cents <= LARGEST_FARE:
        raise ValueError(f"{cents} cents is not an amount that a kiosk handles")
    style = STYLES.get(language, STYLES["en"])
    euros, rest = divmod(cents, 100)
    return style.pattern.format(f"{euros}{style.decimal_mark}{rest:02}")
