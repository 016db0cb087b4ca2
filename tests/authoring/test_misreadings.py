"""What would be sent as something other than was meant: refused, or warned of in an older plan."""

import json

import pytest
from support.workspace import REPOSITORY

from benchlock.core.errors import BenchlockError
from benchlock.core.versions import NEWEST, TEMPLATES
from benchlock.store.yaml_traps import check_yaml
from benchlock.suites.cases.files import CaseFiles
from benchlock.suites.clibench.reading import Source
from benchlock.suites.definition import read_definition
from benchlock.suites.tabular import CaseReader

CASE = {
    "q": "Why?",
    "claim": "It is so.",
    "answer": "A",
    "choices": ["東京", "l'été", "x < 3"],
    "messages": [{"role": "user", "content": "Hi"}],
    "meta": {"hint": " ", "gone": None},
    "flag": True,
    "blank": "",
    "listed": '["a", "b"]',
    "record": '{"a": 1}',
    "n": "2",
    "hard": "False",
}


@pytest.fixture
def prompts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.jsonl").write_text(f"{json.dumps(CASE)}\n" * 3)

    def prompts(keys, version):
        path = tmp_path / "suite.yaml"
        path.write_text(f"cases: cases.jsonl\n{keys}\ntarget: answer\n")
        definition = read_definition(path, version)
        found = CaseReader(
            definition, CaseFiles(tmp_path), path.name, NEWEST | {TEMPLATES: version}
        ).scenarios(["cases.jsonl"], set())
        [prompt] = {scenario.prompt for scenario in found}
        return prompt

    return prompts


MISREAD = [
    (r'prompt: "{{ q }} \boxed{}"', "Why? \boxed{}", r"line 2: prompt: between double quotes"),
    (r'prompt: "2 \times {{ n }}"', "2 \times 2", r"write \\times"),
    (r'prompt: "\frac {{ n }}"', "\frac 2", r"write \\frac"),
    (r'prompt: "{{ n }} \neq 3"', "2 \neq 3", r"write \\neq"),
    (r'prompt: "{{ n }} \rightarrow"', "2 \nightarrow", r"write \\rightarrow"),
    ("prompt: Say {{ q }} after #### now", "Say Why? after", "line 2: prompt: YAML drops '####"),
    ("prompt: Fix {{ q }} in #12", "Fix Why? in", "YAML drops '#12'"),
    ("prompt: The # of {{ q }}", "The", "YAML drops"),
    ("prompt: Say {{ q }}\n  #### now", "Say Why?", "begin the value with |"),
    ("prompt: One {{ q }}\nprompt: Two {{ q }}", "Two Why?", "line 3: the key prompt is given"),
    ("prompt: A {{ q }}\nschema: {enum: [Yes]}", "A Why?", "schema.enum: YAML reads Yes as"),
    ("prompt: A {{ q }}\nschema: {const: 1:30}", "A Why?", "1:30 as a number in base 60"),
    ("prompt: '{{ q }} {claim}'", "Why? {claim}", "prompt: every case would be sent {claim}"),
    ("prompt: '{{ q }} {choices[0]}'", "Why? {choices[0]}", "would be sent {choices[0]}"),
    ("prompt: '{{ q }}'\nsystem: Judge {Claim}", "Why?", "system: every case would be sent"),
    ("prompt: '{{ messages }}'", str(CASE["messages"]), "jsonl line 1: |messages is a list"),
    ("prompt: '{{ messages | join }}'", str(CASE["messages"][0]), "a value is a dict"),
    ("prompt: '{{ q ~ choices }}'", f"Why?{CASE['choices']}", "choices is a list"),
    ("prompt: A {{ '%s' % choices }}", f"A {CASE['choices']}", "choices is a list"),
    ("prompt: A {{ '{}'.format(meta) }}", f"A {CASE['meta']}", "meta is a dict"),
    ("prompt: A {{ '%s' | format(meta) }}", f"A {CASE['meta']}", "meta is a dict"),
    ("prompt: A {{ record | tojson }}", r'A "{\"a\": 1}"', "record is text that spells an object"),
    ("prompt: A {{ q | int }}", "A 0", "q is not a number"),
    ("prompt: A {{ 'of ' + blank }}?", "A of ?", "blank is empty"),
    ("prompt: Of {{ blank.strip() }}?", "Of ?", "blank is empty"),
    ("prompt: '{{ meta }}'", str(CASE["meta"]), "meta is a dict"),
    ("prompt: '{{ flag }}'", "True", "flag is a bool"),
    ("prompt: '{{ meta.gone | trim }}'", "None", "meta.gone is null"),
    ("prompt: Of {{ blank }}?", "Of ?", "jsonl line 1: |blank is empty"),
    ("prompt: Of {{ meta.hint | trim }}?", "Of ?", "meta.hint is empty"),
    ("prompt: '{% for c in q %}{{ c }},{% endfor %}'", "W,h,y,?,", "letter by letter"),
    ("prompt: A {{ q | join('/') }}", "A W/h/y/?", "letter by letter"),
    ("prompt: '{{ listed[0] }}'", "[", "listed is text that spells a list"),
    ("prompt: '{{ n * 3 }}'", "222", "n is text, and is used as a number"),
    ("prompt: '{{ n + n }}'", "22", "used as a number"),
    ("prompt: '{{ 1 if n == 2 else 0 }}'", "0", "used as a number"),
    ("prompt: '{% if hard %}Hard{% endif %}'", "Hard", "counts as true"),
]


