"""The keys of suite.yaml. Editors and docs/reference/keys.md show the descriptions."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from benchlock.core.documents import Typed, read_yaml, validated
from benchlock.core.files import shown
from benchlock.store.plan import Contrast
from benchlock.store.yaml_traps import check_yaml
from benchlock.suites.choices import Reading

_FOR_GENERATORS = {"options", "dev_options"}
_FOR_CASES = {
    *("dev_cases", "id", "prompt", "system", "target", "slices", "cluster", "columns"),
    *("messages", "follow_ups", "images", "tools", "fewshot", "choices", "file_links", "inputs"),
}


# These read one answer out of a reply, which a vote can count.
_READ_ONE_ANSWER = ("exact", "regex", "last_number", "multiple_choice", "math", "json")


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])]


Files = Annotated[Names, Field(min_length=1)]
"""Each is a path, a pattern, or either of those at hf://datasets/OWNER/NAME@REVISION/."""


class _FromColumns(Typed):
    columns: Names = Field([], description="Each holds an accepted target, or a JSON list of them.")

    @model_validator(mode="before")
    @classmethod
    def _in_full(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            is_template = isinstance(value, str) and ("{{" in value or "{%" in value)
            return {"template" if is_template else "columns": value}
        return {"columns" if key == "column" else key: inner for key, inner in value.items()}


class Target(_FromColumns):
    template: str | None = Field(None, description="Makes the target from the case's columns.")
    file: Files | None = Field(None, description="Other files that hold it, under the cases' ids.")
    separator: str | None = Field(None, description="Splits a cell into several accepted targets.")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.columns) == bool(self.template):
            raise ValueError("give either columns or a template")
        return self


class Choices(_FromColumns):
    columns: Names = Field(min_length=1, description="One that holds a list, or one per option.")
    shuffle: bool = Field(False, description="Orders the options by the case's id and the seed.")
    seed: int = Field(0, description="Another number gives another order.")
    label: Reading | None = Field(None, description="What the target is, where that is unclear.")


class FewShot(Typed):
    cases: Files = Field(description="The files of solved cases, which may be the suite's own.")
    n: int = Field(ge=0, description="How many are sent before each case.")
    answer: str = Field("{{ target }}", description="An example's reply, as a template.")
    same: str | None = Field(None, description="A column in which examples must match the case.")
    seed: int = Field(0, description="Another number gives other examples.")


class Solver(Typed):
    function: str = Field(description="FILE.py:FUNCTION, which takes the scenario and a context.")
    max_calls: int = Field(ge=1, le=10_000, description="In one trial, to all models together.")
    uses: Names = Field([], description="The other models that it may ask.")
    files: Names = Field([], description="The text files that it needs, beside those it imports.")
    max_request_bytes: int = Field(400_000, ge=1, description="It bounds a call's worst case.")


