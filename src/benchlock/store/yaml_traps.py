"""Valid YAML that does not say what its author meant."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import yaml

from benchlock.core.console import misread, warn
from benchlock.core.documents import read_text, yaml_fault
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown

_PROMPT_KEYS = {"prompt", "system", "system_prompt", "intent"}
_NEVER_SENT = {"description", "notes"}
# No schema says what type the values under these keys have.
_UNTYPED = {"options", "dev_options", "extra_body", "body", "const"}

_ESCAPE = re.compile(r"\\(.[A-Za-z]*)", re.DOTALL)
# \n and \t are usually meant, so they count only where they begin a LaTeX command.
_NOT_AN_ESCAPE = re.compile(
    r"[0abefvLNP_].*|r.+"
    r"|t(imes|ext(bf|it|tt|rm|sf|sc|style)?|frac|heta|anh?|au|op?|ilde|riangle|herefore|ag)"
    r"|n(eq|eg|abla|u|ot|otin|mid|leq|geq|ewline|oindent)"
)
_COMMENT = re.compile(r"(\s+)(#.*)")
_ODD_NUMBER = re.compile(r"[-+]?0\d+|.*:.*")
INTERPOLATION = re.compile(r"(?<!\\)\$\{([^}]*)\}")
_QUOTE_IT = "put the value in single quotes"


class YamlNode(NamedTuple):
    keys: tuple[str, ...]
    node: yaml.Node
    key: yaml.Node | None
    """The key whose value it is. A key itself has none, and neither has an item of a list."""


class _Trap(NamedTuple):
    node: yaml.Node
    cause: str
    is_certain: bool = True


def check_yaml(path: Path, version: int, typed: bool = True, hydra: bool = False) -> None:
    """`typed` is false for a file whose values are all kept as text."""
    _check(entries(path), read_text(path), shown(path), version, typed, hydra)


def check_nodes(root: yaml.Node, text: str, name: str, version: int) -> None:
    """The same for a document that is parsed already, and whose values keep their spelling."""
    _check(_walk(YamlNode((), root, None), set()), text, name, version, typed=False, cases=True)


def _check(
    nodes: Iterator[YamlNode],
    text: str,
    name: str,
    version: int,
    typed: bool,
    hydra: bool = False,
    cases: bool = False,
) -> None:
    for entry in nodes:
        traps = [*_doubled_keys(entry.node)]
        # In other files it is a warning, since stored plans were frozen from them.
        traps += _split(entry.node, text, is_certain=cases or "assert" in entry.keys)
        if isinstance(entry.node, yaml.ScalarNode) and _NEVER_SENT.isdisjoint(entry.keys):
            if entry.node.style == '"':
                traps += _escapes(entry.node, text)
            elif not entry.node.style:
                traps += _cut_off(entry, text)
                traps += _retyped(entry) if typed else ()
            traps += _interpolated(entry) if hydra else ()
        for trap in traps:
            place = f"{name} line {trap.node.start_mark.line + 1}"
            message = ": ".join(filter(None, [place, ".".join(entry.keys), trap.cause]))
            if trap.is_certain:
                misread(message, version)
            else:
                warn(message)


def entries(path: Path) -> Iterator[YamlNode]:
    """Every node of a file, as it is written."""
    try:
        root = _composed(read_text(path))
    except yaml.YAMLError as error:
        raise BenchlockError(f"{shown(path)}: {yaml_fault(error)}") from None
    return _walk(YamlNode((), root, None), set()) if root else iter(())


@lru_cache(maxsize=32)
def _composed(text: str) -> yaml.Node | None:
    """One command looks at each file several times, and parsing is slow."""
    root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    return root


def _walk(entry: YamlNode, seen: set[yaml.Node]) -> Iterator[YamlNode]:
    # An alias is the same node as its anchor, and may even lie inside it.
    if entry.node in seen:
        return
    seen.add(entry.node)
    yield entry
    if isinstance(entry.node, yaml.SequenceNode):
        for item in entry.node.value:
            yield from _walk(YamlNode(entry.keys, item, None), seen)
    elif isinstance(entry.node, yaml.MappingNode):
        for key, value in entry.node.value:
            yield from _walk(YamlNode(entry.keys, key, None), seen)
            yield from _walk(YamlNode((*entry.keys, str(key.value)), value, key), seen)


def _doubled_keys(node: yaml.Node) -> Iterator[_Trap]:
    names = {"<<": None}
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if names.setdefault(str(key.value), key) not in (key, None):
            yield _Trap(key, f"the key {key.value} is given twice, and the first is lost; keep one")


def _split(node: yaml.Node, text: str, is_certain: bool) -> Iterator[_Trap]:
    """In `{value: Yes, please}`, `please` is a key with no colon and no value."""
    pairs = node.value if isinstance(node, yaml.MappingNode) and node.flow_style else ()
    for (_, before), (key, value) in pairwise(pairs):
        is_bare = value.value == "" and ":" not in text[key.end_mark.index : value.end_mark.index]
        if is_bare and isinstance(before, yaml.ScalarNode) and before.value and not before.style:
            cause = f"between braces, YAML ends {before.value[-40:]!r} at the comma; {_QUOTE_IT}"
            yield _Trap(before, cause, is_certain)


def _escapes(node: yaml.Node, text: str) -> Iterator[_Trap]:
    for word in _ESCAPE.findall(text, node.start_mark.index, node.end_mark.index):
        if _NOT_AN_ESCAPE.fullmatch(word):
            yield _Trap(
                node,
                f"between double quotes, the \\{word[0]} of \\{word} is a control character; "
                f"write \\\\{word}, or {_QUOTE_IT}",
                # YAML writers spell Unicode's line breaks and its no-break space so.
                is_certain=word not in ("L", "N", "P") and word[0] != "_",
            )


def _cut_off(entry: YamlNode, text: str) -> Iterator[_Trap]:
    """A comment that looks more like the rest of the value."""
    node = entry.node
    is_prompt = entry.key is not None and entry.keys[-1] in _PROMPT_KEYS
    is_text = "baselines" in entry.keys or entry.keys[-2:] == ("assert", "value")
    is_prose = is_prompt or is_text or " " in node.value
    if not is_prose or not (found := _COMMENT.match(text, node.end_mark.index)):
        return
    gap, comment = found.groups()
    cause = f"YAML drops {comment[:40]!r} as a comment; {_QUOTE_IT}"
    if "\n" in gap:
        is_indented = len(gap.rpartition("\n")[2]) > (entry.key or node).start_mark.column
        if is_indented and comment.startswith("##"):
            yield _Trap(node, f"YAML drops {comment[:40]!r} as a comment; begin the value with |")
    elif comment.startswith("##") or "{{" in comment:
        yield _Trap(node, cause)
    elif gap == " " and (is_prompt or comment[1:2].strip()):
        yield _Trap(node, cause, is_certain=comment[1:2].isdigit())


def _retyped(entry: YamlNode) -> Iterator[_Trap]:
    node, kind = entry.node, entry.node.tag.rpartition(":")[2]
    if kind in ("int", "float") and _ODD_NUMBER.fullmatch(node.value):
        meaning = "a number in base 60" if ":" in node.value else "a number in base 8"
    elif kind == "bool" and node.value.lower() not in ("true", "false"):
        meaning = "true or false"
    elif kind == "timestamp":
        meaning = "a date"
    else:
        return
    cause = f"YAML reads {node.value} as {meaning}; if it is text, {_QUOTE_IT}"
    if kind in ("int", "float") or (kind == "bool" and entry.key is None):
        yield _Trap(node, cause)
    elif not _UNTYPED.isdisjoint(entry.keys):
        yield _Trap(node, cause, is_certain=False)


def _interpolated(entry: YamlNode) -> Iterator[_Trap]:
    if entry.keys[:1] == ("conditions",) and entry.keys[-1] in _PROMPT_KEYS:
        for name in INTERPOLATION.findall(entry.node.value):
            # A dotted path is more likely a reference to the configuration than a shell's variable.
            yield _Trap(entry.node, replaced_by_hydra(name), is_certain="." not in name)


def replaced_by_hydra(name: str) -> str:
    return (
        f"Hydra replaces ${{{name}}} with that key's value; to send it as it stands, "
        f"write \\${{{name}}} between single quotes, or use system_file"
    )
