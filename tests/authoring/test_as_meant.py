"""A case is asked as its author meant it, and a plan of version 1 asks it as it did."""

import gzip
import json
from copy import deepcopy
from dataclasses import replace
from io import BytesIO
from itertools import permutations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from authoring.test_asking import RED, define, load, write
from PIL import Image
from support.endpoint import completion
from support.workspace import REPOSITORY

from benchlock import BenchlockError, Scenario
from benchlock.core.message import Message
from benchlock.core.tool_names import sent_names
from benchlock.core.versions import CASES, DECODING, NEWEST
from benchlock.models import CODECS, Request
from benchlock.models.resending import without_marked_reasoning
from benchlock.scorers.tool_calls import ToolCalls
from benchlock.suites import loading
from benchlock.suites.conversations import upright
from benchlock.suites.shuffling import keeping_meaning

MMLU_PRO = REPOSITORY.parent / "shared/data/mmlu-pro/Meta-Llama-3-70B.jsonl.gz"


def loaded(request, version=NEWEST[CASES]):
    return list(loading.load(replace(request, versions={**NEWEST, CASES: version})).scenarios)


def unmoved(options, **texts):
    orders = [keeping_meaning(each, options, **texts) for each in permutations(range(len(options)))]
    return "".join("ABCDE"[i] for i in range(len(options)) if all(o[i] == i for o in orders))


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        *((each, "ABE") for each in ("Both A and B", "neither (a) nor (b)", "a & b", "A or B.")),
        *((each, "ABE") for each in ("A, but not B", "A and B are both correct", "Options A, B")),
        *((each, "ABE") for each in ("Both A and B raise it", "It is (a) and (b)", "A + B")),
        *((each, "ACE") for each in ("A and C only", "Only a and c", "Both option A and option C")),
        *((each, "BE") for each in ("Only B", "B only", "All except B", "Same as (b), but later")),
        *((each, "E") for each in ("All of the above", "None of these.", "Neither", "All above")),
        *((each, "ABCDE") for each in ("A, B, and C", "A through C", "The first two")),
        *((each, "ABCDE") for each in ("Both 1 and 2", "Options 1 and 3", "Same as above")),
        *((each, "") for each in ("Vitamin A and B", "Hepatitis B or C", "A and B antigens", "A")),
        *((each, "") for each in ("A cat", "Both vitamins A and D", "I and II only", "x and y")),
        *((each, "") for each in ("Not a gas", "All atoms move", "Above 5 m", "randint(a, b)")),
    ],
)
def test_an_option_that_refers_to_others_holds_them_in_place(last, kept):
    assert unmoved(["red", "green", "blue", "pink", last]) == kept


@pytest.mark.parametrize(
    ("part", "text", "kept"),
    [
        ("question", "Why is option B wrong?", "B"),
        ("question", "Unlike (A) and (C), which is warm?", "AC"),
        ("question", "Which? A. red B. green C. blue D. pink", "ABCD"),
        ("question", "Which has vitamin A and B? Answer A, B, C or D.", ""),
        ("question", "Answer a question on P(A).", ""),
        ("instructions", "If none fits, choose D.", "D"),
        ("instructions", "End with a line such as Answer: A", ""),
        ("solution", "A rose is not green, so (C).", "C"),
    ],
)
def test_so_does_other_text_that_names_a_letter(part, text, kept):
    assert unmoved(["red", "green", "blue", "pink"], **{part: [text]}) == kept


def test_no_option_crosses_all_of_the_above():
    options = ["red", "green", "All of the above", "blue", "pink"]
    assert keeping_meaning([4, 3, 2, 1, 0], options) == [1, 0, 2, 4, 3]


def test_the_label_follows_its_option_and_version_1_moves_all(tmp_path):
    options = ["red", "green", "blue", "pink", "Both A and B"]
    write(tmp_path, [{"o": options, "a": 2}] * 12)
    request = define(tmp_path, prompt="?", choices={"column": "o", "shuffle": True})
    new = loaded(request)
    assert {(*each.choices[:2], each.choices[4]) for each in new} == {("red", "green", options[4])}
    assert {each.choices["ABCDE".index(each.target[0])] for each in new} == {"blue"}
    assert {each.target[0] for each in new} == {"C", "D"}
    assert len({each.choices[0] for each in loaded(request, 1)}) > 2


