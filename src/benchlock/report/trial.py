"""One trial as lines of text, and two trials at the first place where they part."""

from collections.abc import Iterator, Mapping
from itertools import takewhile, zip_longest
from typing import Any

from benchlock.analysis.trials import Trial
from benchlock.core.verdict import Check
from benchlock.suites.suite import Trace
from benchlock.wording import counted

Json = Mapping[str, Any]
Step = tuple[str, str]
"""Where in a trial, and what happened there."""

_CONTEXT = 60


def whole_trial(trial: Trial, system: str | None, prompt: str) -> Iterator[str]:
    yield from ("", *verdict(trial))
    if system:
        yield from ("", "System prompt", *_quoted(system))
    yield from ("", "Prompt", *_quoted(prompt))
    if trial.trace:
        yield from _trace(trial.trace)
    elif trial.text is not None:
        yield from ("", "Reply", *_quoted(trial.text))


def verdict(trial: Trial, failures_only: bool = False) -> Iterator[str]:
    yield f"Repeat {trial.repeat}: {trial.result}" + (f" ({trial.cause})" if trial.cause else "")
    if trial.false_success:
        yield "False success: the closing message claims that the task was done."
    for check in trial.checks:
        if not (failures_only and check.passed):
            yield from _check(check)


def parting(a: Trial, b: Trial) -> Iterator[str]:
    for trial in (a, b):
        yield from ("", *verdict(trial, failures_only=True))
    shared: list[Step] = []
    for ours, theirs in zip_longest(_steps(a), _steps(b), fillvalue=("the end", "")):
        if ours != theirs:
            yield from _parted(shared, {a.repeat: ours, b.repeat: theirs})
            return
        shared.append(ours)
    same = "commands, results and closing message" if a.trace else "reply"
    yield from ("", f"They do not part: both have the same {same}.")


def _parted(shared: list[Step], sides: dict[int, Step]) -> Iterator[str]:
    if commands := [text for place, text in shared if place.startswith("command")]:
        yield from ("", "Both ran", *(line for text in commands for line in _quoted(text, "$")))
    (place, ours), (other_place, theirs) = sides.values()
    start = 0
    if place == other_place and (common := _common_start(ours, theirs)):
        line, column = common.count("\n") + 1, len(common.rpartition("\n")[2]) + 1
        # The spot must not be buried under what both have in common.
        start = max(common.rfind("\n") + 1, len(common) - _CONTEXT)
        place += f", line {line}, column {column}"
    yield from ("", f"They part at {place}.")
    for repeat, (own_place, text) in sides.items():
        yield f"Repeat {repeat}, {own_place}"
        yield from _quoted("…" * bool(start) + text[start:])


def _common_start(a: str, b: str) -> str:
    same = takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))
    return "".join(character for character, _ in same)


def _steps(trial: Trial) -> Iterator[Step]:
    """What was done. An agent's words between commands differ nearly always, and explain little."""
    if not (trace := trial.trace):
        yield "the reply", trial.text or ""
        return
    commands = (done for turn in trace["turns"] for done in turn["commands"])
    for number, done in enumerate(commands, start=1):
        yield f"command {number}", _asked(done)
        yield f"the result of command {number}", "\n".join([_ended(done), *_streams(done)])
    yield "the ending", trace["ending"].replace("_", " ")
    yield "the closing message", trace["message"] or ""


def _trace(trace: Trace) -> Iterator[str]:
    for number, turn in enumerate(trace["turns"], start=1):
        tokens = turn.get("input_tokens"), turn.get("output_tokens")
        usage = "" if None in tokens else " ({} tokens in, {} out)".format(*tokens)
        yield from ("", f"Turn {number}{usage}")
        for label, text in (("reasoning", turn.get("reasoning")), ("said", turn["text"])):
            if text:
                yield from (f"  {label}", *_quoted(text))
        for done in turn["commands"]:
            yield from _quoted(_asked(done), "$")
            took = f", {done['duration_ms']} ms" if "duration_ms" in done else ""
            yield from (f"  {line}" for line in (_ended(done) + took, *_streams(done)))
    ending = trace["ending"].replace("_", " ")
    yield from ("", f"Ended after {counted(len(trace['turns']), 'turn')}: {ending}")


def _asked(done: Json) -> str:
    return str(done["arguments"] if "error" in done else done["command"])


def _ended(done: Json) -> str:
    if "error" in done:
        return f"not run: {done['error']}"
    code = "unknown" if done["exit_code"] is None else done["exit_code"]
    ending = "timed out" if done["timed_out"] else f"exit code {code}"
    return ending + ", output cut short" * bool(done["truncated"])


def _streams(done: Json) -> Iterator[str]:
    for stream in ("stdout", "stderr"):
        if done.get(stream):
            yield from (stream, *_quoted(done[stream]))


def _check(check: Check) -> Iterator[str]:
    yield f"  {'pass' if check.passed else 'FAIL'} {check.name}"
    for label, text in (("expected:", check.expected), ("actual:", check.actual)):
        for number, line in enumerate(() if text is None else text.split("\n")):
            yield f"       {'' if number else label:<9} {line}"


def _quoted(text: str, mark: str = "|") -> Iterator[str]:
    """Marked line by line, so that a model's text cannot pass for Benchlock's."""
    for number, line in enumerate(text.removesuffix("\n").split("\n")):
        yield f"  {'>' if number and mark == '$' else mark} {line}"
