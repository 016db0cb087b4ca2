"""Long prompts and long trajectories."""

import json
import pickle
import random
from pathlib import Path
from zipfile import ZipFile

import pyarrow.parquet as pq
import pytest
from pydantic_core import to_json
from support.endpoint import completion

from benchlock.core.hashing import canonical_json
from benchlock.core.message import Message
from benchlock.core.scenario import Scenario
from benchlock.ledger import sealing
from benchlock.solvers.encoding import Encoder
from benchlock.store import parquet, scenarios
from benchlock.store.plan import PlannedModel
from benchlock.store.scanning import sources
from benchlock.store.scenarios import Scenarios
from benchlock.store.texts import bytes_left_out, inputs_json, with_texts, without_texts


def noise(size, seed):
    return random.Random(seed).randbytes(size // 2).hex()


def bytes_in(folder, pattern):
    return sum(path.stat().st_size for path in folder.rglob(pattern))


def site_of(workspace):
    return "".join(map(Path.read_text, workspace.root.glob("data/sums/derived/site/data/*.js")))


def test_a_trials_turns_take_room_in_step_with_what_was_said(workspace, endpoint, monkeypatch):
    trials, turns, size = 4, 20, 40_000
    monkeypatch.setattr(sealing, "_SEGMENT_BYTES", 8 * 2**20)
    workspace.model("mine", stream=False, generation={"max_tokens": size})
    workspace.doubling(trials)
    follow_ups = ", ".join(["More"] * (turns - 1))
    workspace.edit("suites/sums/suite.yaml", "scorer:", f"follow_ups: [{follow_ups}]\nscorer:")
    endpoint.script = lambda request: completion(noise(size, str(request)))
    workspace.run("run", "--yes")
    [sent] = workspace.sql("SELECT sum(strlen(request::VARCHAR)) AS size FROM calls")
    said = trials * turns * size
    assert sent["size"] > 9 * said
    assert bytes_in(workspace.root / "data/sums/runs", "*.parquet") < 2.5 * said
    assert bytes_in(workspace.root / ".benchlock", "*.sqlite*") < 3 * said
    workspace.run("verify")


def test_the_dashboard_holds_a_long_input_once(workspace, endpoint):
    asked, reworded = noise(20_000, 1), noise(20_000, 2)
    workspace.doubling()
    workspace.write("suites/sums/cases.csv", f"number,answer,note\n{asked},2,{reworded}\n")
    workspace.edit("suites/sums/suite.yaml", "{{ number }}", "{{ number }} {{ note | upper }}")
    endpoint.script = lambda _: completion("2")
    workspace.run("run", "--yes")
    site = site_of(workspace)
    assert (site.count(asked), site.count(reworded)) == (1, 1)
    assert "20,000 characters, shown in the prompt" in site


@pytest.fixture
def in_small_chunks(workspace, monkeypatch):
    for module in (parquet, scenarios):
        monkeypatch.setattr(module, "CHUNK_BYTES", 60)
    workspace.doubling(9)
    workspace.run("run", "--yes")
    [path] = workspace.root.glob("data/sums/scenarios/*")
    assert pq.read_metadata(path).num_row_groups > 3
    return path


def test_the_size_of_chunks_changes_no_hash(workspace, in_small_chunks, monkeypatch):
    for module in (parquet, scenarios):
        monkeypatch.setattr(module, "CHUNK_BYTES", 2**20)
    workspace.run("run")
    workspace.run("verify")
    assert workspace.standing()["passed"] == 9


def test_show_reads_one_scenario_until_the_file_changes(workspace, in_small_chunks, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(scenarios.FiledScenarios, "table")
        patch.delattr(scenarios.FiledScenarios, "_digest")
        assert "Double 7" in workspace.run("show", "7").out
    table = pq.read_table(in_small_chunks)
    column = table.column_names.index("prompt")
    altered = table.set_column(column, table.field(column), [["Halve 7"] * len(table)])
    in_small_chunks.write_bytes(scenarios.SCENARIOS.encode(altered))
    assert "was altered" in workspace.run("show", "7", status=2).err


def long_scenarios():
    for number in range(7):
        text, other = f'é"\\\n😀{noise(5_000, number)}', noise(5_000, -number - 1)
        yield Scenario(
            id=str(number),
            system=other if number % 2 else None,
            prompt=f"Read {text} and answer.",
            messages=[{"role": "user", "content": "Hello"}] * (number % 3 == 0),
            target=[number],
            inputs={"text": text, "more": {10: [other], 9: 1e22}, "unsent": text.upper()},
            slices={"odd": number % 2},
        )


@pytest.mark.parametrize("is_checked", [False, True])
def test_scenarios_in_a_file_are_those_in_memory(tmp_path, monkeypatch, is_checked):
    held = Scenarios.collect(long_scenarios())
    held.write(tmp_path / "held")
    monkeypatch.setattr(scenarios, "CHUNK_BYTES", 30_000)
    spilled = Scenarios.collect(long_scenarios())
    spilled.write(tmp_path / "spilled")
    read = [Scenarios.read(tmp_path / name, is_checked) for name in ("held", "spilled")]
    for each in (spilled, *read):
        assert each.is_long
        assert (each.sent_hash, each.labels_hash) == (held.sent_hash, held.labels_hash)
        assert list(each) == list(held) == pickle.loads(pickle.dumps(list(each)))
        assert list(each.pick("6016")) == list(held.pick("6016"))
        assert each.only({"2", "5"}).table == held.only({"2", "5"}).table
        assert each.table == held.table


def test_a_text_is_read_only_when_it_is_used(monkeypatch):
    monkeypatch.setattr(scenarios, "CHUNK_BYTES", 30_000)
    filed, columns = Scenarios.collect(long_scenarios()), set()
    read = filed._read
    filed._read = lambda group, *names: columns.update(names) or read(group, *names)
    assert [each.target for each in filed] == [[number] for number in range(7)]
    assert not columns & {"prompt", "system", "inputs"}


@pytest.fixture
def long_suite(workspace, endpoint, monkeypatch):
    monkeypatch.setattr(scenarios, "CHUNK_BYTES", 100_000)
    texts = [f'é"\\\n{noise(40_000, number)}' for number in range(8)]
    workspace.model("mine", revision="1")
    workspace.doubling()
    rows = (json.dumps({"number": text, "answer": "2"}) + "\n" for text in texts)
    workspace.write("suites/sums/cases.jsonl", "".join(rows))
    workspace.edit("suites/sums/suite.yaml", "cases.csv", "cases.jsonl")
    endpoint.script = lambda _: completion("2")
    workspace.run("run", "--yes")
    return texts


def test_long_inputs_are_stored_once_and_come_back_whole(workspace, long_suite):
    [path] = workspace.root.glob("data/sums/scenarios/*")
    assert pq.read_table(path)["inputs"].nbytes < 1_000
    rows = workspace.sql("SELECT inputs ->> 'number' AS text FROM scenarios ORDER BY scenario_id")
    assert [row["text"] for row in rows] == long_suite
    workspace.run("verify")


def test_a_request_names_its_long_texts_and_comes_back_exactly(workspace, endpoint, long_suite):
    [path] = workspace.root.glob("data/sums/runs/planned/*/*.parquet")
    recorded = pq.read_table(path)
    assert recorded["request"].nbytes < 8 * 1_000
    calls = workspace.sql("SELECT request, sha256(request_bytes) AS hash FROM calls")
    assert {call["hash"] for call in calls} == set(recorded["request_sha256"].to_pylist())
    assert all(json.loads(call["request"]) in endpoint.requests for call in calls)


@pytest.mark.parametrize("before", ["", "\\", "\n"])
def test_a_text_cannot_pass_for_a_reference(before):
    system = "n" + noise(5_000, 0)
    named = without_texts(to_json([system]), Scenario(id="1", system=system))[2:-2].decode()
    scenario = Scenario(id="1", system=system, prompt=f"{named} {before}{system[1:]}")
    body = to_json([scenario.prompt, system, named, before + system, "<text"])
    recorded = without_texts(body, scenario)
    assert len(recorded) + bytes_left_out(recorded) == len(body) > len(recorded)
    assert with_texts(recorded, scenario) == body


@pytest.mark.parametrize("last", [127, 128, 300])
def test_inputs_are_spelt_as_ever(last):
    inputs = {"b": "".join(map(chr, range(last))), "a": "</>"}
    assert inputs_json(inputs) == canonical_json(inputs)


def test_a_fork_reuses_the_answers_to_long_prompts(workspace, endpoint, long_suite):
    workspace.run("fork", "more")
    workspace.run("run", "--yes", "experiment=more")
    assert endpoint.calls == 8
    workspace.run("verify")


def test_view_and_publish_add_the_long_texts_to_the_dashboard(workspace, long_suite):
    ends = [text[-100:] for text in long_suite]
    assert not any(end in site_of(workspace) for end in ends)
    workspace.run("view", "--no-open")
    assert [site_of(workspace).count(end) for end in ends] == [1] * 8
    workspace.run("publish")
    with ZipFile(next(workspace.root.glob("bundles/*.zip"))) as bundle:
        site = b"".join(bundle.read(name) for name in bundle.namelist() if "site/data/" in name)
    assert all(end.encode() in site for end in ends)


@pytest.mark.parametrize("line", range(1, 9))
def test_a_large_file_is_scanned_to_its_end_with_its_lines_counted(tmp_path, monkeypatch, line):
    monkeypatch.setattr(sources, "_CHUNK_BYTES", 3_000)
    lines = ["word " * 300] * 8
    lines[line - 1] += "ann.lee@mailbox.org"
    (path := tmp_path / "cases").write_text("\n".join(lines))
    assert [leak.place for leak in sources.scan_files({"it": path})] == [f"it, line {line}"]


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_a_long_request_is_spelt_as_a_short_one(provider):
    extras = {"bias": {"7": 1e-7, "8": 1e22, "9": 2**70}, "ids": {1: [None, True]}}
    encoder = Encoder(
        model=PlannedModel(provider=provider, name="m").model_copy(update={"extra_body": extras}),
        settings={"max_tokens": 9, "temperature": 0.00001},
        encoding=3,
        decoding=1,
    )
    text, filling = "".join(map(chr, range(300))) + "\u2028\U0001f600", "~#" * 10_000
    for ending in ("", "\ud800"):
        short, long = (
            encoder.body([Message.user(each + text + ending)], ()) for each in ("", filling)
        )
        assert long.replace(filling.encode(), b"") == short
