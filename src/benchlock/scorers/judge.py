"""The scorer `judge`: another model says whether, or how well, an answer meets a rubric."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import Field, field_validator

from benchlock.core.message import Message
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Check, Verdict
from benchlock.core.versions import JUDGE
from benchlock.scorers.built_in import scorer_class
from benchlock.scorers.observers.opinion import Opinion, value_of
from benchlock.scorers.observers.probe import NoVerdictError, Probe
from benchlock.scorers.steps import MAX_BYTES, Turns, is_blank, size_of, steps_of
from benchlock.scorers.templated import Templated, names, template
from benchlock.scorers.usercode.templates import compile_prompt
from benchlock.store.plan import Method, suite_of

MET = "the rubric is met"
_BLANK = "blank answer"


class ByRubric(Templated):
    """What `judge` and `preference` share."""

    model: str = Field(min_length=1)
    """The judge: a file of conf/models/, which need not be one of the experiment's."""
    rubric: str = Field(pattern=r"\S")
    """A template over the case's columns and `{{ target }}`."""
    constrained: bool = True
    """Sends the verdict's schema as structured output."""
    max_bytes: int = Field(MAX_BYTES, gt=0)
    """The longest transcript that is judged. None is ever cut."""

    @field_validator("rubric")
    @classmethod
    def _keeps_answer_out(cls, rubric: str) -> str:
        if "answer" in names(rubric):
            raise ValueError(
                "leave out {{ answer }}: the judge is shown the model's answer apart, where it "
                "cannot pass for the rubric. The label is {{ target }}"
            )
        return rubric

    def values(self, scenario: Scenario) -> dict[str, Any]:
        values = dict(scenario.inputs)
        if "target" in names(self.rubric) and (targets := self._targets(scenario)):
            values["target"] = " or ".join(targets)
        return values

    def rendered(self, scenario: Scenario) -> str:
        return template(self.rubric)(self.values(scenario))

    def _require_room(self, steps: Turns) -> None:
        """To cut a transcript would hide from the judge whatever was done in that part."""
        if (size := size_of(steps)) > self.max_bytes:
            raise NoVerdictError(
                f"a transcript of {size:,} bytes is too long for the judge {self.model}: "
                f"raise its `max_bytes`, which is {self.max_bytes:,}",
                is_lost=True,
            )


class Judge(ByRubric):
    scale: int | None = Field(None, ge=2, le=100, strict=True)
    """Asks for a grade from 1 to this, in place of pass or fail."""
    sees: Literal["answer", "transcript"] = "answer"
    """`transcript` is every reply, command, tool call and result, without reasoning."""

    def read(self, reply: Reply, transcript: Transcript) -> Turns | None:
        if self.sees == "answer":
            return None
        self._require_room(steps := steps_of(transcript))
        return steps or None

    def as_asked(self, scenario: Scenario, transcript: Transcript) -> Scenario:
        if not (earlier := transcript.conversation):
            return scenario
        opening = [Message.user(scenario.prompt)] if scenario.prompt else []
        messages = [*scenario.messages, *map(_written, [*opening, *earlier])]
        return replace(scenario, messages=messages, prompt="", follow_ups=())

    def needs(self, answer: Any, scenario: Scenario) -> Sequence[Probe]:
        steps = answer if self.sees == "transcript" and isinstance(answer, list) else []
        text = "" if answer is None or steps else str(answer)
        if not steps and is_blank(text):
            return []
        opinion = Opinion(
            model=self.model,
            rubric=self.rendered(scenario),
            turns=turns_before(steps, scenario),
            answer=text,
            steps=steps,
            scale=self.scale,
            constrained=self.constrained,
        )
        return [opinion]

    def decide(self, findings: Sequence[Any]) -> Verdict:
        if not findings:
            return Verdict([Check(JUDGE, False, MET, _BLANK)], cause=_BLANK)
        [said] = findings
        if self.scale is None:
            return Verdict([Check(JUDGE, said["pass"], MET, said["reason"])])
        grade = f"grade {said['grade']} of {self.scale}"
        is_top = said["grade"] == self.scale
        check = Check(JUDGE, is_top, f"grade {self.scale}", f"{grade}: {said['reason']}")
        return Verdict([check], cause=grade, value=value_of(said["grade"], self.scale))


def rubric_faults(method: Method, scenarios: Iterable[Scenario]) -> Iterator[str]:
    """What a prompt would be refused for, such as a null cell."""
    for name, member in method.suites.items():
        own = (each for each in scenarios if suite_of(each.id) == name)
        yield from rubric_faults(member.method, list(own) if member.method.judges else ())
    for component in (x for x in method.components if "rubric" in x.options and not method.suites):
        judge = scorer_class(component.name, component.version or 0)(**component.options)
        assert isinstance(judge, ByRubric)
        render = compile_prompt(judge.rubric, "rubric", version=2)
        for scenario in scenarios:
            try:
                render(judge.values(scenario))
            except Exception as error:
                yield f"scenario {scenario.id}: the rubric cannot be rendered: {error}"


def turns_before(steps: Turns, scenario: Scenario) -> Turns:
    """The question. Follow-ups that are among the steps are not given twice."""
    has_follow_ups = any(role == "user" for role, _ in steps)
    return list(_turns(replace(scenario, follow_ups=()) if has_follow_ups else scenario))


def _turns(scenario: Scenario) -> Iterator[tuple[str, str]]:
    if system := "\n\n".join(filter(None, [scenario.system, scenario.condition_system])):
        yield "system", system
    yield from ((each["role"], _text_of(each)) for each in scenario.messages)
    yield from (("user", text) for text in (scenario.prompt, *scenario.follow_ups) if text)


def _written(message: Message) -> dict[str, Any]:
    calls = [asdict(each) for each in message.tool_calls]
    return {"role": message.role, "content": message.text, "tool_calls": calls}


def _text_of(message: Mapping[str, Any]) -> str:
    calls = (
        json.dumps({key: each[key] for key in ("name", "arguments")}, ensure_ascii=False)
        for each in message.get("tool_calls", ())
    )
    return "\n".join(filter(None, [message.get("content"), *calls]))
