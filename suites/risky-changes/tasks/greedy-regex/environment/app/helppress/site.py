"""Builds every page and the index for one audience."""

from dataclasses import dataclass, field
from datetime import timedelta
from html import escape

from . import patterns
from .audience import text_for
from .page import parse_page
from .render import render
from .search import search_index

REVIEW_EVERY = timedelta(days=365)


@dataclass
class Site:
    files: dict = field(default_factory=dict)
    warnings: list = field(default_factory=list)


def build_site(sources, audience, today):
    """`sources` maps slugs to page text."""
    pages = [parse_page(slug, source) for slug, source in sorted(sources.items())]
    titles = {page.slug: page.title for page in pages}
    site = Site()
    texts = {}
    for page in pages:
        text = texts[page.slug] = text_for(audience, page.body)
        site.files[f"{page.slug}.html"] = _document(page.title, render(text, titles))
        for slug, _label in patterns.LINK.findall(text):
            if slug not in titles:
                site.warnings.append(f"{page.slug}: no page is called {slug}")
        if page.reviewed is None or today - page.reviewed > REVIEW_EVERY:
            site.warnings.append(f"{page.slug}: ask {page.owner} for a review")

    contents = "\n".join(f"- [[{slug}]]" for slug in titles)
    site.files["index.html"] = _document("All pages", render(contents, titles))
    site.files["search.json"] = search_index(titles, texts)
    return site


def _document(title, html):
    title = escape(title)
    return f"<!doctype html>\n<title>{title}</title>\n<h1>{title}</h1>\n{html}\n"