@pytest.mark.parametrize(("keys", "first_sent", "message"), MISREAD)
def test_it_is_refused_but_an_older_plan_sends_it_with_one_warning(
    prompts, capsys, keys, first_sent, message
):
    with pytest.raises(BenchlockError) as refusal:
        prompts(keys, 2)
    assert prompts(keys, 1) == prompts(keys, 1) == first_sent
    [warning] = capsys.readouterr().err.splitlines()
    assert warning.startswith("warning: suite.yaml")
    for part in message.split("|"):
        assert part in warning and part in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        (r'prompt: "{{ q }}\nnot\tthis \\boxed{answer}"', "Why?\nnot\tthis \\boxed{answer}"),
        (r"prompt: '{{ q }} \frac{n}{q} x^{n} {other}'", r"Why? \frac{n}{q} x^{n} {other}"),
        (r"prompt: '{{ q }} {% raw %}{claim}\n{% endraw %}'", r"Why? {claim}\n"),
        ("prompt: Say {{ q }}  # a note\n## A heading\nminimal_pairs: no", "Say Why?"),
        ("prompt: |\n  {{ q }} #### 1", "Why? #### 1\n"),
        ("prompt: A{{ blank or '' }}{% if blank %}{{ blank }}{% endif %}", "A"),
        ("prompt: '{{ choices | join }} {{ flag | tojson }}'", "東京l'étéx < 3 true"),
        ("prompt: A {{ messages | join(attribute='role') }} {{ q[0] }}", "A user W"),
        ("prompt: A {{ q | list | join('/') }} {{ n | int * 3 }}", "A W/h/y/? 6"),
        ("prompt: A {% for c in 'AB' %}{{ c }}{{ loop.index }}{% endfor %}{{ q }}", "A A1B2Why?"),
        ("prompt: A{% if meta.hint | trim %}B{% endif %}{{ blank | trim or '-' }}", "A-"),
        (
            "prompt: A {% for c in choices %}{{ n }}{{ ',' if not loop.last }}{% endfor %}",
            "A 2,2,2",
        ),
        ("prompt: A {{ '%s-%s' % (q, n) }} {{ q | int(7) }}{# a note#}", "A Why?-2 7"),
        ("prompt: A {% filter upper %}{{ q }}{% endfilter %}", "A WHY?"),
    ],
)
def test_what_is_meant_is_sent_alike_by_both_versions_in_silence(prompts, capsys, keys, sent):
    assert prompts(keys, 1) == prompts(keys, 2) == sent
    assert not capsys.readouterr().err


