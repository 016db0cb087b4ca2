"""One trial as lines of text, and two trials at the first place where they part."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, takewhile, zip_longest

from benchlock.core.message import Finish, ToolCall
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import (
    CALLS_BETWEEN,
    METADATA,
    STATE,
    USED_CALLS,
    Ending,
    ToolUse,
    Transcript,
    UsedCall,
)
from benchlock.core.verdict import Check
from benchlock.core.wording import counted
from benchlock.report.explanations import Explanation, Table, reuse_note
from benchlock.report.judgements import Judgement
from benchlock.report.pages.asked import continuations, opening
from benchlock.report.scoring import Scoring
from benchlock.report.trials import Trial, failing_tests, failing_tests_caveat
from benchlock.sandbox.commands import command_result
from benchlock.scorers.observers.agent import AGENT
from benchlock.scorers.observers.changes import CHANGES
from benchlock.scorers.observers.verifier import VERIFIER_OUTPUT

Step = tuple[str, str]
"""Where in a trial, and what happened there."""

_CONTEXT = 60


def whole_trial(
    trial: Trial, system: str | None, scenario: Scenario, explanation: Explanation
) -> Iterator[str]:
    """What was sent, and what came back."""
    if explanation.settings:
        yield from ("", "Settings, with the scenario's own", *_quoted(explanation.settings))
    if system:
        yield from ("", "System prompt", *_quoted(system))
    for label, text in opening(scenario):
        yield from ("", label.capitalize(), *_quoted(text))
    if scenario.prompt:
        yield from ("", "Prompt", *_quoted(scenario.prompt))
    for label, text in () if explanation.choices else continuations(scenario):
        yield from ("", label.capitalize(), *_quoted(text))
    if trial.trace:
        yield from _used_calls(enumerate(trial.transcript.observed(USED_CALLS) or (), start=1))
        yield from _turns(trial.transcript)
        yield from _afterwards(trial)
        return
    if trial.reasoning:
        yield from ("", "Reasoning", *_quoted(trial.reasoning))
    if explanation.choices:
        yield from _table(explanation.choices)
    elif trial.text is not None:
        yield from ("", "Reply", *_quoted(trial.text))
    for call in trial.calls:
        yield from ("", "Tool call", *_quoted(_spelt(call)))


def _table(table: Table) -> Iterator[str]:
    rows = [[" ".join(cell.split()) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield from ("", table.title, *_quoted("\n".join(lines)))
    yield from [table.note] if table.note else ()


def earned(trial: Trial, scoring: Scoring, explanation: Explanation) -> Iterator[str]:
    """The verdict, and how it came about."""
    yield from ("", *verdict(trial, explanation=explanation))
    for table in explanation.tables:
        yield from _table(table)
    yield from ("", f"Scored by {scoring.scorer}", *_quoted(scoring.sentence))
    for heading, text in scoring.texts:
        # A judgement has the rubric as it was filled in.
        yield from () if heading == "Rubric" else (f"  {heading.lower()}", *_quoted(text))


def verdict(
    trial: Trial,
    failures_only: bool = False,
    run: str | None = None,
    explanation: Explanation | None = None,
) -> Iterator[str]:
    yield f"{_name(trial, run)}: {trial.outcome}" + (f" ({trial.cause})" if trial.cause else "")
    if trial.reused_from:
        yield reuse_note(trial.reused_from, bool(trial.trace))
    is_scored = trial.passed is not None and trial.cause not in (Ending.CUT_OFF.words, "withheld")
    if trial.finish_reason == Finish.LENGTH and is_scored and not trial.trace:
        yield "The reply met the output cap, and was scored as it stands."
    if trial.false_success:
        yield "False success: the closing message claims that the task was done."
    if trial.unclear_claim:
        yield "It is unclear whether the closing message claims that the task was done."
    for check in trial.checks:
        if not (failures_only and check.passed):
            yield from _check(check, explanation or Explanation())
    tests, caveat = failing_tests(trial.transcript), failing_tests_caveat(trial.transcript)
    if tests or (caveat and not trial.passed):
        yield "Failing tests"
        yield from _quoted("\n".join(tests)) if tests else ()
        yield from [caveat] if caveat else ()


def by_judges(judgements: Sequence[Judgement]) -> Iterator[str]:
    for each in judgements:
        yield from ("", f"{each.title}: {each.grade}")
        texts = {"rubric": each.rubric, "reference": each.reference, "reason": each.reason}
        for label, text in texts.items():
            yield from (f"  {label}", *_quoted(text)) if text else ()


def _name(trial: Trial, run: str | None) -> str:
    return f"Repeat {trial.repeat}" + (f" of {run}" if run else "")


def rewording(by_run: Mapping[str, tuple[str | None, Scenario]]) -> Iterator[str]:
    """The first place where two runs were asked differently, given each one's system prompt too."""
    asked = (
        [("system prompt", system or ""), *opening(scenario), ("prompt", scenario.prompt)]
        + [*continuations(scenario)]
        + [("follow-up", text) for text in scenario.follow_ups]
        for system, scenario in by_run.values()
    )
    for steps in zip_longest(*asked, fillvalue=("end", "")):
        if len(set(steps)) > 1:
            named = ((f"the {place}", text) for place, text in steps)
            yield from _parted(
                "What they were asked differs", dict(zip(by_run, named, strict=True))
            )
            return


