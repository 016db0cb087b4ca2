"""A static site for looking through results. It needs no server and no network."""

from benchlock.report.dashboard.site import refresh_home, write_home, write_site
from benchlock.store.store import SITE_FOLDER

__all__ = ["SITE_FOLDER", "refresh_home", "write_home", "write_site"]
