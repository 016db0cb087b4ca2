import json
import pkgutil
import random
import re
import string

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from detect_secrets import plugins
from support.workspace import REPOSITORY, double, number_in

from benchlock.store.scanning import scan_files, scan_texts
from benchlock.store.scanning.detectors import DETECTORS

HEX, UPPER = "0123456789abcdef", string.ascii_uppercase + "234567"


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Keys are made here, so that this file holds none for a host's scanner to find."""
    return "".join(random.Random(length).choices(alphabet, k=length))


API_KEY = f"sk-ant-api03-{noise(93)}AA"
ADDRESS = "maria.k@acme-mail.de"
LEAKS = {
    "key": [
        API_KEY,
        f"sk-{noise(20)}T3BlbkFJ{noise(20)}",
        f"sk-or-v1-{noise(64, HEX)}",
        f"AIza{noise(35)}",
        f"hf_{noise(34, string.ascii_letters)}",
        f"AKIA{noise(16, UPPER)}",
        f'aws_secret_access_key = "{noise(40)}"',
        f"ghp_{noise(36)}",
        f"glpat-{noise(20)}",
        f"xoxb-{noise(12, string.digits)}-{noise(24)}",
        f"sk_live_{noise(24)}",
        f"SG.{noise(22)}.{noise(43)}",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{noise(43)}",
        f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{noise(64)}",
        f"postgres://admin:{noise(12)}@localhost/shop",
        f'"api_key": "{noise(32, HEX)}"',
        f"Authorization: Bearer {noise(40)}",
    ],
    "email": [ADDRESS, "<TOM+news@GMAIL.COM>"],
    "home-path": ["/home/maria/x", "file:///Users/tom/x", r"C:\Users\nancy\x", "/mnt/c/Users/tom"],
    "private-host": [
        *("10.2.3.4", "http://192.168.1.20:8000/v1", "172.20.0.5", "http://[fd12:3456::1]/"),
        *("db.prod.internal", "https://wiki.corp/a", "http://nas.local/", "Marias-Mac.local"),
    ],
}
HARMLESS = [
    *(noise(64, HEX), noise(40, HEX), noise(200), "3f2b8c1e-9d4a-4c7e-8b1f-2a6d5e9c0f13"),
    *(f"chatcmpl-{noise(32)}", f'"sha256": "{noise(64, HEX)}"', f"task-{noise(24)}"),
    *("dev@example.com", "a@mail.example.org", "a@b.test", "git@github.com:a/b", "logo@2x.png"),
    *("left-pad@1.3.0", "+@pytest.mark.parametrize", "@app.route", "weights@inputs.T"),
    *("/home/user/app", "/home/runner/work", "https://example.com/home/news", "/home/$USER"),
    *("127.0.0.1:8000", "localhost", "192.0.2.7", "8.8.8.8", "10.0.0.0/8", "v10.1.2.3", "10.1.2"),
    *("threading.local()", ".env.local", "org.junit.internal.Runner", "-Dmaven.repo.local=x"),
    *("host.docker.internal", "api_key_env: OPENAI_API_KEY", "sk-learn-is-a-library-for-models"),
    *('password = "hunter2"', "https://user:password@example.com", "api_key=your_api_key_goes_1"),
    "AKIAIOSFODNN7EXAMPLE",
]


def scan(text):
    return list(scan_texts({"text": text}))


@pytest.mark.parametrize(("kind", "text"), [(k, each) for k in LEAKS for each in LEAKS[k]])
def test_a_leak_has_one_name_however_it_is_escaped(kind, text):
    [leak] = scan(f"first\n{text}\nlast")
    assert (leak.kind, leak.place) == (kind, "text, line 2")
    once = json.dumps(f"first\n{text}\nlast")
    thorough = once.replace("/", "\\/").replace("@", "\\u0040").replace("-", "\\u002d")
    for escaped in (once, json.dumps(once), thorough):
        assert [each.name for each in scan(escaped)] == [leak.name]


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_ids_and_examples_are_no_findings(text):
    assert scan(text) == scan(json.dumps(f"\n{text}\n")) == []


def test_every_plugin_of_detect_secrets_is_used_or_left_out_on_purpose():
    used = {each.plugin.partition(".")[0] for each in DETECTORS}
    known = {module.name for module in pkgutil.iter_modules(plugins.__path__)}
    assert known - used == {"base", "high_entropy_strings", "ip_public", "keyword"}
    for detector in DETECTORS:
        assert not list(detector._replace(hint="x").find("x"))


@pytest.mark.parametrize("piece", ["a", "a@", "a.", "\\", "sk-", "T3BlbkFJ-", "://a:", "a.local"])
def test_a_leak_is_found_after_hostile_text(piece):
    assert scan(f"{piece * 50_000} {ADDRESS}")[-1].kind == "email"


