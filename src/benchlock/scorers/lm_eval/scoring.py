"""lm-eval's scoring, asked for once and recorded as findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field, JsonValue

from benchlock.core.documents import Typed
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest, short
from benchlock.core.likelihood import likelihoods_in
from benchlock.core.protocols import CallError, Context
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, Verdict
from benchlock.core.versions import LM_EVAL
from benchlock.core.wording import listed
from benchlock.scorers.base import quote
from benchlock.scorers.grading import choosing
from benchlock.scorers.observers.probe import Probe
from benchlock.scorers.templated import Templated

_CONTEXT = 60
"""How many characters of a context's end stand for it."""


class Recipe(Typed):
    """All that lm-eval's requests follow from."""

    release: str
    name: str
    num_fewshot: int | None = None
    limit: int | None = None
    apply_chat_template: bool = False
    data: dict[str, str] | None = None
    """The hash of each file of local data that was read. None for the hub's."""
    definition: str | None = None
    """A hash of the user's own task: its YAML, and the files that it names."""

    @cached_property
    def key(self) -> str:
        return short(digest(self.content()))


@dataclass
class Origin:
    """How lm-eval loads a recipe on this machine."""

    arguments: dict[str, Any]
    frozen: Iterable[Scenario] = ()
    """A plan's, where they were not built by this command."""

    def ask(self, name: str, **arguments: Any) -> Any:
        self.require_unchanged()
        return self._call(name, **arguments)

    def require_unchanged(self) -> None:
        """lm-eval scores against the documents that it has now, so they must be the frozen ones."""
        if self._fault:
            raise BenchlockError(f"{LM_EVAL}:{self.arguments['name']}: {self._fault}")

    @cached_property
    def _fault(self) -> str | None:
        try:
            now = self._call("hashes") if self.frozen else {}
        except BenchlockError as error:
            return str(error)
        rebuilt = {(task, *each) for task, hashes in now.items() for each in enumerate(hashes)}
        changed = [
            each.id
            for each in self.frozen
            if (each.inputs["task"], each.inputs["doc_id"], each.inputs["hash"]) not in rebuilt
        ]
        if not changed:
            return None
        return (
            f"it has drifted from the plan: the document or the request of scenario "
            f"{listed(changed)} changed. Restore its data, or start another experiment"
        )

    def _call(self, name: str, **arguments: Any) -> Any:
        from benchlock.scorers.lm_eval import process  # A rebuild has no use for it.

        return process.call(name, source=self.arguments, **arguments)


ORIGINS: dict[str, Origin] = {}
"""By a recipe's key. The suite's loader fills it in, since a plan names no folder."""


def origin_of(key: str) -> Origin:
    if key not in ORIGINS:
        raise BenchlockError("the plan was frozen with other options or data than are here now")
    return ORIGINS[key]


class Scored(Probe):
    """Finds one reply's value in each metric that is a mean over documents."""

    NAME: ClassVar[str] = LM_EVAL
    USES_SANDBOX: ClassVar[bool] = False

    recipe: str
    task: str
    doc_id: int
    reply: str

    def observe(self, context: Context) -> JsonValue:
        try:
            found = origin_of(self.recipe).ask("score", **self.model_dump(exclude={"recipe"}))
        except BenchlockError as error:
            raise CallError(LM_EVAL, str(error)) from None
        return {"task": self.task, **found}


class LmEval(Templated):
    recipe: Recipe
    metric: str | None = None
    """As the user named it."""
    headlines: dict[str, str]
    """By task, the metric that is the score."""
    repeats: int = 1
    shots: list[int] = Field(default_factory=list)
    """How many examples a prompt has. A group's tasks may differ."""
    gated: list[str] = Field(default_factory=list)
    """The hub's data sets among its own that are gated or private."""
    left_out: list[str] = Field(default_factory=list)
    """Those of a group's tasks that the local data lacks."""

    def parse(self, text: str) -> str:
        return text

    def needs(self, answer: Any, scenario: Scenario) -> Sequence[Probe]:
        task, doc_id = scenario.inputs["task"], scenario.inputs["doc_id"]
        return [Scored(recipe=self.recipe.key, task=task, doc_id=doc_id, reply=answer)]

    def decide(self, findings: Sequence[Any]) -> Verdict:
        values, headline = findings[0]["values"], self.headlines[findings[0]["task"]]
        if not 0 <= (value := round(values.get(headline, -1), 9)) <= 1:
            raise ValueError(f"{headline} is not from 0 to 1 here; name another in options.metric")
        return Verdict([Check(headline, value == 1, "1", f"{value:.6g}")], values, value=value)

    def explained(self, findings: Sequence[Any], answer: Any, scenario: Scenario) -> Verdict:
        verdict = self.decide(findings)
        [check], extracted = verdict.checks, findings[0].get("extracted")
        # It is a mere word where the same reply was withheld from another run.
        taken = extracted.get(check.name) if isinstance(extracted, dict) else None
        if scenario.continuations:
            expected, lines = _choices(scenario, answer, taken)
        else:
            expected, lines = scenario.target and quote(scenario.target), [taken] if taken else []
        if verdict.score % 1:
            lines.append(f"value {verdict.score:.6g}")
        said = Check(check.name, check.passed, expected, "\n".join(lines) or None)
        return replace(verdict, checks=[said])

    def oracle(self, scenario: Scenario) -> str | None:
        return choosing(scenario.target, scenario) if scenario.continuations else scenario.target

    def figures(self, replies: Iterable[tuple[Scenario, str]]) -> Any:
        """Every metric of these replies together, each as [task, name, value]."""
        rows = [(one.inputs["task"], one.inputs["doc_id"], text) for one, text in replies]
        return origin_of(self.recipe.key).ask("aggregate", replies=rows)


def _choices(scenario: Scenario, answer: str, chosen: int | None) -> tuple[str | None, list[str]]:
    """The right one. Then the chosen one, and each with its log-likelihood."""
    options, found = scenario.continuations, likelihoods_in(answer)
    if len(options) == 1:
        greedy = "its" if found[0].is_greedy else "not its"
        line = f"log-likelihood {found[0].logprob:.3f}, {greedy} likeliest text"
        return quote(options[0].text.strip()), [line]
    texts = [text.strip() for _, text in options]
    if len(set(texts)) == 1:  # As in Winogrande, the choice is between contexts.
        texts = [(context or scenario.prompt)[-_CONTEXT:] for context, _ in options]
    names = [f"{at}) {quote(' '.join(text.split()))}" for at, text in enumerate(texts, 1)]
    lines = [f"  {each.logprob:.3f}  {name}" for each, name in zip(found, names, strict=True)]
    right = None if scenario.target is None else names[scenario.target]
    return right, [*([] if chosen is None else [names[chosen]]), "Log-likelihoods:", *lines]
