"""The JSON Schema of suite.yaml agrees with what Benchlock reads."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator
from support.workspace import REPOSITORY

from benchlock.suites.schema import SCHEMA_FILE, suite_schema

SCHEMA = Draft202012Validator(json.loads(suite_schema()))
SUITES = [*REPOSITORY.glob("suites/*/suite.yaml"), *REPOSITORY.glob("examples/*/suite.yaml")]


def test_the_file_is_up_to_date():
    SCHEMA.check_schema(SCHEMA.schema)
    written = (REPOSITORY / SCHEMA_FILE).read_text()
    assert written == suite_schema(), "write it anew with: python -m benchlock.suites.schema"


@pytest.mark.parametrize("path", sorted(SUITES), ids=lambda path: path.parent.name)
def test_every_bundled_suite_fits(path):
    SCHEMA.validate(yaml.safe_load(path.read_text()))


def test_short_spellings_fit_and_slips_do_not():
    assert SCHEMA.is_valid({"choices": {"column": "o", "shuffle": True}, "target": ["a", "b"]})
    for slip in ({"promt": "?"}, {"scorer": "exakt"}, {"scorer": {"name": "exact", "case": 1}}):
        assert not SCHEMA.is_valid(slip)


def test_init_points_editors_to_a_local_copy(workspace):
    workspace.run("init", "demo")
    suite = workspace.root / "demo/suites/capitals/suite.yaml"
    _, _, path = suite.read_text().splitlines()[0].partition("yaml-language-server: $schema=")

    assert (suite.parent / path).read_text() == suite_schema()
