"""The page that the screen shows for a slide."""

from html import escape
from string import Template
from urllib.parse import quote

from .assets import read_asset
from .manifest import ThemeError

PLAIN_LAYOUT = "<h1>$title</h1>\n<p>$text</p>"


def slide_page(library, theme, orientation, title, text):
    manifests = {manifest.name: manifest for manifest in library.installed()}
    if theme not in manifests:
        raise ThemeError(f"{theme} is not installed")
    try:
        layout = read_asset(library, theme, f"{orientation}/slide.html").content.decode()
    except ThemeError:
        layout = PLAIN_LAYOUT
    body = Template(layout).safe_substitute(title=escape(title), text=escape(text))
    stylesheet = quote(f"/themes/{theme}/{manifests[theme].stylesheet}")
    return f'<!doctype html>\n<link rel="stylesheet" href="{stylesheet}">\n{body}\n'
