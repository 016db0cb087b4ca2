"""Themes for a digital signage player."""

from .assets import read_asset
from .library import Library
from .manifest import Manifest, ThemeError

__all__ = ["Library", "Manifest", "ThemeError", "read_asset"]
