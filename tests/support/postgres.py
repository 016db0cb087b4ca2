"""A real PostgreSQL server on loopback. Import both fixtures; `postgres` is an empty database."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from support.faults import wait_until
from support.needs import missing

PASSWORD = secrets.token_hex(12)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _binaries():
    if initdb := shutil.which("initdb"):
        return Path(initdb).parent
    if shutil.which("pg_config"):
        folder = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
        if (folder / "initdb").exists():
            return folder
    return missing("PostgreSQL is not installed")


class Server:
    def __init__(self, binaries, folder):
        self.port = free_port()
        self.url = self._url("postgres")
        self._binaries, self._folder = binaries, folder
        self._process = None
        # PostgreSQL refuses to run as root.
        self._as = {"user": "nobody"} if os.geteuid() == 0 else {}
        (folder / "password").write_text(PASSWORD)
        if self._as:
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        options = "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        assert self._launch("initdb", *options.split()).wait() == 0, (folder / "log").read_text()

    def start(self):
        if self._process is None:
            options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -F"
            self._process = self._launch("postgres", *options.split())
            wait_until(self._is_ready)

    def crash(self):
        """An immediate shutdown: no goodbye to clients, and recovery from the log on starting."""
        if self._process:
            self._launch("pg_ctl", "stop", "-D", "data", "-m", "immediate", "-W").wait()
            self._process.wait()
            self._process = None

    def use_new_database(self):
        name = f"ledger_{secrets.token_hex(4)}"
        self.query(f"CREATE DATABASE {name}")
        self.url = self._url(name)

    def query(self, statement):
        with psycopg.connect(self.url, password=PASSWORD, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def cut_connections(self):
        self.query(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    def _url(self, database):
        return f"postgresql://tester@127.0.0.1:{self.port}/{database}"

    def _is_ready(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            return self.query("SELECT 1")
        except psycopg.OperationalError:
            return False

    def _launch(self, program, *arguments):
        with (self._folder / "log").open("a") as log:
            command = [self._binaries / program, *arguments]
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **self._as)


@pytest.fixture(scope="module")
def postgres_server():
    # Not under pytest's own folder, which the user `nobody` cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Server(_binaries(), Path(folder))
        yield server
        server.crash()


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    postgres_server.start()
    postgres_server.use_new_database()
    return postgres_server
