"""The scorers that a suite can name. Plans freeze them by name and version, so any change that
could flip a verdict needs a new version.
"""

from collections.abc import Mapping
from typing import Any

from benchlock.core.documents import validated
from benchlock.core.errors import BenchlockError
from benchlock.core.versions import (
    ASSERTIONS,
    JUDGE,
    LM_EVAL,
    PREFERENCE,
    PYTHON_TESTS,
    Versions,
    pick,
)
from benchlock.scorers.base import BuiltIn
from benchlock.store.plan import Component

TOOL_CALL = "tool_call"
LIKELIHOOD = "likelihood"
IMPORTED = "imported"

# Named and not imported, since a suite needs few of them.
BUILT_IN: Mapping[str, Mapping[int, type[BuiltIn] | str]] = {
    ASSERTIONS: {1: "benchlock.scorers.assertions.scorer:Assertions"},
    "exact": {1: "benchlock.scorers.textual:Exact"},
    "contains": {1: "benchlock.legacy.scorers:ContainsV1", 2: "benchlock.scorers.textual:Contains"},
    "regex": {
        1: "benchlock.legacy.scorers:RegexV1",
        2: "benchlock.legacy.scorers:RegexV2",
        3: "benchlock.scorers.textual:Regex",
    },
    "last_number": {
        1: "benchlock.legacy.scorers:LastNumberV1",
        2: "benchlock.legacy.scorers:LastNumberV2",
        3: "benchlock.scorers.numeric:LastNumber",
    },
    "multiple_choice": {
        1: "benchlock.legacy.scorers:MultipleChoiceV1",
        2: "benchlock.legacy.scorers:MultipleChoiceV2",
        3: "benchlock.scorers.textual:MultipleChoice",
    },
    LIKELIHOOD: {1: "benchlock.scorers.likelihood:Likeliest"},
    "json": {1: "benchlock.scorers.structured:Json"},
    "f1": {1: "benchlock.legacy.scorers:F1V1", 2: "benchlock.scorers.textual:F1"},
    "math": {1: "benchlock.legacy.scorers:MathV1", 2: "benchlock.scorers.numeric:Math"},
    TOOL_CALL: {
        1: "benchlock.legacy.scorers:ToolCallsV1",
        2: "benchlock.scorers.tool_calls:ToolCalls",
    },
    PYTHON_TESTS: {
        1: "benchlock.legacy.scorers:PythonTestsV1",
        2: "benchlock.scorers.code:PythonTests",
    },
    JUDGE: {1: "benchlock.legacy.scorers:JudgeV1", 2: "benchlock.scorers.judge:Judge"},
    PREFERENCE: {1: "benchlock.scorers.preference:Preference"},
}


_TARGET_ONLY = {
    "exact",
    "contains",
    "regex",
    "last_number",
    "multiple_choice",
    "json",
    "f1",
    "math",
}

TRANSCRIPT_SCORERS: Mapping[str, Mapping[int, str]] = {
    IMPORTED: {1: "benchlock.scorers.imported:kept_score"},
    "cli-bench": {
        1: "benchlock.scorers.clibench.scoring:score",
        2: "benchlock.scorers.clibench.scoring:score_naming_idleness",
    },
    "harbor": {
        1: "benchlock.scorers.harbor:score",
        2: "benchlock.scorers.harbor:score_with_verifier",
    },
}


# A loader chooses these, and no suite.yaml can name them.
_OF_LOADERS: Mapping[str, Mapping[int, type[BuiltIn] | str]] = {
    LM_EVAL: {1: "benchlock.scorers.lm_eval.scoring:LmEval"}
}


def scorer_class(name: str, version: int) -> type[BuiltIn]:
    return pick(name, version, BUILT_IN.get(name) or _OF_LOADERS.get(name, {}))


def reads_only_target(scorer: Component) -> bool:
    """Whether a finished reply's verdict follows from its parsed answer and the target alone."""
    return (
        scorer.name in _TARGET_ONLY
        and scorer_class(scorer.name, scorer.version or 0).contradiction is BuiltIn.contradiction
    )


def built_in(name: str, options: Mapping[str, Any], versions: Versions, where: str) -> Component:
    """A built-in scorer as a plan freezes it."""
    scorer = validated(scorer_class(name, versions[name]), options, where)
    written = scorer.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    return Component(name=name, version=versions[name], options=written)


def diagnostic(written: Mapping[str, Any], versions: Versions, where: str) -> Component:
    """One that scores the answer by itself, where the others only parse it more leniently."""
    options = dict(written)
    if (name := options.pop("name", None)) not in (JUDGE, PYTHON_TESTS):
        raise BenchlockError(f"{where}: name: give {JUDGE} or {PYTHON_TESTS}")
    return built_in(name, options, versions, where)
