"""The scorer `python_tests`: it fits an answer's code into the suite's program, and runs that."""

import ast
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import PositiveFloat, field_validator

from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, Verdict
from benchlock.scorers.code_blocks import code_blocks, dedented, parsed
from benchlock.scorers.code_selection import DEFINITIONS, Block, Statement, select, statements
from benchlock.scorers.observers.probe import Probe
from benchlock.scorers.observers.program import FINISHED, RAISED, Program, ProgramRun
from benchlock.scorers.templated import Templated, names, template

# Any filter would change it, so it shows whether the template takes the answer as it is.
_PLACE = " \0'Answer\"\n<\0 "
_DEFINES = re.compile(r"\s*(def|class) ")
# The suite's own `if __name__ == "__main__"` must hold, whatever the answer has set.
_BEFORE_TESTS = '\n\n__name__ = "__main__"\n'


class PythonTests(Templated):
    program: str
    """A template over the case's columns, in which `{{ answer }}` is the model's code."""
    timeout_s: PositiveFloat = 10
    """The program's time, less what it loses to a busy machine."""

    @field_validator("program")
    @classmethod
    def _runs_answer(cls, program: str) -> str:
        if "answer" not in names(program):
            raise ValueError("it must hold {{ answer }}, which stands for the model's code")
        return program

    def parse(self, text: str) -> Any:
        """Its code, or a list if it has several blocks. Only the tests show which of them count."""
        blocks = code_blocks(text)
        return blocks if blocks[1:] else blocks[0]

    def needs(self, answer: Any, scenario: Scenario) -> Sequence[Probe]:
        return [Program(source=self.source(answer, scenario), timeout_s=self.timeout_s)]

    def decide(self, findings: Sequence[Any]) -> Verdict:
        if (run := ProgramRun(**findings[0])).passed:
            return Verdict([Check("tests", True, FINISHED, FINISHED)])
        error = run.output.strip().rpartition("\n")[2][:200]
        actual = f"{RAISED} {error}" if run.ending == RAISED else run.ending
        return Verdict([Check("tests", False, FINISHED, actual)], cause=run.ending)

    def source(self, answer: Any, scenario: Scenario) -> str:
        values = {**scenario.inputs, "target": self.oracle(scenario)}

        def render(code: Any) -> str:
            return template(self.program)(values | {"answer": code})

        blocks = answer if isinstance(answer, list) else [answer]
        # A suite's own parser may give anything.
        is_code = blocks and all(isinstance(each, str) for each in blocks)
        return _program(blocks, render) if is_code else render(answer)


def _program(blocks: Sequence[str], render: Callable[[str], str]) -> str:
    before, *after = render(_PLACE).split(_PLACE)
    opening = _Opening.of(before) if len(after) == 1 and parsed(after[0]) else None
    if opening is None:
        return render(_embedded(blocks, render("pass")))
    chosen = select(opening.completed(blocks), _wanted(opening.closed, after[0]))
    future = [each for each in chosen if "__future__" in each.modules]
    code = _joined(future) + opening.closed + _joined([one for one in chosen if one not in future])
    if not all(each.node for each in chosen):
        # The sandbox's Python may be newer, and take it. But half a statement, such as an open
        # string, must not be completed by the tests and swallow them.
        code = f"compile({code!r}, 'program.py', 'exec')\n{code}"
    return code + _BEFORE_TESTS + after[0]


def _embedded(blocks: Sequence[str], around: str) -> str:
    """For a template that puts the answer inside something, such as a string or a `try`."""
    if parsed(blocks[0]) is None and not blocks[1:]:
        return blocks[0]
    chosen = select([statements(dedented(each)) for each in blocks], _wanted("", around))
    if not blocks[1:] and len(chosen) == len(statements(blocks[0])):
        return blocks[0]
    return _joined(chosen)


def _wanted(before: str, after: str) -> set[str]:
    """The names that the suite's code uses, and may look to the answer for."""
    tests = statements(after)
    own = {name for each in tests if each.node for name in each.sets}
    # A loop uses the variable that it sets.
    own |= {name for each in tests if isinstance(each.node, ast.For) for name in each.changes}
    return {name for each in (*statements(before), *tests) for name in each.uses} - own


def _joined(chosen: Sequence[Statement]) -> str:
    return "".join(each.source for each in chosen)


@dataclass(frozen=True)
class _Opening:
    """What the program has before the answer. It may end in a function that lacks its body."""

    closed: str
    """As a whole program."""
    name: str = ""
    header: str = ""
    """The source of its last definition, which a body would go on from."""
    indent: str = ""
    is_stub: bool = False

    @classmethod
    def of(cls, before: str) -> Self | None:
        text = before.rstrip() + "\n"
        filler = "" if parsed(text) else f"{_indent_of(text.splitlines()[-1])}    pass\n"
        if not parsed(closed := text + filler):
            return None
        last = [Statement(""), *statements(closed)][-1]
        if not isinstance(node := last.node, DEFINITIONS):
            return None if filler else cls(closed)
        inner = node.body[-1]
        while isinstance(inner, DEFINITIONS):
            inner = inner.body[-1]
        indent = _indent_of(closed.split("\n")[inner.lineno - 1])
        is_docstring = isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Constant)
        header = last.source.removesuffix(filler)
        return cls(closed, node.name, header, indent, bool(filler) or is_docstring)

    def completed(self, blocks: Sequence[str]) -> list[Block]:
        """Each block as a program of its own: a body is put under a copy of its header."""
        found = [statements(dedented(each)) for each in blocks]
        if not self.header:
            return found
        functions = [code for code, block in zip(blocks, found, strict=True) if self._is_in(block)]
        for place, (code, block) in enumerate(zip(blocks, found, strict=True)):
            is_fragment = any(each.node is None for each in block) and not self._is_in(block)
            # An explanation may repeat some lines of the function.
            is_quote = any(_squashed(code) in _squashed(each) for each in functions)
            if is_fragment and not is_quote:
                found[place] = self._continued(code) or block
        if not any(map(self._is_in, found)) and (self.is_stub or _indent_of(blocks[-1])):
            found[-1] = self._continued(blocks[-1]) or found[-1]
        return found

    def _is_in(self, block: Block) -> bool:
        return any(self.name in each.sets for each in block)

    def _continued(self, body: str) -> Block | None:
        """Its first line loses its indentation when reasoning is cut from before it."""
        layouts = [self.indent + body.lstrip(), textwrap.indent(dedented(body), self.indent)]
        for layout in [body] * bool(_indent_of(body)) + layouts:
            if parsed(self.header + layout):
                return statements(self.header + layout)
        is_broken_body = re.search(r"(?m)^[ \t]*return\b", body) and not _DEFINES.match(body)
        return statements(self.header + body) if is_broken_body else None


def _indent_of(code: str) -> str:
    first = re.search(r"(?m)^([ \t]*+)\S", code)
    return first[1] if first else ""


def _squashed(code: str) -> str:
    return "".join(f"\n{line.strip()}" for line in code.split("\n") if line.strip()) + "\n"