def first_difference(
    a: Trial, b: Trial, runs: Sequence[str | None] = (None, None)
) -> Iterator[str]:
    """`runs` are named where the two are of different runs."""
    for trial, run in zip((a, b), runs, strict=True):
        yield from ("", *verdict(trial, failures_only=True, run=run))
    # An imported reply has a trace, and one of our own has none.
    by_trace = bool(a.trace and b.trace) or any(one.transcript.tool_uses for one in (a, b))
    shared: list[Step] = []
    steps = _steps(a, by_trace), _steps(b, by_trace)
    for ours, theirs in zip_longest(*steps, fillvalue=("the end", "")):
        if ours != theirs:
            if ran := [text for place, text in shared if place.startswith("command")]:
                yield from ("", "Both ran", *(line for text in ran for line in _quoted(text, "$")))
            yield from _parted("They part", {_name(a, runs[0]): ours, _name(b, runs[1]): theirs})
            return
        shared.append(ours)
    same = "commands, results and closing message" if by_trace else "reply"
    yield from ("", f"They do not part: both have the same {same}.")


def _parted(what: str, sides: Mapping[str, Step]) -> Iterator[str]:
    (place, ours), (other_place, theirs) = sides.values()
    start = 0
    if place == other_place and (common := _common_start(ours, theirs)):
        line, column = common.count("\n") + 1, len(common.rpartition("\n")[2]) + 1
        # The spot must not be buried under what both have in common.
        start = max(common.rfind("\n") + 1, len(common) - _CONTEXT)
        place += f", line {line}, column {column}"
    yield from ("", f"{what} at {place}.")
    for name, (own_place, text) in sides.items():
        yield f"{name}, {own_place}"
        yield from _quoted("…" * bool(start) + text[start:])


def _common_start(a: str, b: str) -> str:
    same = takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))
    return "".join(character for character, _ in same)


def _steps(trial: Trial, by_trace: bool) -> Iterator[Step]:
    """What was done. An agent's words between commands differ nearly always, and explain little."""
    if not (by_trace and trial.trace):
        yield "the reply", trial.text or ""
        yield "the tool calls", "\n".join(map(_spelt, trial.calls))
        return
    transcript = trial.transcript
    for number, (turn, following) in enumerate(pairwise(transcript.turns), start=1):
        if following.asked:
            yield f"reply {number}", turn.reply.text or ""
    for number, done in enumerate(trial.transcript.tool_uses, start=1):
        yield f"command {number}", _asked(done)
        yield f"the result of command {number}", "\n".join([_ended(done), *_streams(done)])
    yield "the ending", transcript.ending.words
    yield "the closing message", transcript.answer or ""
    yield "the tool calls", "\n".join(map(_spelt, trial.calls))


def calls_so_far(calls: Iterable[tuple[UsedCall, str | None]]) -> Iterator[str]:
    """Those of a trial that has no transcript, each with why it failed if it did."""
    for number, (call, failure) in enumerate(calls, start=1):
        yield from _used_calls([(number, call)])
        yield from ("  failed", *_quoted(failure)) if failure else ()


def _used_calls(numbered: Iterable[tuple[int, UsedCall]]) -> Iterator[str]:
    for number, call in numbered:
        tokens = call.input_tokens, call.output_tokens
        notes = {
            "embeddings": call.asked is None,
            "{} tokens in, {} out".format(*tokens): None not in tokens,
            "cut off": call.finish == Finish.LENGTH,
            "reused": call.is_reused,
        }
        noted = ", ".join(filter(notes.get, notes))
        yield from ("", f"Call {number}, to {call.model}" + (noted and f" ({noted})"))
        for label, text in (("asked", call.asked), ("said", call.said)):
            yield from (f"  {label}", *_quoted(text)) if text else ()