def test_tojson_sends_text_and_keys_as_they_are_written(prompts, capsys):
    keys = "prompt: '{{ choices | tojson }} {{ messages[0] | tojson }}'"
    assert prompts(keys, 2) == """["東京", "l'été", "x < 3"] {"role": "user", "content": "Hi"}"""
    assert not capsys.readouterr().err
    escaped = r'["\u6771\u4eac", "l\u0027\u00e9t\u00e9", "x \u003c 3"]'
    assert prompts(keys, 1) == escaped + ' {"content": "Hi", "role": "user"}'
    assert "cases.jsonl line 1: in this plan, tojson" in capsys.readouterr().err


def test_a_field_that_is_absent_is_named(prompts):
    with pytest.raises(BenchlockError, match="has no attribute 'absent'"):
        prompts("prompt: A {{ meta.absent }}", 2)


def test_fromjson_reads_a_list_in_a_cell(prompts):
    assert prompts("prompt: A {{ listed | fromjson | join('/') }}", 2) == "A a/b"


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        (r"prompt: '{{ q }}\nAnswer:'", "sent as a backslash and an n"),
        ("prompt: A {{ q }} ${#list} and {#x#}", "is a comment up to the next #}"),
        ("prompt: Give {{ q }} the # of legs", "line 2: prompt: YAML drops '# of legs'"),
        ("prompt: A {{ q }}\nschema: {const: NO}", "YAML reads NO as true or false"),
    ],
)
def test_what_may_be_meant_is_only_warned_of(prompts, capsys, keys, warning):
    prompts(keys, 2)
    assert warning in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (r'prompt: "\sqrt {{ n }}"', "text with backslashes needs single quotes"),
        ("prompt: A {{ q }}\nbaselines: {sure: Yes}", "baselines.sure: .* put it in quotes"),
        ("prompt: A {{ q }}\nschema: {default: 2024-13-01}", "a date is impossible"),
    ],
)
def test_yaml_that_cannot_be_read_comes_with_its_remedy(prompts, keys, message):
    with pytest.raises(BenchlockError, match=message):
        prompts(keys, 2)


def test_a_cli_bench_file_is_checked_too(tmp_path, capsys):
    path = tmp_path / "cli-bench.yaml"
    task = "  - id: 007\n    intent: Close issue #12\n    assert: [{ran: git}]\n"
    path.write_text(f"cli: git\ntasks:\n{task}")
    with pytest.raises(BenchlockError, match=r"line 4: tasks\.intent: YAML drops '#12'"):
        Source(path, 2)
    assert Source(path, 1).tasks[0].intent == "Close issue"
    assert "line 4" in capsys.readouterr().err


def test_the_bundled_files_hold_no_trap(capsys):
    files = [*REPOSITORY.glob("conf/**/*.yaml"), *REPOSITORY.glob("suites/**/*.yaml")]
    for file in files:
        check_yaml(file, 2, hydra=True)
    assert files and not capsys.readouterr().err


def test_the_bundled_cases_give_the_same_prompts_under_both_versions():
    folder = REPOSITORY / "suites/capitals"
    definition = read_definition(folder / "suite.yaml")
    first, second = (
        list(
            CaseReader(definition, CaseFiles(folder), "", NEWEST | {TEMPLATES: version}).scenarios(
                ["cases.csv"], set()
            )
        )
        for version in (1, 2)
    )
    assert first == second and len(first) == 24


def test_a_plan_keeps_the_tojson_that_it_froze_and_a_fork_takes_the_newest(
    workspace, endpoint, monkeypatch
):
    workspace.doubling()
    endpoint.script = lambda request: "2"
    workspace.write("suites/sums/cases.csv", "number,answer\né,2\n")
    workspace.edit("suites/sums/suite.yaml", "{{ number }}", "{{ number | tojson }}")
    with monkeypatch.context() as earlier:
        earlier.setitem(NEWEST, TEMPLATES, 1)
        workspace.run("run", "--yes")

    assert "in this plan, tojson" in workspace.run("run").err
    workspace.run("verify")
    workspace.run("fork", "next")
    workspace.run("run", "experiment=next", "--yes")
    sent = [request["messages"][-1]["content"] for request in endpoint.requests]
    assert sent == [r'Double "\u00e9"', 'Double "é"']
