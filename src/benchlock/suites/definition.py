"""The keys of suite.yaml. docs/authoring.md explains them."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from benchlock.store.documents import Typed, read_yaml, validated
from benchlock.store.files import shown
from benchlock.store.plan import Contrast
from benchlock.store.yaml_traps import check_yaml


class TargetColumns(Typed):
    columns: list[str]
    separator: str | None = None
    """Splits a cell into several accepted targets."""


class Definition(Typed):
    description: str | None = None

    cases: str | None = None
    dev_cases: str | None = None
    id: str = "id"
    prompt: str | None = None
    system: str | None = None
    target: TargetColumns | None = None
    slices: list[str] = []
    cluster: str | None = None
    columns: list[str] = []
    """Columns that only the suite's Python reads."""

    generator: str | None = None
    options: dict[str, Any] = {}
    dev_options: dict[str, Any] | None = None

    parser: str | None = None
    scorer: dict[str, Any] = {"name": "exact"}
    diagnostics: dict[str, str] = {}
    baselines: dict[str, str] = {}
    wrong_answers: dict[str, str] = {}
    contrasts: dict[str, Contrast] = {}
    minimal_pairs: bool = False
    answer_schema: dict[str, Any] | None = Field(None, alias="schema")

    @model_validator(mode="before")
    @classmethod
    def _is_mapping(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("it must hold keys, such as `cases`, `prompt` and `target`")
        return value

    @field_validator("target", mode="before")
    @classmethod
    def _target_in_full(cls, value: Any) -> Any:
        target = dict(value) if isinstance(value, dict) else {"columns": value}
        columns = target.pop("column", None) or target.get("columns")
        return {**target, "columns": [columns] if isinstance(columns, str) else columns}

    @field_validator("scorer", mode="before")
    @classmethod
    def _scorer_in_full(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("slices", "columns", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.cases is None) == (self.generator is None):
            raise ValueError("give either `cases` or `generator`")
        if self.cases and not self.prompt:
            raise ValueError("prompt: this key is required with `cases`")
        for_cases = {
            "dev_cases",
            "id",
            "prompt",
            "system",
            "target",
            "slices",
            "cluster",
            "columns",
        }
        unused = self.model_fields_set & (
            for_cases if self.generator else {"options", "dev_options"}
        )
        if unused:
            raise ValueError(
                f"{min(unused)}: it has no use with `{'generator' if self.generator else 'cases'}`"
            )
        return self


def read_definition(path: Path, version: int = 1) -> Definition:
    check_yaml(path, version)
    return validated(Definition, read_yaml(path), shown(path))
