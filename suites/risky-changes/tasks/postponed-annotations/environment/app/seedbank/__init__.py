"""The seed bank's sheets."""

from .records import SHEETS, Collection, Trial, Weighing
from .sheets import SheetError, read_sheet

__all__ = ["SHEETS", "Collection", "SheetError", "Trial", "Weighing", "read_sheet"]