@pytest.mark.skipif(not MMLU_PRO.exists(), reason="needs MMLU-Pro")
def test_mmlu_pro_keeps_its_references_and_is_otherwise_shuffled():
    held = 0
    with gzip.open(MMLU_PRO) as file:
        rows = list(map(json.loads, file))
    for row in rows:
        options, backwards = row["options"], list(range(len(row["options"])))[::-1]
        order = keeping_meaning(backwards, options, [row["question"]])
        held += order != backwards
        for index, option in enumerate(options):
            if "of the above" in option:
                assert set(order[:index]) == set(range(index)) and order[index] == index
            if option.lower().startswith("both a and b"):
                assert order[:2] == [0, 1]
    assert 30 < held < len(rows) / 20


def tool(name, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": "Does it.", "parameters": schema}


def passes(scenario, *calls):
    answer = [{"name": name, "arguments": arguments} for name, arguments in calls]
    return ToolCalls().score(answer, scenario).passed


def from_parquet(folder, rows, version=NEWEST[CASES], **keys):
    pq.write_table(pa.Table.from_pylist(rows), folder / "cases.parquet")
    return loaded(define(folder, cases="cases.parquet", **keys), version)


def test_parquet_gives_the_tools_calls_and_messages_that_json_gives(tmp_path):
    text, maybe = {"type": "string"}, {"type": ["string", "null"]}
    place = {"type": "object", "properties": {"town": text}}
    made = {"name": "add", "arguments": {"x": 1}}
    history = [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "content": "1"}]
    cases = [
        (
            tool("weather", at=place, day=text),
            {"at": {"town": "Ely"}},
            [{"from": "human", "value": "Hi"}],
        ),
        (tool("add", x={"type": "integer", "default": 2}, default=text), {"x": 3}, history),
        (tool("assign", ["to"], to=maybe | {"default": None}), {"to": None}, []),
        (tool("ping"), {}, []),
    ]
    rows = [{"t": [t], "a": [{"name": t["name"], "arguments": a}], "m": m} for t, a, m in cases]
    keys = {"prompt": "?", "tools": "t", "messages": "m", "scorer": "tool_call"}
    assert from_parquet(tmp_path, rows, **keys) == load(tmp_path, rows, **keys)
    del keys["messages"]
    assert from_parquet(tmp_path, rows, 1, **keys)[0].target[0]["arguments"]["x"] is None


def test_a_null_that_may_be_padding_or_meant_is_accepted_either_way(tmp_path):
    tools = [tool("due", day={"type": ["string", "null"]})]
    rows = [{"t": tools, "a": [{"name": "due", "arguments": {"day": d}}]} for d in ("Mon", None)]
    keys = {"prompt": "?", "tools": "t", "scorer": "tool_call"}
    replies = [("due", each) for each in ({"day": None}, {}, {"day": "Mon"})]
    for read, expected in ((from_parquet, [True, True, False]), (load, [True, False, False])):
        scenario = read(tmp_path, rows, **keys)[1]
        assert [passes(scenario, each) for each in replies] == expected


@pytest.mark.parametrize(
    "cells",
    [
        [{"x": 1}, {"y": [{"p": 1}, {"q": [None, 2]}]}],
        [{"name": "Al", "phone": None}, {"name": "Bo", "phone": "1"}],
        [{"x": 1, "note": None}, {"y": 1, "note": None}],
    ],
)
def test_other_nested_cells_lose_their_padding_and_keep_their_nulls(tmp_path, cells):
    found = from_parquet(tmp_path, [{"a": each} for each in cells], prompt="{{ a | tojson }}")
    assert [json.loads(each.prompt) for each in found] == cells
    assert [each.target[0] for each in found] == cells


def test_a_template_may_ask_for_a_padded_key(tmp_path):
    rows = [{"a": "1", "m": {"hint": "x"}}, {"a": "1", "m": {"note": "y"}}]
    found = from_parquet(tmp_path, rows, prompt="?{% if m.hint %}{{ m.hint }}{% endif %}")
    assert [each.prompt for each in found] == ["?x", "?"]


def bfcl(folder, truth):
    properties = {"km": {"type": "float"}, "via": {"type": "tuple"}, "type": {"type": "any"}}
    function = {"name": "map.route", "parameters": {"type": "dict", "properties": properties}}
    question = [[{"role": "user", "content": "How far?"}]]
    write(folder, [{"id": "s_0", "question": question, "function": [function]}], "simple.json")
    answers = [{"id": "s_1", "ground_truth": []}, {"id": "s_0", "ground_truth": truth}]
    write(folder / "possible_answer", answers, "simple.json")
    target = {"column": "ground_truth", "file": "possible_answer/simple.json"}
    keys = {"messages": "question", "tools": "function", "scorer": "tool_call"}
    return define(folder, cases="simple.json", target=target, **keys)


