"""Reading a suite's and a case's assertions into the case's scenario.

They are kept among its `inputs`, so they are labels: never sent, and open to amendment.
"""

from collections.abc import Mapping
from typing import Any

import yaml

from benchlock.core.documents import yaml_fault
from benchlock.suites.definition import Definition

ASSERT, THRESHOLD, DESCRIPTION = COLUMNS = "assert", "threshold", "description"
"""A case may have each of these, or not."""


def assertions_of(definition: Definition, values: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs that state a case's test. The suite's own assertions come first."""
    kept = {name: values[name] for name in COLUMNS if values.get(name) not in (None, "")}
    return kept | {ASSERT: [*definition.assertions, *_listed(values.get(ASSERT))]}


def _listed(cell: Any) -> list[Any]:
    """A spreadsheet's cell holds the list as JSON or YAML."""
    try:
        written = yaml.safe_load(cell) if isinstance(cell, str) else cell
    except yaml.YAMLError as error:
        raise ValueError(f"{ASSERT}: {yaml_fault(error)}") from None
    return written if isinstance(written, list) else [] if written is None else [written]
