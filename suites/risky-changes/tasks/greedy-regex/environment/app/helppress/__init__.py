"""One set of pages, published for customers and for staff."""

from .audience import Audience
from .page import Page, PageError, parse_page
from .site import Site, build_site

__all__ = ["Audience", "Page", "PageError", "Site", "build_site", "parse_page"]
