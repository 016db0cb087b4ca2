"""No secret is stored or printed, and nothing else is touched."""

import json
import os
import pickle
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest
from support.endpoint import Endpoint
from support.postgres import postgres, postgres_server  # noqa: F401
from support.workspace import Workspace, double

import benchlock
from benchlock.core.project import Project
from benchlock.core.redaction import Secrets, secrets_in
from benchlock.core.variables import Variables, using
from benchlock.models import PROVIDERS
from benchlock.models.transport import route
from benchlock.store.records import closing_record

KEY, PASSWORD = "zq/Plant+ed=kettle", "marmalade@owl"
URL = f"postgresql://app:{quote(PASSWORD)}@db.example.com/shop"
ENV = f"SEARCH_API_KEY={KEY}\nDATABASE_URL={URL}\nCITY=Amsterdam\nMODEL=Qwen2.5-72B-Instruct\n"


def holders(root, *words):
    """The files that hold one of them, compressed or not."""
    for path in root.rglob("*"):
        if path.is_file() and path.name != ".env":
            content = path.read_bytes()
            if path.suffix == ".parquet":
                content += repr(pq.read_table(path).to_pylist()).encode()
            elif path.suffix == ".zip":
                with zipfile.ZipFile(path) as archive:
                    content += b"".join(map(archive.read, archive.namelist()))
            if any(word.encode() in content for word in words):
                yield path.name


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("OPENAI_API_KEY", "plain-old-words", None),
        ("PGPASSWORD", "swordfish", None),
        ("TOKEN_OF_SEARCH", "several-plain-words", None),
        ("db_pass", "hunter2", None),
        ("AWS_SECRET_ACCESS_KEY", "/abcdefgh/ijkl", None),
        ("AWS_ACCESS_KEY_ID", "AKIAQWERTYUIOP", None),
        ("ANYTHING", "q8Zr2kLp0vXw", None),
        ("ANYTHING", "sk-abcdefghijklmnopqrst", None),
        ("DATABASE_URL", URL, PASSWORD),
        ("REDIS", "redis://:p@ss.word@cache:6379", "p@ss.word"),
        ("DB", "host=db user=app password=marmalade", "marmalade"),
        ("STORAGE", "AccountName=a;Password=marmalade;Port=1", "marmalade"),
        ("FEED", "https://example.com/feed?page=2&api_key=marmalade", "marmalade"),
        ("ACCOUNT", '{"user": "me", "client_secret": "marmalade"}', "marmalade"),
        ("HOOK", "https://example.com/services/T1/q8Zr2kLp0vXw", "q8Zr2kLp0vXw"),
        ("SIGNING_KEY", "BEGIN\nq8Zr2kLp0vXw\nEND", "q8Zr2kLp0vXw"),
    ],
)
def test_a_secret_is_known_by_its_name_or_its_look(name, value, secret):
    assert Secrets(secrets_in(name, value)).redact(f"a {secret or value}.") == "a [redacted]."


@pytest.mark.parametrize(
    "setting",
    [
        *("CITY=Paris", "CITY=Amsterdam", "LOG_LEVEL=info", "MODEL=claude-sonnet-4-5-20250929"),
        *("JUDGE=meta-llama/Llama-3.1-70B-Instruct", "MAX_TOKENS=16000000", "SORT_KEY=population"),
        *("TOKENIZERS_PARALLELISM=parallel", "GIT_AUTHOR=Margaret", "KEYBOARD=dvorak-right"),
        *("AUTH_MODE=certificate", "USE_AUTH=true", "SSH_AUTH_SOCK=/tmp/ssh-q8Zr2kLp0vXw/agent"),
        *("GITHUB_SHA=9f8e7d6c5b4a39281706f5e4", "PWD=/srv/benchmarks", "OPENAI_API_KEY=ollama"),
        *("KEY_TOPIC=geography", "AUTH_URL=https://example.com/in", "MODEL_A=ft:m:q8Zr2kLp0vXw"),
        *("POSTGRES_PASSWORD=postgres", "BASE=https://example.com/v1?page=2", "API_KEY=12345678"),
    ],
)
def test_an_answer_keeps_a_harmless_setting(setting):
    name, _, value = setting.partition("=")
    assert Secrets(secrets_in(name, value)).redact(f"It is {value}.") == f"It is {value}."


@pytest.mark.parametrize("secret", [KEY, 'pä"ss\\wörd 😀&1', "/leading-slash", "two\nlines-of-it"])
@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(quote(text, safe="")),
        lambda text: json.dumps(quote(quote(text, safe=""))),
    ],
)
def test_an_escaped_secret_goes_and_json_stays_valid(secret, spell):
    cleaned = Secrets([secret]).redact(spell(f"a {secret} b"))
    assert cleaned == spell("a MARK b").replace("MARK", "[redacted]")


def test_a_secret_whose_every_letter_is_escaped_goes():
    assert Secrets([KEY]).redact("".join(f"\\u{ord(each):04x}" for each in KEY)) == "[redacted]"


@pytest.mark.parametrize("size", [1, 3, 7, 12])
@pytest.mark.parametrize("field", ["content", "reasoning_content"])
def test_a_secret_that_is_split_between_chunks_goes(field, size):
    text = f'Say "{KEY}{KEY}" now'
    deltas = [{field: text[at : at + size]} for at in range(0, len(text), size)]
    events = [*({"delta": each} for each in deltas), {"delta": {}, "finish_reason": "stop"}]
    stream = "".join(f"data: {json.dumps({'choices': [each]})}\n\n" for each in events)
    cleaned = Secrets([KEY]).redact_bytes(f"{stream}data: [DONE]\n\n".encode())
    [part, *_] = PROVIDERS["openai"].decode(200, cleaned, 2).message.parts
    assert part.text == 'Say "[redacted][redacted]" now'


