"""The scorers that a suite can name. Plans freeze them by name and version, so any change that
could flip a verdict needs a new version.
"""

from collections.abc import Mapping

from benchlock.scorers.base import BuiltIn
from benchlock.scorers.numeric import LastNumber, LastNumberV2, Math
from benchlock.scorers.structured import Json, ToolCalls
from benchlock.scorers.textual import (
    F1,
    Contains,
    Exact,
    MultipleChoice,
    MultipleChoiceV2,
    Regex,
    RegexV2,
)

TOOL_CALL = "tool_call"

BUILT_IN: Mapping[str, Mapping[int, type[BuiltIn]]] = {
    "exact": {1: Exact},
    "contains": {1: Contains},
    "regex": {1: Regex, 2: RegexV2},
    "last_number": {1: LastNumber, 2: LastNumberV2},
    "multiple_choice": {1: MultipleChoice, 2: MultipleChoiceV2},
    "json": {1: Json},
    "f1": {1: F1},
    "math": {1: Math},
    TOOL_CALL: {1: ToolCalls},
}


# Named and not imported, since few suites need them.
TRANSCRIPT_SCORERS: Mapping[str, Mapping[int, str]] = {
    "cli-bench": {1: "benchlock.scorers.clibench.scoring:score"},
    "harbor": {
        1: "benchlock.scorers.harbor:score",
        2: "benchlock.scorers.harbor:score_with_verifier",
    },
}
