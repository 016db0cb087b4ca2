"""Public data sets with known results. They lie outside the repository."""

import gzip
import json

import pytest
from support.workspace import SHARED


def public_rows(name):
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is absent")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
