"""What a suite is about and how it is scored, in plain sentences."""

import ast
import json
from contextlib import suppress
from typing import Any, NamedTuple

from benchlock.core.documents import read_text, read_yaml
from benchlock.core.errors import BenchlockError
from benchlock.core.project import Project
from benchlock.store.plan import Component, Method
from benchlock.suites.loading import SUITE_FILE, locate

SENTENCES = {
    "exact": "A reply passes if it equals a target, but for white space around it.",
    "contains": "A reply passes if a target occurs in it as whole words or numbers.",
    "regex": "A pattern takes the answer out of the reply, and it passes if it equals a target.",
    "last_number": "A reply passes if its last number equals the target.",
    "multiple_choice": "A reply passes if the option that it names is the target.",
    "likelihood": "The model writes nothing. A trial passes if the choice that it finds likeliest "
    "is the target.",
    "json": "A reply passes if it is JSON with the same value as the target.",
    "f1": "A reply earns from 0 to 1 for the words that it shares with the closest target. Missing "
    "words and extra words both lower it.",
    "math": "A reply passes if its final answer is mathematically equal to the target.",
    "tool_call": "A reply passes if it makes the expected tool calls, with accepted arguments, and "
    "no other.",
    "python_tests": "The reply's code is run in a sandbox, inside the suite's program. It passes "
    "if the program reaches its end with no error.",
    "judge": "The model {model} judges each reply by a rubric.",
    "preference": "The model {model} sets each reply against that of {against} by a rubric, in "
    "both orders. Winning both earns 1, losing both 0, and anything else a half.",
    "assertions": "A reply passes if all of its case's assertions hold or, where the case has a "
    "threshold, if their weighted score reaches that.",
    "lm-eval": "lm-eval's own code scores each answer.",
    "imported": "Each trial keeps the score “{score}” that its own tool gave it.",
    "cli-bench": "An agent works in a sandbox. A trial passes if the agent finishes and all of the "
    "task's assertions hold.",
    "harbor": "An agent works in a sandbox, and then the task's verifier runs. A trial passes if "
    "the agent finishes and the rewards reach their pass marks.",
}
# Where an older version did something else than its sentence says.
_EARLIER = {("contains", 1): "A reply passes if a target occurs in it, even inside a word."}
OPTIONS = {
    "ignore_case": "Letter case is ignored.",
    "match": "Of several answers, the {} counts.",
    "compare": "They are compared by {}.",
    "choices": "The options are {}.",
    "normalize": "Each log-likelihood is divided by its choice's length in {}.",
    "fields": "Only these fields are compared: {}.",
    "allow_fence": "A code fence around it is allowed.",
    "timeout_s": "It has {} seconds.",
    "scale": "It gives a grade from 1 to {}, which counts from 0 to 1.",
    "sees": "It sees the whole {}.",
    "judge": "The model {} judges those that have a rubric.",
}
TEXTS = {
    "rubric": "Rubric",
    "pattern": "Pattern",
    "program": "Program",
    "schema": "Schema that a reply must fit",
    "target_pattern": "Pattern that finds the label in a target",
}
"""The options that are shown whole, each with its heading."""


class Scoring(NamedTuple):
    suite: str
    """Its name in a battery, and otherwise empty."""
    scorer: str
    sentence: str
    texts: list[tuple[str, str]]


def scorings(method: Method) -> list[Scoring]:
    """One for each suite."""
    suites = {name: each.method for name, each in method.suites.items()} or {"": method}
    return [scoring_of(own, name) for name, own in suites.items()]


def scoring_of(method: Method, suite: str = "") -> Scoring:
    scorer, parts = method.scorer, []
    if method.parser:
        parts.append(f"The suite's own {method.parser.name} reads the answer out of the reply.")
    if scorer.version is None:
        parts += [f"The suite's own {scorer.name} scores it.", _docstring(method, scorer)]
    else:
        sentence = _EARLIER.get((scorer.name, scorer.version), SENTENCES[scorer.name])
        parts.append(sentence.format_map(scorer.options))
        written = ((name, value) for name, value in scorer.options.items() if name in OPTIONS)
        parts += (OPTIONS[name].format(_in_words(value)) for name, value in written)
    if headlines := scorer.options.get("headlines"):
        parts.append(f"The score is its metric {' or '.join(sorted({*headlines.values()}))}.")
    if method.vote:
        parts.append("A scenario's repeats vote, and all take the commonest answer's verdict.")
    texts = [
        (heading, value if isinstance(value, str) else json.dumps(value, indent=2))
        for name, heading in TEXTS.items()
        if (value := scorer.options.get(name))
    ]
    return Scoring(suite, scorer.name, " ".join(filter(None, parts)), texts)


def _in_words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _docstring(method: Method, function: Component) -> str:
    """The function's or else its file's, read from the frozen source without running it."""
    file, _, name = function.name.partition(":")
    try:
        module = ast.parse(method.source.get(file, ""))
    except SyntaxError:  # It was frozen under a newer Python.
        return ""
    own = [x for x in module.body if isinstance(x, ast.FunctionDef) and x.name == name]
    text = (own and ast.get_docstring(own[-1])) or ast.get_docstring(module) or ""
    return " ".join(text.split())


def descriptions(project: Project, experiment: str) -> dict[str, str]:
    """By `Scoring.suite`. No plan freezes a description, so it is read from today's files."""
    found = {}
    for name, suite in _suites_of(project, experiment).items():
        # Results stay readable where the suite's files are gone or broken.
        with suppress(BenchlockError):
            path = locate(project, suite)
            written = read_yaml(path) if path.name == SUITE_FILE else None
            if isinstance(written, dict) and written.get("description"):
                found[name or ""] = str(written["description"])
    return found


def _suites_of(project: Project, experiment: str) -> dict[str | None, str]:
    with suppress(BenchlockError):
        if not (file := project.experiment_file(experiment)).exists():
            return {None: read_text(project.suite_pointer(experiment))}
        suite = written.get("suite") if isinstance(written := read_yaml(file), dict) else None
        if isinstance(suite, str) and "${" not in suite:
            return {None: suite}
        from benchlock.config import compose  # Hydra is slow to load, and mostly not needed.

        return compose.load(project, experiment).suites
    return {}
