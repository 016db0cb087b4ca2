"""The options of a multiple-choice question: their order, their letters and their labels."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, Literal, Self

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest
from benchlock.core.likelihood import spaced
from benchlock.core.scenario import Continuation, Scenario

Reading = Literal["index", "letter", "text"]
LETTERS = ascii_uppercase


class Lettered(str):
    """`choices` in a template: a line for each option, and `items()` for any other layout."""

    _options: Sequence[str]

    def __new__(cls, options: Sequence[str]) -> Self:
        lines = (f"{letter}) {text}" for letter, text in zip(LETTERS, options, strict=False))
        lettered = super().__new__(cls, "\n".join(lines))
        lettered._options = options
        return lettered

    def items(self) -> list[tuple[str, str]]:
        return list(zip(LETTERS, self._options, strict=False))

    def under(self, prompt: str) -> str:
        return f"{prompt.rstrip()}\n\n{self}"


def seeded_order(count: int, *seed: object) -> list[int]:
    """By hashes, since `random` may shuffle otherwise in another version of Python."""
    return sorted(range(count), key=lambda index: digest([*seed, index]))


def options_in(written: object) -> list[str]:
    if not isinstance(written, list | tuple) or not 2 <= len(written) <= len(LETTERS):
        raise ValueError(f"choices: give a list of 2 to 26 options, not {written!r:.60}")
    for option in written:
        if type(option) not in (str, int, float) or not str(option).strip():
            raise ValueError(f"choices: an option must be text or a number, not {option!r:.60}")
    return [str(option).strip() for option in written]


def _by_index(label: Any, options: Sequence[str]) -> list[int]:
    found = re.fullmatch(r"(\d{1,2})(\.0)?", str(label).strip())
    return [int(found[1])] if found and int(found[1]) < len(options) else []


def _by_letter(label: Any, options: Sequence[str]) -> list[int]:
    letter = str(label).strip().strip("().").upper()
    return [index for index in range(len(options)) if LETTERS[index : index + 1] == letter]


def _by_text(label: Any, options: Sequence[str]) -> list[int]:
    return [index for index, text in enumerate(options) if text == str(label).strip()]


_READINGS: Mapping[Reading, Callable[[Any, Sequence[str]], list[int]]] = {
    "index": _by_index,
    "letter": _by_letter,
    "text": _by_text,
}


def right_options(labels: Sequence[Any], options: Sequence[str], reading: Reading) -> list[int]:
    """The indices of the options that the labels name. Empty if any label names none."""
    found = [_READINGS[reading](label, options) for label in labels]
    return sorted({index for each in found for index in each}) if all(found) else []


def reading_of(
    cases: Mapping[str, tuple[Sequence[Any], Sequence[str]]], stated: Reading | None, remedy: str
) -> Reading:
    """The one way to read the labels of all cases, which are given by place with their options.

    Among the options 1, 2 and 3 the label 2 may be an index or the text, so no case decides alone.
    """
    read = {
        reading: [right_options(*case, reading) for case in cases.values()]
        for reading in ([stated] if stated else _READINGS)
    }
    best = max(read, key=lambda reading: sum(map(bool, read[reading])))
    for place, found in zip(cases, read[best], strict=True):
        if not found:
            kind = best if any(read[best]) or stated else "index, letter or text"
            raise BenchlockError(
                f"{place}: the label {', '.join(map(repr, cases[place][0])):.80} is not the {kind} "
                f"of one of its {len(cases[place][1])} choices; an index counts from 0"
            )
    if doubt := next(_rivals(read, best, list(cases)), None):
        rival, place = doubt
        raise BenchlockError(f"{place}: the label may be an option's {best} or {rival}; {remedy}")
    return best


def with_continuations(scenario: Scenario) -> Scenario:
    """Asks for each option's likelihood after the prompt."""
    texts = (spaced(scenario.prompt, option) for option in scenario.choices)
    return replace(scenario, continuations=[Continuation(None, text) for text in texts])


def with_choices_listed(scenario: Scenario) -> Scenario:
    """For a generator's scenario: lists the options under the prompt, and letters the target."""
    options, target = options_in(scenario.choices), scenario.target
    if target is not None:
        labels = target if isinstance(target, list) else [target]
        stated: Reading | None = "index" if all(type(each) is int for each in labels) else None
        reading = reading_of(
            {f"scenario {scenario.id!r}": (labels, options)}, stated, "give an int"
        )
        letters = [LETTERS[index] for index in right_options(labels, options, reading)]
        target = letters if isinstance(target, list) or letters[1:] else letters[0]
    prompt = Lettered(options).under(scenario.prompt)
    return replace(scenario, prompt=prompt, choices=options, target=target)


def _rivals(
    read: Mapping[Reading, list[list[int]]], best: Reading, places: Sequence[str]
) -> Iterator[tuple[Reading, str]]:
    """The other readings that fit every case, with each place where they choose otherwise."""
    for reading, found in read.items():
        if all(found):
            both = zip(places, found, read[best], strict=True)
            yield from ((reading, place) for place, theirs, ours in both if theirs != ours)
