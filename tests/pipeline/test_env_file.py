import os
from copy import copy
from unittest.mock import patch

import pytest

import benchlock

KEY = "key-from-the-file"


@pytest.fixture
def keyed(workspace):
    workspace.model("mine", api_key_env="MINE_KEY")
    workspace.doubling(1)
    with patch.dict(os.environ):
        yield workspace


def test_the_key_is_read_from_the_projects_root_and_reaches_no_other_file(keyed, endpoint):
    (keyed.root / ".env").write_bytes(f'\ufeffexport MINE_KEY="{KEY}"  # mine\r\n'.encode())
    below = copy(keyed)
    below.root = keyed.root / "suites"
    below.run("run", "--yes")

    assert endpoint.headers[0]["Authorization"] == f"Bearer {KEY}"
    files = (path for path in keyed.root.rglob("*") if path.is_file())
    assert [path.name for path in files if KEY.encode() in path.read_bytes()] == [".env"]


def test_the_environment_wins(keyed, endpoint):
    keyed.write(".env", f"MINE_KEY={KEY}\n")
    os.environ["MINE_KEY"] = "key-from-the-shell"
    keyed.run("run", "--yes")
    assert endpoint.headers[0]["Authorization"] == "Bearer key-from-the-shell"


def test_a_program_sees_a_renewed_key_and_forgets_a_removed_one(keyed, endpoint):
    for key in ("the-first-key", "the-second-key"):
        keyed.write(".env", f"MINE_KEY={key}\n")
        benchlock.run("sums", project=keyed.root, draft=True, yes=True)
        assert endpoint.headers[-1]["Authorization"] == f"Bearer {key}"

    (keyed.root / ".env").unlink()
    (keyed.root / ".env").mkdir()
    with pytest.raises(benchlock.BenchlockError, match="needs the environment variable MINE_KEY"):
        benchlock.run("sums", project=keyed.root, draft=True, yes=True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_another_encoding_is_named(keyed, encoding):
    (keyed.root / ".env").write_text(f"MINE_KEY={KEY}\n", encoding=encoding)
    assert ".env is not UTF-8" in keyed.run("run", "--yes", status=2).err
