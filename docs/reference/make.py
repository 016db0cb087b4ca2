"""Writes the tables of commands.md, keys.md and sql.md from the descriptions in the code.

A page's own text stands outside its two marks, and is kept. `make docs` runs this.
"""

import ast
import inspect
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from typer import Context
from typer.main import get_command

from benchlock.cli import COMMANDS, _app
from benchlock.config import schema
from benchlock.core.agents import Agent, Shell
from benchlock.core.documents import read_yaml
from benchlock.core.project import BUNDLED
from benchlock.core.versions import NEWEST
from benchlock.report.sql import connect
from benchlock.sandbox import SandboxSettings
from benchlock.scorers.base import BuiltIn
from benchlock.scorers.built_in import BUILT_IN, scorer_class
from benchlock.store.plan import PlannedModel
from benchlock.suites import definition, lm_eval
from benchlock.suites.harbor import loader as harbor

FOLDER = Path(__file__).parent
START, END = "<!-- `make docs` writes what follows. -->\n", "<!-- End of `make docs`. -->\n"
NOT_FROZEN = " It is not frozen."


def described(text: str | None, name: str) -> str:
    if not text:
        raise ValueError(f"{name} has no description")
    return " ".join(text.split())


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows)]
    lines.insert(1, " | ".join("---" for _ in head))
    return "\n".join(f"| {line} |" for line in lines)