def _turns(transcript: Transcript) -> Iterator[str]:
    turns, between = transcript.turns, transcript.observed(CALLS_BETWEEN) or []
    whose = ", by the model under test" * bool(between)

    def calls_after(count: int) -> Iterator[str]:
        numbered = enumerate(between, start=1)
        return _used_calls((number, call) for number, (after, call) in numbered if after == count)

    yield from calls_after(0)
    for number, (asked, reply, tools) in enumerate(turns, start=1):
        tokens = reply.usage.input_tokens, reply.usage.output_tokens
        usage = "" if None in tokens else " ({} tokens in, {} out)".format(*tokens)
        yield from ("", f"Turn {number}{whose}{usage}")
        texts = {"asked": asked and asked.text, "reasoning": reply.reasoning, "said": reply.text}
        for label, text in texts.items():
            if text:
                yield from (f"  {label}", *_quoted(text))
        for call in reply.tool_calls:
            yield from ("  called", *_quoted(_spelt(call)))
        for done in tools:
            yield from _quoted(_asked(done), "$")
            took = result.duration_ms if (result := command_result(done)) else None
            ended = _ended(done) + ("" if took is None else f", {took} ms")
            yield from (f"  {line}" for line in (ended, *_streams(done)))
        yield from calls_after(number)
    yield from ("", f"Ended after {counted(len(turns), 'turn')}: {transcript.ending.words}")
    if agent := transcript.observed(AGENT):
        yield from (f"The gateway refused a request: {why}" for why in agent.refused)
        if transcript.ending is Ending.CRASHED:
            yield f"{agent.name} exited with {agent.exit_code}. It last printed"
            yield from _quoted(agent.output)


def _afterwards(trial: Trial) -> Iterator[str]:
    if state := trial.transcript.observed(STATE):
        yield from ("", "The noted state", *_quoted(json.dumps(state, ensure_ascii=False)))
    if metadata := trial.transcript.observed(METADATA):
        yield from ("", "Metadata", *_quoted(json.dumps(metadata, ensure_ascii=False, indent=2)))
    if changes := trial.transcript.observed(CHANGES):
        size = f"{counted(changes.lines, 'line')} in {counted(changes.files, 'file')}"
        yield from ("", f"It changed {size}", *(_quoted(changes.diff) if changes.diff else ()))
    if not trial.passed and (output := trial.transcript.observed(VERIFIER_OUTPUT)):
        yield from ("", "The verifier's output", *_quoted(output))


def _spelt(call: ToolCall) -> str:
    return f"{call.name}({call.arguments})"


def _asked(done: ToolUse) -> str:
    return done.arguments if done.error or command_result(done) else f"{done.tool} {done.arguments}"


def _ended(done: ToolUse) -> str:
    if (result := command_result(done)) is None:
        return f"not run: {done.error}" if done.error else "a tool of the agent's own"
    code = "unknown" if result.exit_code is None else result.exit_code
    ending = "timed out" if result.timed_out else f"exit code {code}"
    return ending + ", output cut short" * result.truncated


def _streams(done: ToolUse) -> Iterator[str]:
    if result := command_result(done):
        for name, text in (("stdout", result.stdout), ("stderr", result.stderr)):
            yield from (name, *_quoted(text)) if text else ()
    elif done.result:
        yield from ("output", *_quoted(str(done.result)))


def _check(check: Check, explanation: Explanation) -> Iterator[str]:
    terms, actual = explanation.terms.get(check.name), check.actual
    if actual and explanation.choices:  # Its other lines say what the table does.
        actual = actual.partition("\n")[0]
    yield f"  {'pass' if check.passed else 'FAIL'} {check.name}" + (f" ({terms})" if terms else "")
    for label, text in (("expected:", check.expected), ("actual:", actual)):
        for number, line in enumerate(() if text is None else text.split("\n")):
            yield f"       {'' if number else label:<9} {line}"


def _quoted(text: str, mark: str = "|") -> Iterator[str]:
    """Marked line by line, so that a model's text cannot pass for Benchlock's."""
    for number, line in enumerate(text.removesuffix("\n").split("\n")):
        yield f"  {'>' if number and mark == '$' else mark} {line}"