@pytest.mark.parametrize(
    ("accepted", "right", "wrong"),
    [
        ([5, 6.5], [5.0, 6.5], [7, "5", ...]),
        (["", 1], [1, ...], [True, None, ""]),
        (["", "car"], ["", "Car", ...], ["bus"]),
        (["x-y"], ["X - Y"], ["x*y", "x/y", "xy"]),
        (["3x**2 - 1"], ["3*x^2-1", "3 * x ** 2 - 1"], ["3x*2 - 1", "3x2 - 1", "3x**2 * 1"]),
        (["-x", "sin(x)/y"], ["- x", "sin(x) / y"], ["x", "sin(x)*y"]),
        (["2023-01-12"], ["2023/01/12", "2023.01.12"], ["2023-12-01"]),
        (["1/2"], ["1 / 2"], ["1-2", "1*2", "12"]),
        (["T-shirt", "B-52", "COVID-19"], ["t shirt", "B52", "covid 19"], ["shirt"]),
        (["", None], [None, ...], [0]),
        (["New York, NY"], ["new york ny"], ["York"]),
        (["2.75", "-8", "May 1, 2024"], ["may 1 2024"], ["275", "8", "May 12024"]),
        (["*"], ["*"], ["/", ""]),
        ([["a", "b"]], [["A", "b"]], [["b", "a"], ["a"], "a"]),
        ([[{"p": [1, 2], "q": ["", 3]}]], [[{"p": 2}]], [[{"q": 3}], [{"p": 1, "r": 1}]]),
    ],
)
def test_an_argument_has_any_accepted_value(accepted, right, wrong):
    scenario = Scenario(id="1", target=[{"f": {"x": accepted}}])
    verdicts = [passes(scenario, ("f", {} if x is ... else {"x": x})) for x in (*right, *wrong)]
    assert verdicts == [True] * len(right) + [False] * len(wrong)
    scorer = ToolCalls()
    assert scorer.score(scorer.parse(scorer.oracle(scenario)), scenario).passed


def test_a_call_that_fits_two_expected_ones_gives_way():
    scenario = Scenario(id="1", target=[{"f": {"x": [1, 2]}}, {"f": {"x": [1]}}])
    assert passes(scenario, ("f", {"x": 1}), ("f", {"x": 2}))
    assert not passes(scenario, ("f", {"x": 2}), ("f", {"x": 2}))


def test_names_that_would_clash_are_sent_apart():
    names = ["a.b", "a_b", "x" * 70, "x" * 71]
    sent = sent_names(Scenario(id="1", tools=[tool(each) for each in names]))
    assert sent == {"a.b": "a_b_2", names[2]: "x" * 64, names[3]: "x" * 62 + "_2"}


def test_a_case_with_no_answer_in_the_other_file_is_refused(tmp_path):
    request = bfcl(tmp_path, [])
    write(tmp_path / "possible_answer", [{"id": "s_1", "ground_truth": []}], "simple.json")
    with pytest.raises(BenchlockError, match=r"line 1: simple\.json has no id 's_0'"):
        loaded(request)


def test_bfcl_is_sent_and_scored_and_reasoning_is_not_sent_back(workspace, endpoint):
    folder = workspace.root / "suites/bfcl"
    bfcl(folder, [{"map.route": {"km": [5, 6], "type": ["", "car"]}}])
    workspace.edit("suites/bfcl/suite.yaml", "scorer:", "follow_ups: [Call it.]\nscorer:")
    workspace.experiment("bfcl", "bfcl")
    call = {"id": "c", "function": {"name": "map_route", "arguments": '{"km": 6}'}}
    endpoint.script = lambda sent: (
        completion(None, tool_calls=[call]) if sent["messages"][1:] else "<think>Hm.</think>Far."
    )
    workspace.run("run", "--yes")

    last = endpoint.requests[-1]
    assert last["messages"][1]["content"] == "Far."
    function = last["tools"][0]["function"]
    types = [each["type"] for each in function["parameters"]["properties"].values()]
    assert (function["name"], types) == ("map_route", ["number", "array", "string"])
    assert workspace.standing(experiment="bfcl")["score"] == 1
    workspace.run("verify")


