"""A static site for looking through results. It needs no server and no network."""

from benchlock.dashboard.site import write_home, write_site

__all__ = ["write_home", "write_site"]
