import csv
import gzip
import io
import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchlock.core.errors import BenchlockError
from benchlock.suites.cases import Row, read_cases, with_ids

CLEAN = 'id,question,answer\n007,"Say ""é"", then;\nstop",NA\n8,None,\n9, x ,2024-01-02\n'
CASES = [
    {"id": "007", "question": 'Say "é", then;\nstop', "answer": "NA"},
    {"id": "8", "question": "None", "answer": ""},
    {"id": "9", "question": " x ", "answer": "2024-01-02"},
]
HEADER, GOOD = "question,answer\n", '{"question": 1, "answer": 2}'
HUGE = "é" * (4 * 2**20 + 1)


def separated_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f'""{delimiter}', '"",')


def indexed(delimiter, labels):
    """As pandas writes a table, with its index first under no name."""
    text = io.StringIO()
    rows = ([label, *case.values()] for label, case in zip(labels, CASES, strict=False))
    csv.writer(text, delimiter=delimiter).writerows([["", *CASES[0]], *rows])
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(suffix, content, required=("question", "answer"), optional=("id",)):
        path = tmp_path / f"cases.{suffix}"
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_cases(path, required, optional))

    return read


def values(rows):
    return [row.values for row in rows]


SAVED_AS = {
    "clean": ("csv", CLEAN),
    "semicolons": ("csv", separated_by(";")),
    "tabs": ("TSV", separated_by("\t")),
    "spaces after commas": ("csv", separated_by(", ").replace(" x ", '" x "')),
    "BOM and CRLF": ("csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
    "CR": ("csv", CLEAN.replace("\n", "\r")),
    "empty rows": ("csv", "\n,,\n" + CLEAN.replace("8,", " \n,,\n8,") + ",,\n\n"),
    "title": ("csv", '"My" cases\nQuestion,,\n\n' + CLEAN),
    "Excel hint": ("csv", "\ufeffsep=;\r\n" + separated_by(";")),
    "header spelling": ("csv", CLEAN.replace("id,question,answer", "ID, Question ,ANSWER")),
    "empty last column": ("csv", CLEAN.replace("answer", "answer,").replace("NA", "NA,")),
    "lines": ("jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, CASES))),
    "array": ("json", json.dumps(CASES, indent=2)),
    "compressed lines": ("jsonl.gz", gzip.compress("\n".join(map(json.dumps, CASES)).encode())),
    "compressed tabs": ("TSV.GZ", gzip.compress(separated_by("\t").encode())),
    "pandas' index": ("csv", indexed(",", [0, 1, 2])),
    "pandas' index of text": ("tsv", indexed("\t", "abc")),
    "parquet": ("parquet", pa.Table.from_pylist(CASES)),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(read, form):
    assert values(read(*SAVED_AS[form])) == CASES


@pytest.mark.parametrize(
    ("form", "places"),
    [
        ("clean", ["csv line 2", "csv line 4", "csv line 5"]),
        ("Excel hint", ["csv line 3", "csv line 5", "csv line 6"]),
        ("title", ["csv line 5", "csv line 7", "csv line 8"]),
        ("lines", ["jsonl line 1", "jsonl line 3", "jsonl line 5"]),
        ("array", ["json line 2 (item 1)", "json line 7 (item 2)", "json line 12 (item 3)"]),
        ("parquet", ["parquet row 1", "parquet row 2", "parquet row 3"]),
    ],
)
def test_places_are_where_an_editor_shows_them(read, form, places):
    assert [row.place for row in read(*SAVED_AS[form])] == [f"cases.{place}" for place in places]


def test_columns_come_back_as_the_suite_spells_them(read):
    rows = read("csv", "country,Id,Notes\nPeru,1,x\n", ["Country", "ID"], ["id", "absent"])
    assert values(rows) == [{"Country": "Peru", "ID": "1", "id": "1", "notes": "x"}]


def test_one_column_is_not_split_at_a_semicolon(read):
    assert values(read("csv", "q\na;q\nq\n", ["q"])) == [{"q": "a;q"}, {"q": "q"}]


def test_dotted_paths_reach_into_objects(read):
    [row] = read("jsonl", '{"M": {"Text": null}, "a.b": 1, "a": {"b": 2}}', ["m.text", "a.b"])
    assert row.values == {"m": {"Text": None}, "m.text": None, "a.b": 1, "a": {"b": 2}}
    with pytest.raises(BenchlockError, match=r"line 1: no column 'm\.text'"):
        read("jsonl", '{"m": "text"}', ["m.text"])


def test_json_types_are_kept(read):
    case = {"question": [1, None], "answer": 1.0, "x": {"A": True}, "y": "a\u2028b\r\n", "z": 2**60}
    text = json.dumps(case, ensure_ascii=False)
    for saved in (
        ("jsonl", text),
        ("json", f"[{text}]"),
        ("parquet", pa.Table.from_pylist([case])),
    ):
        assert repr(values(read(*saved, optional=["x", "y", "z"]))) == repr([case])


def test_parquet_dates_become_iso_text(read):
    table = pa.table({"question": [date(2024, 1, 2)], "answer": [[datetime(2024, 1, 2, 3, 4)]]})
    expected = {"question": "2024-01-02", "answer": ["2024-01-02T03:04:00"]}
    assert values(read("parquet", table)) == [expected]


def test_a_long_cell_within_the_limit_is_read(read):
    assert read("csv", f"{HEADER}{'x' * 2**21},1")[0].values["question"] == "x" * 2**21


def test_a_column_that_is_not_used_may_hold_what_json_cannot(read):
    nan = float("nan")
    case = {"question": 'Is "NaN" NaN?', "meta": {"answer": "b", "score": nan}, "score": -nan}
    table = pa.Table.from_pylist([case | {"image": b"\xff", "price": Decimal("1.10")}])
    for saved in (("jsonl", json.dumps(case)), ("parquet", table)):
        [row] = values(read(*saved, required=["question", "meta.answer"]))
        assert (row["question"], row["meta.answer"]) == (case["question"], "b")


def asking(question):
    return pa.table({"question": [question], "answer": [1]})


REFUSED = [
    ("jsonl.gz", GOOD, "not a whole gzip file"),
    ("jsonl.gz", gzip.compress(GOOD.encode())[:-9], "not a whole gzip file"),
    ("parquet.gz", "", "unpack it"),
    ("csv", "", "has no rows"),
    ("csv", HEADER, "has no rows"),
    ("csv", HEADER + "a,b\nc\n", "line 3: the header has 2 cells and this row has 1"),
    ("csv", HEADER + "a,b,c\n", "line 2: the header has 2 cells and this row has 3"),
    ("csv", HEADER + 'a,"b\nc,d\n', "line 2: a quote is never closed"),
    ("csv", HEADER + 'a,"b\nc,"d"\n', "line 2: a quote is left open"),
    ("csv", "question,answer,Answer\na,b,c\n", "line 1: the column 'Answer' appears twice"),
    ("csv", "Title\nquestion;reply\na;b\n", "line 2: no column 'answer' among 'question', 'reply'"),
    ("csv", "question,,answer\na,x,b\n", "line 2: column 2 has a value and no name"),
    ("csv", f"a,b\n{HEADER}c,d\n", "line 1: a full row stands above the header on line 2"),
    ("csv", f"{HEADER}a,b\n{HEADER}", "line 3: the header appears again"),
    ("csv", f"{HEADER}a,b\né,c\n".encode("cp1252"), "line 3: the text is not UTF-8"),
    ("csv", CLEAN.encode("utf-16"), "line 1: the text is not UTF-8"),
    ("csv", f"{HEADER}{HUGE},b\n", "line 2: the case is larger than 8 MiB"),
    ("csv", f"{HEADER}{'x' * (2**23 + 1)},b\n", "line 2: the case is larger than 8 MiB"),
    ("jsonl", "\n", "has no rows"),
    ("jsonl", GOOD + '\n{"question": 1}', "line 2: no column 'answer'"),
    ("jsonl", GOOD + '\n{"question": ', "line 2: not JSON"),
    ("jsonl", '{"a": {"b": 1, "b": 2}}', "line 1: duplicate JSON key 'b'"),
    ("jsonl", '{"a": 1, "A": 2}', "line 1: the column 'A' appears twice"),
    ("jsonl", '{"question": NaN, "answer": 1}', "line 1: NaN is not JSON"),
    ("jsonl", "[1]", "line 1: not a JSON object"),
    ("jsonl", '{"a":' * 65 + "1" + "}" * 65, "line 1: JSON nested deeper than 64"),
    ("jsonl", f'{{"a": "{HUGE}"}}', "line 1: the case is larger than 8 MiB"),
    ("json", " [ ] ", "has no rows"),
    ("json", GOOD, "not a JSON array"),
    ("json", f"[{GOOD},\n]", "line 2: not JSON"),
    ("json", f"[{GOOD}", "line 1 (item 1): follow this case with a comma"),
    ("json", f"[{GOOD}] [{GOOD}]", "end the file with ]"),
    ("json", f'[{GOOD},\n{{"a": 1, "a": 1}}]', "line 2 (item 2): duplicate JSON key 'a'"),
    ("json", "[" * 10**5, "deeper than 64"),
    ("parquet", CLEAN, "unreadable parquet"),
    ("parquet", pa.table([[1], [2]], names=["a", "a"]), "the column 'a' appears twice"),
    ("parquet", asking(float("nan")), "row 1: NaN is not JSON"),
    ("parquet", asking(b"x"), "row 1: JSON has no type for the bytes"),
    ("parquet", asking(Decimal("1.10")), "row 1: JSON has no type for the Decimal"),
    ("parquet", asking(HUGE), "row 1: the case is larger than 8 MiB"),
    ("ods", "", "unknown format"),
]


@pytest.mark.parametrize(
    ("suffix", "content", "message"), REFUSED, ids=[f"{case[0]} {case[2]}" for case in REFUSED]
)
def test_refusals_name_cause_and_place_in_one_line(read, suffix, content, message):
    with pytest.raises(BenchlockError) as caught:
        read(suffix, content)
    [line] = str(caught.value).splitlines()
    assert line.startswith(f"cases.{suffix}") and message in line


@pytest.mark.parametrize("name", ["absent.csv", "absent.parquet"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(BenchlockError, match=f"cannot read .*{name}"):
        list(read_cases(tmp_path / name, []))


def ids(*cases):
    rows = [Row(f"line {line}", case) for line, case in enumerate(cases, start=2)]
    return [name for name, _ in with_ids(rows)]


def test_ids_are_text_or_row_numbers():
    assert ids({"id": "007"}, {"id": 7}, {"id": 0}) == ["007", "7", "0"]
    assert ids({}, {}) == ["1", "2"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": "1"}, "line 3: the id '1' is already used at line 2"),
        ({"id": " "}, "line 3: 'id' is empty"),
        ({}, "line 3: 'id' is empty"),
        ({"id": 2.0}, "line 3: 'id' is 2.0"),
    ],
)
def test_bad_ids_are_refused(second, message):
    with pytest.raises(BenchlockError, match=message):
        ids({"id": 1}, second)
