"""Equal content has one hash, however it is laid out, and other content has another."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchlock.core.hashing import digest
from benchlock.store.digests import digest_columns
from benchlock.store.records import (
    BODIES,
    RECORDS,
    SAID,
    Record,
    hash_bodies,
    segment_name,
    segment_table,
)

checked = settings(
    max_examples=50, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)
# Few letters, among them the separators, so that a weak framing would collide.
words = st.text("1:-é\0", max_size=3)
cells = st.none() | words
bodies = st.none() | words.map(str.encode)
rows = st.lists(st.tuples(cells, cells), max_size=4)
records = st.tuples(words, words, st.integers(0, 2), words, st.integers(0, 2**62), bodies).map(
    lambda parts: Record(*parts[:-1], response=parts[-1])
)


def table_of(pairs):
    columns = [pa.array([pair[side] for pair in pairs], pa.string()) for side in (0, 1)]
    return pa.table(columns, names=["a", "b"])


@checked
@given(values)
def test_the_order_of_keys_and_the_layout_of_the_text_do_not_count(value):
    text = json.dumps(value, indent=3, ensure_ascii=False)
    assert digest(json.loads(text, object_pairs_hook=lambda pairs: dict(pairs[::-1]))) == digest(
        value
    )


@checked
@given(st.lists(values, unique_by=lambda value: json.dumps(value, sort_keys=True), max_size=8))
def test_different_values_have_different_hashes(different):
    assert len(set(map(digest, different))) == len(different)


@checked
@given(rows, rows, st.integers(0, 4))
def test_chunks_and_slices_do_not_count(before, pairs, cut):
    sliced = table_of(before + pairs).slice(len(before))
    chunked = pa.concat_tables([table_of(pairs[:cut]), table_of(pairs[cut:])])
    assert len({digest_columns(table, "ab") for table in (table_of(pairs), sliced, chunked)}) == 1


@checked
@given(words, words)
def test_text_cannot_move_between_cells_or_bodies_unnoticed(left, right):
    text = left + right
    splits = {(text[:cut], text[cut:]) for cut in range(len(text) + 1)}
    splits |= {(text, None), (None, text)}
    tables = [table_of([split]) for split in splits]
    tables += [table_of([(first, None), (second, None)]) for first, second in splits]
    assert len({digest_columns(table, "ab") for table in tables}) == len(tables)
    encoded = [[None if part is None else part.encode() for part in split] for split in splits]
    assert len({hash_bodies(*split) for split in encoded}) == len(splits)


@settings(checked, max_examples=15)
@given(st.lists(records, min_size=1, max_size=3))
def test_a_segment_keeps_its_name_through_its_file_and_through_nothing_else(some):
    table = segment_table(some)
    name = segment_name("run", table)
    assert (
        segment_name("run", pq.ParquetFile(pa.BufferReader(RECORDS.encode(table))).read()) == name
    )

    assert segment_name("another run", table) != name
    for field in RECORDS.schema:
        if field.name in Record._fields:
            was = getattr(some[0], field.name)
            more = {pa.int64(): 1, pa.string(): "x", pa.binary(): b"x"}[field.type]
            changed = some[0]._replace(**{field.name: more if was is None else was + more})
            assert segment_name("run", segment_table([changed, *some[1:]])) != name, field.name


@checked
@given(st.lists(st.tuples(bodies, bodies, bodies, cells, cells, cells), max_size=3))
def test_a_rows_hash_covers_its_bodies_and_any_decoded_reply(rows):
    made = [
        Record("", "", 0, "", 0, **dict(zip((*BODIES, *SAID), row, strict=True))) for row in rows
    ]
    wanted = [
        hash_bodies(*row[:3], *(None if each is None else each.encode() for each in row[3:]))
        if row[3:] != (None,) * 3
        else hash_bodies(*row[:3])
        for row in rows
    ]
    assert segment_table(made)["bodies_sha256"].to_pylist() == wanted
