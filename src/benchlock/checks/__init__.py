"""The public toolbox for parsers and scorers. A suite's code gets the versions of its plan."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from benchlock.checks import claims, claims_v2, json_answers, numbers, numbers_v2
from benchlock.versions import in_force, pick

__all__ = ["claims_success", "last_number", "same_json", "strict_json", "strip_fence"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_VERSIONS: Mapping[str, Mapping[int, Callable[..., Any]]] = {
    "claims_success": {1: claims.claims_success, 2: claims_v2.claims_success},
    "last_number": {1: numbers.last_number, 2: numbers_v2.last_number},
    "same_json": {1: json_answers.same_json},
    "strict_json": {1: json_answers.strict_json},
    "strip_fence": {1: json_answers.strip_fence},
}


def _versioned(first: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    name = first.__name__

    @wraps(first, assigned=("__name__", "__qualname__", "__doc__"))
    def check(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        result: _Result = pick(name, in_force(name), _VERSIONS[name])(*args, **kwargs)
        return result

    return check


claims_success = _versioned(claims.claims_success)
last_number = _versioned(numbers.last_number)
same_json = _versioned(json_answers.same_json)
strict_json = _versioned(json_answers.strict_json)
strip_fence = _versioned(json_answers.strip_fence)