def quoted(names: Iterable[Any]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands() -> Iterator[str]:
    yield from map(" ".join, map(str.split, get_command(_app(None)).help.split("\n\n")[1:]))
    for name in COMMANDS:
        yield from command(get_command(_app(name)).commands[name], name)


def command(called: Any, name: str) -> Iterator[str]:
    context, usage, rows = Context(called), f"benchlock {name}", []
    for each in called.params:
        spelling, meaning = each.get_help_record(context)
        described(each.help, f"{name}: {each.name}")
        if each.param_type_name == "argument":
            spelling = spelling.partition(" <")[0]  # What follows is its type in Python.
            usage += f" {spelling}"
        if spelling != "[OVERRIDE]...":  # The page explains it once.
            rows.append([f"`{spelling}`", " ".join(meaning.split())])
    yield f"## `{usage}`"
    yield described(called.help, name)
    if rows:
        yield table(["Takes", "Meaning"], rows)
    for inner_name, inner in getattr(called, "commands", {}).items():
        yield from command(inner, f"{name} {inner_name}")


@cache
def docstrings(model: type) -> dict[str, str]:
    """Of its fields. Pydantic could read them, but every command would start later for it."""
    if model is BaseModel or not issubclass(model, BaseModel):
        return {}
    inherited = {key: text for base in model.__bases__ for key, text in docstrings(base).items()}
    source = ast.parse(Path(inspect.getfile(model)).read_bytes())
    [own] = (node for node in source.body if getattr(node, "name", "") == model.__name__)
    return inherited | {
        field.target.id: after.value.value
        for field, after in pairwise(own.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def listed_values(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    inner = (value for each in get_args(annotation) for value in listed_values(each))
    return list(dict.fromkeys(inner))


def key_row(model: type[BaseModel], name: str, defaults: Mapping[str, Any]) -> list[str]:
    field = model.model_fields[name]
    meaning = described(field.description or docstrings(model).get(name), f"{model}: {name}")
    if values := listed_values(field.annotation):
        meaning = f"{quoted(values)}. {meaning}"
    default = defaults.get(name, field.default)
    if field.is_required():
        shown = "required"
    elif field.default_factory or isinstance(field.default, BaseModel):
        shown = ""
    else:
        text = default if isinstance(default, str) else json.dumps(default)
        shown = "" if default in (None, [], {}) else f"`{text}`"
    return [f"`{field.alias or name}`", shown, meaning]


def key_table(
    model: type[BaseModel],
    defaults: Mapping[str, Any] = {},
    frozen: Collection[str] | None = None,
    left_out: str | None = None,
) -> str:
    """Where `frozen` is not given, a key is frozen unless its description says otherwise."""
    rows = []
    for name in (name for name in model.model_fields if name != left_out):
        key, default, meaning = key_row(model, name, defaults)
        is_frozen = NOT_FROZEN not in meaning if frozen is None else name in frozen
        rows.append([key, default, "yes" if is_frozen else "no", meaning.replace(NOT_FROZEN, "")])
    return table(["Key", "Default", "Frozen", "Meaning"], rows)


def scorer_rows() -> Iterator[list[str]]:
    yield from (["every one", *key_row(BuiltIn, name, {})] for name in BuiltIn.model_fields)
    for scorer in BUILT_IN:
        model = scorer_class(scorer, NEWEST[scorer])
        own = (name for name in model.model_fields if name not in BuiltIn.model_fields)
        yield from ([f"`{scorer}`", *key_row(model, name, {})] for name in own)


def keys() -> Iterator[str]:
    defaults = read_yaml(BUNDLED / "conf/config.yaml")
    sections = {
        "## An experiment": key_table(schema.Config, defaults),
        "### `generation`": key_table(schema.Generation, defaults["generation"]),
        "### Each of `conditions`": key_table(schema.ConditionConfig),
        "### `execution`": key_table(schema.Execution, defaults["execution"], frozen=()),
        "### `sandbox`": key_table(SandboxSettings, defaults["sandbox"]),
        "### Each suite of a battery": key_table(schema.SuiteItem),
        "### `options` of lm-eval's tasks": key_table(lm_eval.Options),
        "### `options` of Harbor tasks": key_table(harbor.Options),
        "## A model": key_table(schema.ModelConfig, frozen=PlannedModel.model_fields),
        "### `price`": key_table(schema.Price, frozen=()),
        "## An agent": key_table(Agent, left_out="name"),
        "### `shell`": key_table(Shell),
        "## suite.yaml": key_table(definition.Definition),
        "### `target`": key_table(definition.Target),
        "### `choices`": key_table(definition.Choices),
        "### `fewshot`": key_table(definition.FewShot),
        "### `solver`": key_table(definition.Solver),
        "### Scorers' options": table(["Scorer", "Option", "Default", "Meaning"], scorer_rows()),
    }
    for section in sections.items():
        yield from section


def commented_columns(comment: str) -> list[tuple[list[str], str]]:
    lines = re.findall(r"(?m)^--   ([\w, ]+): (.+)", comment)
    return [(names.split(", "), text) for names, text in lines]


def column_table(columns: list[tuple[list[str], str]]) -> str:
    return table(["Column", "Holds"], ([quoted(names), text] for names, text in columns))


def sql() -> Iterator[str]:
    source = files("benchlock.report").joinpath("views.sql").read_text()
    shared = commented_columns(source.partition("\n\n")[0])
    shared_names = {name for names, _ in shared for name in names}
    yield column_table(shared)
    with connect([]) as database:
        for comment, view in re.findall(r"((?:--.*\n)*)CREATE TEMP VIEW ([a-z]\w*)", source):
            columns, own = database.table(view).columns, commented_columns(comment)
            own_keys = [name for name in columns if name in shared_names]
            if odd := set(columns) ^ {*own_keys, *(name for names, _ in own for name in names)}:
                raise ValueError(f"{view}: its comment and its columns differ in {quoted(odd)}")
            summary = described(" ".join(re.findall(r"(?m)^-- (\S.*)", comment)), view)
            yield f"### `{view}`"
            yield f"{summary} Keys: {quoted(own_keys)}."
            yield column_table(own)


PAGES = {"commands.md": commands, "keys.md": keys, "sql.md": sql}


def page(name: str) -> str:
    before, rest = (FOLDER / name).read_text(encoding="utf-8").split(START)
    return "\n".join([before + START, "\n\n".join(PAGES[name]()) + "\n", END + rest.split(END)[1]])


if __name__ == "__main__":
    for name in PAGES:
        (FOLDER / name).write_text(page(name), encoding="utf-8")