def test_files_are_read_as_parquet_or_utf_16(tmp_path):
    table = {
        "n": [1, 2],
        "notes": [[], [{"by": ADDRESS}]],
        "body": [b"\xff" + API_KEY.encode(), None],
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet", compression="zstd")
    (tmp_path / "b.csv").write_text(f"by\n{ADDRESS}\n", encoding="utf-16")
    (tmp_path / "c.parquet").write_text(ADDRESS)
    assert [leak.place for leak in scan_files({p.name: p for p in sorted(tmp_path.iterdir())})] == [
        "a.parquet, row 2, column notes",
        "a.parquet, row 1, column body",
        "b.csv, line 2",
        "c.parquet, line 1",
    ]


def test_the_bundled_suites_and_the_dashboard_are_clean():
    folders = (
        REPOSITORY / name for name in ("suites", "conf", "src/benchlock/report/dashboard/assets")
    )
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    files = {str(path.relative_to(REPOSITORY)): path for path in paths if path.suffix != ".pyc"}
    assert list(scan_files(files)) == []


def test_a_leaked_reply_stops_publishing_until_it_is_allowed(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda asked: f"Use\n{API_KEY}" if number_in(asked) == 3 else double(asked)
    workspace.run("run", "--yes")

    refusal = workspace.run("publish", status=2).text
    assert ".parquet, scenario 3, column response" in refusal
    assert API_KEY[13:25] not in refusal
    assert not (workspace.root / "bundles").exists()
    assert workspace.results()["plan"]["state"] == "bound"

    workspace.run("publish", "--allow", "key", status=2)
    [name] = re.findall(r"key-[0-9a-f]{10}", refusal)
    workspace.run("publish", "--allow", name)


def test_a_withheld_reply_is_not_in_the_bundle(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda asked: ADDRESS if number_in(asked) == 3 else double(asked)
    workspace.run("run", "--yes")
    workspace.run("amend", "--withhold", "mine:3", "--reason", "It holds an address")
    bundle = workspace.root / workspace.run("publish").out.splitlines()[0]
    assert ADDRESS.encode() not in bundle.read_bytes()
    workspace.run("verify", bundle, "--rebuild")


def test_check_and_the_freeze_warn_of_what_publish_refuses(workspace):
    workspace.doubling()
    workspace.write("suites/sums/NOTES.md", f"Notes\nAsk {ADDRESS}.\n")
    for command in (["check"], ["run", "--yes"]):
        result = workspace.run(*command)
        said = result.out + result.err
        assert "suites/sums/NOTES.md, line 2" in said
        assert ADDRESS not in said
    assert "suites/sums/NOTES.md, line 2" in workspace.run("publish", status=2).err

    workspace.experiment("sums", "sums", allow_findings=re.findall(r"email-\w{10}", said)[:1])
    assert "NOTES.md" not in workspace.run("check").out
    workspace.experiment("sums", "sums", allow_findings=["email"])
    workspace.run("publish")


def test_check_and_the_freeze_refuse_a_key_in_the_suite(workspace, endpoint):
    workspace.doubling()
    workspace.write("suites/sums/NOTES.md", f"Notes\nUse ghp_{noise(36)}.\n")
    assert "suites/sums/NOTES.md, line 2" in workspace.run("check", status=1).out
    assert "suites/sums/NOTES.md, line 2" in workspace.run("run", "--yes", status=2).err
    assert endpoint.calls == 0
    assert not (workspace.root / "data/sums/plan.json").exists()


def test_the_freeze_scans_what_a_template_puts_together(workspace):
    workspace.doubling()
    workspace.edit("suites/sums/suite.yaml", "Double", "Ask 10.0.0.{{ number }} to double")
    warning = workspace.run("freeze").err
    assert "the scenarios, scenario 1, column prompt" in warning


def test_the_freeze_scans_what_a_condition_adds(workspace):
    workspace.doubling(conditions={"told": {"system": "Work in /home/maria."}})
    assert "the plan's requests" in workspace.run("freeze").err


@pytest.mark.slow
def test_a_workbook_of_cases_is_scanned_whole(workspace):
    from openpyxl import Workbook

    workspace.doubling()
    workspace.edit("suites/sums/suite.yaml", "cases.csv", "cases.xlsx")
    book = Workbook()
    for row in (["number", "answer"], [1, 2]):
        book.active.append(row)
    book.create_sheet("Tickets").append([ADDRESS])
    book.save(workspace.root / "suites/sums/cases.xlsx")
    workspace.run("run", "--yes")

    assert "suites/sums/cases.xlsx" in workspace.run("publish", status=2).err
    workspace.run("publish", "--allow", "email")
