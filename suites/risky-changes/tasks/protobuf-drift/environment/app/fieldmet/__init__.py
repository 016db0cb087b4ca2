"""The collector for the growers' weather stations."""

from .collector import Collector
from .readings import BadReport, Reading, decode
from .summary import daily_summary, warnings_for

__all__ = ["BadReport", "Collector", "Reading", "daily_summary", "decode", "warnings_for"]