def photo(kind, orientation):
    picture, file, exif = Image.new("RGB", (32, 16), "black"), BytesIO(), Image.Exif()
    picture.paste("white", (0, 0, 8, 8))
    exif[0x0112] = orientation
    picture.save(file, kind, exif=exif)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "size", "white"),
    [
        (2, (32, 16), (28, 3)),
        (3, (32, 16), (28, 12)),
        (6, (16, 32), (12, 3)),
        (8, (16, 32), (3, 28)),
    ],
)
def test_a_photo_is_turned_once(kind, orientation, size, white):
    turned = Image.open(BytesIO(upright(photo(kind, orientation))))
    assert (turned.format, turned.size, turned.getexif().get(0x0112)) == (kind, size, None)
    assert turned.convert("L").getpixel(white) > 200


def test_photos_and_histories_change_only_from_version_2(tmp_path):
    files = {"turned.jpg": photo("JPEG", 6), "level.jpg": photo("JPEG", 1), "red.png": RED}
    said = ["<think>Mine.</think> Hi", "[THINK]Hm.[/THINK]\nHello"]
    history = [{"role": r, "content": t} for r, t in zip(("user", "assistant"), said, strict=True)]
    write(tmp_path, [{"p": list(files), "m": history, "a": "1"}])
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    request = define(tmp_path, prompt="?", images="p", messages="m")
    [old], [new] = loaded(request, 1), loaded(request)
    assert (list(old.images), list(old.messages)) == (list(files.values()), history)
    assert list(new.images) == [upright(files["turned.jpg"]), files["level.jpg"], RED]
    assert [each["content"] for each in new.messages] == [said[0], "Hello"]


def replies(text):
    """With a signature, as each API gives one."""
    message = {"role": "assistant", "content": text, "reasoning_details": [{"data": "SIGNED"}]}
    said = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    thinking = {"type": "thinking", "thinking": "So.", "signature": "SIGNED"}
    parts = [{"text": text[:9]}, {"text": text[9:], "thoughtSignature": "SIGNED"}]
    reasoning = {"type": "reasoning", "encrypted_content": "SIGNED", "summary": []}
    return {
        "openai": {"choices": [{"message": message, "finish_reason": "stop"}]},
        "openai-responses": {"status": "completed", "output": [reasoning, said]},
        "anthropic": {
            "content": [thinking, {"type": "text", "text": text}],
            "stop_reason": "end_turn",
        },
        "gemini": {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]},
    }


@pytest.mark.parametrize("api", replies(""))
@pytest.mark.parametrize(
    "marks", ["<think>{}</think>", "<thinking>{}</thinking>", "[THINK]{}[/THINK]"]
)
def test_marked_reasoning_is_not_sent_back_and_signed_reasoning_is(api, marks):
    codec, body = CODECS[api], json.dumps(replies(marks.format("SECRET") + "\nParis")[api])
    reply = codec.decode(200, body.encode(), NEWEST[DECODING]).message
    native = deepcopy(reply.native)
    messages = [Message.user("?"), without_marked_reasoning(reply), Message.user("Sure?")]
    sent = json.dumps(
        codec.encode(Request(model="m", messages=messages, generation={"max_tokens": 9}))
    )
    assert '"Paris"' in sent and "SIGNED" in sent and "SECRET" not in sent and '""' not in sent
    assert reply.native == native


def test_tags_before_a_tool_call_go_with_their_block():
    call = {"type": "tool_use", "id": "c", "name": "run", "input": {}}
    content = [{"type": "text", "text": "<thinking>Hm.</thinking>"}, call]
    body = json.dumps({"content": content, "stop_reason": "tool_use"}).encode()
    reply = CODECS["anthropic"].decode(200, body, NEWEST[DECODING]).message
    assert without_marked_reasoning(reply).native == [call]


def test_a_json_target_from_parquet_passes_with_the_nulls_that_may_be_meant(tmp_path):
    rows = [{"a": {"phone": "1"}}, {"a": {"mail": "m"}}]
    schema = {"type": "object", "required": ["phone"]}
    plain = from_parquet(tmp_path, rows, prompt="?", scorer="json")
    assert plain[1].target == [{"mail": "m"}, {"phone": None, "mail": "m"}]
    strict = from_parquet(tmp_path, rows, prompt="?", scorer={"name": "json", "schema": schema})
    assert [each.target for each in strict] == [[{"phone": "1"}], [{"phone": None, "mail": "m"}]]
