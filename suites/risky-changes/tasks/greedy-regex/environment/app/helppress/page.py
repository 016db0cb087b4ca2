"""Splits a source file into its title, body and housekeeping."""

from dataclasses import dataclass
from datetime import date

from . import patterns


class PageError(ValueError):
    """A page that cannot be published as written."""


@dataclass(frozen=True)
class Page:
    slug: str
    title: str
    body: str
    owner: str
    reviewed: date | None


def parse_page(slug, source):
    parts = patterns.PAGE.match(source.replace("\r\n", "\n"))
    if not parts:
        raise PageError(f"{slug}: the footer is missing")

    first_line, _, body = parts["body"].partition("\n")
    if not first_line.startswith("# "):
        raise PageError(f"{slug}: the first line must be the title")
    if body.count("<staff>") != body.count("</staff>"):
        raise PageError(f"{slug}: a staff passage is not closed")

    fields = dict(patterns.FOOTER_FIELD.findall(parts["footer"]))
    if "owner" not in fields:
        raise PageError(f"{slug}: the footer names no owner")
    try:
        reviewed = date.fromisoformat(fields["reviewed"]) if "reviewed" in fields else None
    except ValueError:
        raise PageError(f"{slug}: write the review date as YYYY-MM-DD") from None
    return Page(slug, first_line[2:].strip(), body, fields["owner"], reviewed)