class Definition(Typed):
    description: str | None = Field(None, description="A note for readers. It is not frozen.")

    cases: Files | None = Field(
        None, description="CSV, Excel, YAML, JSON or parquet files: paths, patterns or hf://."
    )
    dev_cases: Files | None = Field(None, description="What --dev runs. It is not frozen.")
    id: str = Field("id", description="The column of ids.")
    prompt: str | None = Field(
        None, description="The user's message, as a template. It is required without `messages`."
    )
    system: str | None = Field(None, description="The system message, as a template.")
    messages: str | None = Field(None, description="A column of [{role, content}].")
    follow_ups: str | list[str] = Field([], description="A column, or a list of templates.")
    images: Names = Field([], description="Columns of paths or bytes, sent with the prompt.")
    tools: str | None = Field(None, description="A column, or a .json or .yaml file, of tools.")
    fewshot: FewShot | None = Field(None, description="Solved examples, sent before each case.")
    choices: Choices | None = Field(None, description="The options, which templates get lettered.")
    target: Target | None = Field(None, description="The right answer: columns, or a template.")
    slices: Names = Field([], description="Columns by which the report splits the score.")
    cluster: str | None = Field(None, description="A column shared by dependent cases.")
    columns: Names = Field([], description="More columns to keep, for the suite's Python.")
    inputs: Names = Field([], description="Columns that an application is given, as `inputs`.")
    file_links: bool = Field(True, description="Whether a cell that starts with file:// is read.")

    generator: str | None = Field(None, description="FILE.py:FUNCTION, which yields scenarios.")
    options: dict[str, Any] = Field({}, description="The generator's keyword arguments.")
    dev_options: dict[str, Any] | None = Field(
        None, description="What --dev lays over `options`. It is not frozen."
    )

    solver: Solver | None = Field(None, description="Your own function, which drives each trial.")
    parser: str | None = Field(None, description="FILE.py:FUNCTION, from a reply to its answer.")
    scorer: dict[str, Any] = Field(
        {"name": "exact"},
        description="A built-in scorer, or FILE.py:FUNCTION. By default `multiple_choice` with "
        "`choices`, and `assertions` with `assert` or with no target.",
    )
    assertions: list[Any] = Field(
        [], alias="assert", description="What every reply must meet, before its case's `assert`."
    )
    vote: Literal["majority"] | None = Field(
        None, description="Scores the answer that most of a scenario's repeats give."
    )
    diagnostics: dict[str, str | dict[str, Any]] = Field(
        {}, description="Shown beside the score: judges, and lenient parsers such as `strip_fence`."
    )
    baselines: dict[str, str] = Field(
        {}, description="Replies that stand in the leaderboard: templates, or FILE.py:FUNCTION."
    )
    wrong_answers: dict[str, str] = Field(
        {}, description="Named replies that `check` needs to fail everywhere. It is not frozen."
    )
    contrasts: dict[str, Contrast] = Field(
        {}, description="Each is {slice, a, b}: the gap between two values, paired by cluster."
    )
    minimal_pairs: bool = Field(False, description="Each cluster is two cases, one input apart.")
    answer_schema: dict[str, Any] | None = Field(
        None,
        alias="schema",
        description="What a constrained condition sends. By default, the `json` scorer's.",
    )

    @model_validator(mode="before")
    @classmethod
    def _is_mapping(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("it must hold keys, such as `cases`, `prompt` and `target`")
        # With no right answer, only its cases' assertions can score it.
        if value.get("assert") or not value.keys() & {"target", "generator", "choices"}:
            return {"scorer": "assertions", **value}
        return {"scorer": "multiple_choice", **value} if value.get("choices") else value

    @field_validator("scorer", mode="before")
    @classmethod
    def _scorer_in_full(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("follow_ups", mode="before")
    @classmethod
    def _column_or_texts(cls, value: Any) -> Any:
        """A union's own message would name each of its types."""
        if not all(isinstance(each, str) for each in (value if type(value) is list else [value])):
            raise ValueError("give a column, or a list of templates, each in quotes")
        return value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.cases is None) == (self.generator is None):
            raise ValueError("give either `cases` or `generator`")
        if self.cases and not (self.prompt or self.messages):
            raise ValueError(
                "prompt: this key is required with `cases`, unless `messages` is given"
            )
        if unused := self.model_fields_set & (_FOR_CASES if self.generator else _FOR_GENERATORS):
            raise ValueError(
                f"{min(unused)}: it has no use with `{'generator' if self.generator else 'cases'}`"
            )
        if (self.choices or self.fewshot) and not self.prompt:
            raise ValueError(f"{'choices' if self.choices else 'fewshot'}: it needs a `prompt`")
        return self

    @model_validator(mode="after")
    def _suits_its_scorer(self) -> Self:
        name = str(self.scorer.get("name"))
        if self.vote and not (name in _READ_ONE_ANSWER or ".py:" in name):
            raise ValueError(f"vote: it needs your own scorer, or {', '.join(_READ_ONE_ANSWER)}")
        if self.assertions and not self.asserts:
            raise ValueError(f"assert: it needs `scorer: assertions`; there, write `type: {name}`")
        if self.solver and (self.follow_ups or self.asks_likelihoods):
            key = "follow_ups" if self.follow_ups else "scorer: likelihood"
            raise ValueError(f"solver: it makes all the calls itself, so leave out `{key}`")
        if self.asks_likelihoods:
            if self.cases and not self.choices:
                raise ValueError("scorer: likelihood needs `choices`")
            if unused := self.model_fields_set & {"follow_ups", "tools", "images", "parser"}:
                raise ValueError(f"{min(unused)}: it has no use with `scorer: likelihood`")
        return self

    @property
    def asserts(self) -> bool:
        return self.scorer.get("name") == "assertions"

    @property
    def asks_likelihoods(self) -> bool:
        return self.scorer.get("name") == "likelihood"


def read_definition(path: Path, version: int = 1) -> Definition:
    check_yaml(path, version)
    return validated(Definition, read_yaml(path), shown(path))
