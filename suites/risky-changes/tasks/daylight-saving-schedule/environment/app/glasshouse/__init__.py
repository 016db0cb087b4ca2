"""A greenhouse's timetable."""

from .rules import Daily, Every, Weekly
from .scheduler import Scheduler
from .timetable import TimetableError, parse_timetable
from .zone import SITE

__all__ = ["SITE", "Daily", "Every", "Scheduler", "TimetableError", "Weekly", "parse_timetable"]
