"""The public toolbox for parsers and scorers."""

from benchlock.checks.claims import claims_success
from benchlock.checks.json_answers import same_json, strict_json, strip_fence
from benchlock.checks.numbers import last_number

__all__ = ["claims_success", "last_number", "same_json", "strict_json", "strip_fence"]
