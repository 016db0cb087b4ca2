"""Assertions, a reply, and the verdict that promptfoo gives it. The judge's is in the rubric."""

import json
import re
from typing import NamedTuple


class Case(NamedTuple):
    assertions: list
    reply: str
    passed: bool
    score: float
    threshold: float | None = None


def a(kind, value=None, **keys):
    return {"type": kind, **({} if value is None else {"value": value}), **keys}


def one(kind, value, reply, passed, score=None, **keys):
    return Case([a(kind, value, **keys)], reply, passed, float(passed) if score is None else score)


def group(*members, **keys):
    return {"type": "assert-set", "assert": list(members), **keys}


def judged(text):
    said = re.search(r"Say (true|false) and ([\d.]+)", text)
    return {"reason": "As told", "pass": said[1] == "true", "score": float(said[2])}


def field(**schema):
    return {"type": "object", "required": ["n"], "properties": {"n": schema}}


VARS = {"item": "Kettle", "price": 20.0, "flag": True, "tags": ["a", "b"]}
FILES = {
    "wanted.txt": "  full refund\n",
    "words.yaml": "[no, '1,5']",
    "schema.json": json.dumps(field(type="integer")),
    "checks/limits.py": "WORDS = 3\n",
    "checks/short.py": (
        "import os, sys\nsys.path.append(os.getcwd() + '/checks')\nfrom limits import WORDS\n\n"
        "def get_assert(output, context):\n    return len(output.split()) <= WORDS\n\n"
        "def named(output, context):\n    return context['config']['word'] in output\n"
    ),
}
YES, NO = a("contains", "a"), a("contains", "z")
OBJECT = "{'pass': True, 'score': 0.4, 'reason': 'so so'}"
CASES = [
    one("contains", "refund", "A refund.", True),
    one("contains", "refund", "A Refund.", False),
    one("contains", "fund", "refunded", True),
    one("contains", "a b", "a  b", False),
    one("contains", "a b", "a\N{NO-BREAK SPACE}b", False),
    one("contains", 42, "1420", True),
    one("contains", 1000, "1,000", False),
    one("contains", 2.0, "2 apples", True),
    one("contains", 0, "10", True),
    one("contains", 1e-5, "0.00001", True),
    one("contains", "caf\u00e9", "cafe\u0301", False),
    one("contains", "caf\u00e9", "cafe\u0301", True, normalizeUnicode=True),
    one("contains", "x", "", False),
    one("not-contains", "x", "", True),
    one("not-contains", "sorry", "So sorry", False),
    one("contains", "{{ item }} at {{price}}.", "The Kettle at 20.", True),
    one("equals", "{{ flag }} {{ tags }}", "true a,b", True),
    one("contains", "file://wanted.txt", "a full refund", True),
    one("icontains", "REFUND", "a Refund", True),
    one("icontains", "STRASSE", "Stra\u00dfe", False),
    one("icontains", "\u00c9T\u00c9", "\u00e9t\u00e9", True),
    one("icontains", "istanbul", "\u0130stanbul", False),
    one("not-icontains", "sorry", "SORRY", False),
    one("contains-any", ["x", 7], "17", True),
    one("contains-any", "cat, dog", "hotdog", True),
    one("contains-any", "1,000", "only 1", True),
    one("contains-any", '"1,000", two', "only 1", False),
    one("contains-any", ["1,000"], "only 1", False),
    one("contains-any", "x,,y,", "z", False),
    one("contains-any", ["{{ item }}", "file://wanted.txt"], "full refund", True),
    one("contains-all", '"say ""hi""", "a\\"b" , c d ', 'say "hi" a"b c d', True),
    one("contains-all", "file://words.yaml", "no 1,5", True),
    one("contains-all", ["a", "B"], "a b", False),
    one("not-contains-all", ["a", "z"], "a", True),
    one("not-contains-any", ["a", "z"], "a", False),
    one("icontains-any", "X, B", "b", True),
    one("icontains-all", ["A", "b"], "a B", True),
    one("icontains-all", "a, z", "A", False),
    one("starts-with", "Hi", "Hi there", True),
    one("starts-with", "Hi", " Hi there", False),
    one("starts-with", "Hi", "hi", False),
    one("not-starts-with", "Hi", "\nHi", True),
    one("equals", "yes", "yes", True),
    one("equals", "yes", "yes\n", False),
    one("equals", "yes", "Yes", False),
    one("equals", 42, "42", True),
    one("equals", 42, "42.0", False),
    one("equals", True, "true", True),
    one("equals", "", "", True),
    one("equals", {"a": 1, "b": [2]}, ' {"b": [2.0], "a": 1}\n', True),
    one("equals", {"a": 1}, '{"a": true}', False),
    one("equals", [1, 2], "[2, 1]", False),
    one("not-equals", {"a": 1}, "a: 1", True),
    one("regex", r"\d{3}", "a 1234", True),
    one("regex", r"^\d+$", "12\n", False),
    one("regex", r"^b", "a\nb", False),
    one("regex", r"\d", "\u0663", False),
    one("regex", r"^\w+$", "caf\u00e9", False),
    one("regex", r"\bt\b", "\u00e9t\u00e9", True),
    one("regex", r"a\sb", "a\ufeffb", True),
    one("regex", r"a.b", "a\rb", False),
    one("regex", r"a[^]b", "a\nb", True),
    one("regex", r"(?<n>a)\k<n>", "aa", True),
    one("regex", r"(?<=a+)b", "aab", True),
    one("regex", r"\Aab", "ab", False),
    one("regex", r"a{,2}", "aa", False),
    one("regex", r"^.$", "\U0001f600", False),
    one("regex", r"[\uD83C-\uDBFF][\uDC00-\uDFFF]", "hi \U0001f600", True),
    one("regex", "/hi/i", "hi", False),
    one("not-regex", "[Ss]orry", "Sorry", False),
    one("is-json", None, ' {"a": 1}\n', True),
    one("is-json", None, "42", True),
    one("is-json", None, "NaN", False),
    one("is-json", None, "", False),
    one("is-json", None, '{"a": 1,}', False),
    one("is-json", None, '```json\n{"a": 1}\n```', False),
    one("not-is-json", None, "no", True),
    one("is-json", field(type="integer"), '{"n": 1.0}', True),
    one("is-json", field(type="integer"), '{"n": "1"}', False),
    one("is-json", "file://schema.json", "{}", False),
    one("is-json", "type: array", "[]", True),
    one("is-json", field(type="string", nullable=True), '{"n": null}', True),
    one("is-json", field(type="string", pattern=r"^\d$"), '{"n": "1\\n"}', False),
    one("is-json", field(type="string", format="date"), '{"n": "2023-02-29"}', False),
    one("is-json", field(type="string", format="date-time"), '{"n": "2024-02-29T10:00:00Z"}', True),
    one("is-json", field(type="string", format="email"), '{"n": "a@b"}', False),
    one("is-json", field(type="string", format="uri"), '{"n": "shop.example"}', False),
    one("not-is-json", field(type="integer"), '{"n": "1"}', True),
    one("contains-json", None, 'Here:\n```json\n{"a": 1}\n```', True),
    one("contains-json", None, "[1, 2]", False),
    one("contains-json", None, "Dear {name},", True),
    one("contains-json", None, "{a: b: c}", False),
    one("contains-json", None, "{" * 300 + "]", False),
    one("contains-json", field(type="integer"), '{"m": 1} and {"n": 2}', True),
    one("contains-json", field(type="integer"), '{"m": {"n": 2}}', False),
    one("contains-json", field(type="integer"), "{n: 2, // two\n}", True),
    one("contains-json", field(type="integer"), 'So {"n": 2', True),
    one("contains-json", field(type="string"), 'So {"n": "}"}', True),
    one("contains-json", field(type="string"), "{n: no}", True),
    one("not-contains-json", field(type="integer"), '{"m": 1}', True),
    one("not-contains-json", None, "{}", False),
    one("python", "'a' in output", "a", True),
    one("python", "context['vars']['item'] == output == '{{ item }}'", "Kettle", True),
    one("python", "context['prompt'].startswith('Case')", "a", True),
    one("python", "n = json.loads(output)\nif n > 1:\n    return 0.5\nreturn 0", "2", True, 0.5),
    one("python", "0.5", "a", False, 0.5, threshold=0.6),
    one("python", "0", "a", True, 0, threshold=0),
    one("python", "'False'", "a", False),
    one("python", "None", "a", False),
    one("python", OBJECT, "a", True, 0.4),
    one("python", OBJECT, "a", False, 0.4, threshold=0.5),
    one("python", "{'pass': True}", "a", False),
    one("not-python", "0.25", "a", False, 0.25),
    one("not-python", "False", "a", True),
    one("not-python", "1 / 0", "a", False),
    one("python", "file://checks/short.py", "a b c d", False),
    one("python", "file://checks/short.py:named", "a b", True, config={"word": "b"}),
    one("llm-rubric", "Say true and 0.8", "a", True, 0.8),
    one("llm-rubric", "Say false and 0.8", "a", False, 0.8, threshold=0.5),
    one("llm-rubric", "Say true and 0.8", "a", False, 0.8, threshold=0.9),
    one("llm-rubric", "Say {{ flag }} and 1", "a", True),
    one("llm-rubric", "Say false and 0", "", False),
    one("not-llm-rubric", "Say false and 0.25", "a", True, 0.75),
    one("latency", None, "a", True, threshold=600_000),
    one("latency", None, "a", False, threshold=-1),
    one("not-latency", None, "a", False, threshold=600_000),
    # Each reply costs $0.00014.
    one("cost", None, "a", True, threshold=0.00015),
    one("cost", None, "a", False, threshold=0.00013),
    one("not-cost", None, "a", True, threshold=0.00013),
    Case([YES, NO], "a", False, 0.5),
    Case([YES, NO], "a", True, 0.5, threshold=0.5),
    Case([NO], "a", True, 0, threshold=0),
    Case([YES | {"weight": 3}, NO], "a", True, 0.75, threshold=0.7),
    Case([YES, NO | {"weight": 3}], "a", False, 0.25, threshold=0.7),
    Case([YES, NO | {"weight": 0}], "a", True, 1),
    Case([NO | {"weight": 0}], "a", True, 0),
    Case([a("python", "0.5")], "a", False, 0.5, threshold=0.6),
    Case([group(YES, NO), YES], "a", False, 0.75),
    Case([group(YES, NO, threshold=0.5, weight=3), YES], "a", True, 0.625),
    Case([group(NO, weight=0), YES], "a", False, 1),
]


def as_tests():
    """In the form that both tools read."""
    for number, case in enumerate(CASES):
        threshold = {} if case.threshold is None else {"threshold": case.threshold}
        yield {"id": number, **VARS}, {"assert": case.assertions, **threshold}


def write_suite(folder):
    rows = "".join(f"{json.dumps(columns | test)}\n" for columns, test in as_tests())
    suite = {"cases": "cases.jsonl", "prompt": "Case {{ id }}"}
    suite["scorer"] = {"name": "assertions", "judge": "grader"}
    for name, text in (FILES | {"cases.jsonl": rows, "suite.yaml": json.dumps(suite)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
