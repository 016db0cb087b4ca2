"""Ranges: clauses between spaces, all of which must hold."""

import operator
import re

from semrange.versions import is_final, key

_CLAUSE = re.compile(r"(>=|<=|!=|>|<|=)?(.+)")
_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


def allows(clauses: str, version: str) -> bool:
    for clause in clauses.split():
        sign, bound = _CLAUSE.fullmatch(clause).groups()
        if not _OPERATORS.get(sign, operator.eq)(key(version), key(bound)):
            return False
    return True


def newest(clauses: str, versions: list[str]) -> str | None:
    """A pre-release is taken only if no final version fits."""
    fitting = [each for each in versions if allows(clauses, each)]
    return max(list(filter(is_final, fitting)) or fitting, key=key, default=None)