def test_whatever_closes_a_trial_loses_its_secrets(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", KEY)
    with using(Variables()):
        record = closing_record("a", 0, evidence=json.dumps([KEY]).encode(), loss=("sandbox", KEY))
    assert (record.message, record.evidence) == ("[redacted]", b'["[redacted]"]')


APP = """
import os, urllib.parse

def answer(prompt):
    key, url = os.environ["SEARCH_API_KEY"], os.environ["DATABASE_URL"]
    print("using", key)
    if prompt == "Double 1":
        password = urllib.parse.unquote(urllib.parse.urlsplit(url).password)
        raise ConnectionError(f"{url} refused {password!r} and {urllib.parse.quote(key)}")
    return {"text": f"{os.environ['CITY']} {os.environ['MODEL']} {key}", "debug": {"url": url}}
"""


def test_an_application_sees_the_file_and_nothing_keeps_its_secrets(workspace, endpoint, capfd):
    workspace.write(".env", ENV)
    workspace.write("app.py", APP)
    workspace.write(
        "conf/models/app.yaml", {"app": {"provider": "python", "function": "app.py:answer"}}
    )
    workspace.doubling(2, models=["app", "mine"], max_lost=1)
    endpoint.script = lambda request: f"Amsterdam Qwen2.5-72B-Instruct {KEY}"
    printed = workspace.run("run", "--yes").text + capfd.readouterr().err
    workspace.run("gate", "--threshold", "0%", "--junit", "junit.xml", status=None)
    workspace.run("view", "--no-open")
    workspace.run("publish")
    workspace.run("verify")

    assert "using [redacted]" in printed and "kettle" not in printed and "marmalade" not in printed
    assert (workspace.root / "junit.xml").exists()
    assert list(holders(workspace.root, "kettle", "marmalade")) == []
    rows = workspace.sql(
        "SELECT text FROM trials WHERE scenario_id = '2' AND model IN ('app', 'mine')"
    )
    assert [row["text"] for row in rows] == ["Amsterdam Qwen2.5-72B-Instruct [redacted]"] * 2


def test_two_threads_keep_their_projects_keys_apart(tmp_path):
    both, projects = threading.Barrier(2, timeout=120), {}

    def answer(request):
        both.wait()
        assert "MINE" not in os.environ
        return double(request)

    for name, keys in {
        "a": {"api_key_env": "MINE"},
        "b": {"api_key_command": "echo $MINE"},
    }.items():
        project = projects[name] = Workspace(tmp_path / name, Endpoint())
        project.write(".env", f"MINE=the-key-of-{name}\nADDRESS={project.endpoint.url}\n")
        project.model("mine", base_url=None, base_url_env="ADDRESS", **keys)
        project.doubling(1)
        project.endpoint.script = answer
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda each: benchlock.run("sums", project=each.root, yes=True), projects.values()
            )
        )
    for name, project in projects.items():
        project.endpoint.close()
        assert [each["Authorization"] for each in project.endpoint.headers] == [
            f"Bearer the-key-of-{name}"
        ]


def test_the_files_proxy_and_its_exceptions_are_used(tmp_path, monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    (tmp_path / ".env").write_text("HTTPS_PROXY=http://127.0.0.1:9\nNO_PROXY=.test, 192.0.2.0/24\n")
    with using(Variables(Project(tmp_path, tmp_path))):
        hosts = ("example.com", "models.test", "192.0.2.7")
        found = [route(f"https://{host}/v1")[1]["proxies"].get("https") for host in hosts]
    assert found == ["http://127.0.0.1:9", None, None]


@pytest.mark.slow
def test_the_ledgers_password_may_be_in_the_file(workspace, postgres, monkeypatch):  # noqa: F811
    workspace.write(".env", f"PGPASSWORD={os.environ['PGPASSWORD']}\n")
    monkeypatch.delenv("PGPASSWORD")
    workspace.doubling(1, execution={"ledger": postgres.url})
    workspace.run("run", "--yes")
    assert workspace.standing()["score"] == 1


def test_a_worker_is_sent_no_value_and_reads_the_file_where_it_has_one(tmp_path):
    (tmp_path / ".env").write_text(ENV)
    sent = pickle.dumps(Variables(Project(tmp_path, tmp_path)))
    assert b"kettle" not in sent
    assert pickle.loads(sent)["SEARCH_API_KEY"] == KEY
    (tmp_path / ".env").unlink()
    assert "SEARCH_API_KEY" not in pickle.loads(sent)


def test_a_reply_that_was_recorded_with_a_secret_is_not_published(workspace, endpoint):
    workspace.doubling(1)
    endpoint.script = lambda request: KEY
    workspace.run("run", "--yes")
    workspace.write(".env", ENV)
    said = workspace.run("publish", status=2).err
    assert "secret-variable-" in said and "kettle" not in said


def test_a_key_in_a_models_address_goes_and_its_name_stays(workspace, endpoint):
    key, name = "q8Zr2kLp0vXw", "tuned-7f3a9c1e5b2d"
    workspace.write(".env", f"ADDRESS={endpoint.url}/{key}/{name}/v1\n")
    workspace.model("mine", name=name, base_url=None, base_url_env="ADDRESS")
    workspace.doubling(1)
    endpoint.script = lambda request: f"{name} got /{key}/"
    workspace.run("run", "--yes")
    assert list(holders(workspace.root, key)) == []
    [trial] = workspace.sql("SELECT text FROM trials WHERE model = 'mine'")
    assert trial["text"] == f"{name} got /[redacted]/"
