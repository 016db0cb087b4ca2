"""What fault tests share: real processes that start at once, and an endpoint that keeps a bill."""

import fcntl
import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import termios
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

from support.endpoint import completion
from support.workspace import Outcome, double, number_in

# Only a test that is failing waits this long.
PATIENCE_S = 240

# Importing takes most of a command's time, so each is forked from a process that has done it.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "pytest",
        "benchlock.cli.run",
        "benchlock.suites.questions",
        "pandera.strategies",
        "pyarrow.dataset",
    ]
)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.02)


class Command:
    """`benchlock ARGUMENTS` in a process of its own, which first calls `prepare`."""

    def __init__(
        self, workspace, *arguments, prepare=None, program="benchlock.cli:main", variables=None
    ):
        self._output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        environment = os.environ | (variables or {})
        given = workspace.root, list(map(str, arguments)), self._output.name, environment
        self._process = _FORKS.Process(target=_run, args=(program, *given, prepare), daemon=True)
        self._process.start()

    @property
    def text(self):
        return Path(self._output.name).read_text()

    def signal(self, number):
        os.kill(self._process.pid, number)

    def kill(self):
        self._process.kill()
        self._process.join()

    def finish(self, status=0):
        """`status=None` accepts any."""
        self._process.join(PATIENCE_S)
        outcome = Outcome(self._process.exitcode, self.text, "")
        self.kill()
        assert outcome.status is not None, f"it never ended:\n{outcome.text}"
        assert "Traceback" not in outcome.text, outcome.text
        assert status in (None, outcome.status), f"exit status {outcome.status}:\n{outcome.text}"
        return outcome


def _run(program, root, arguments, output, environment, prepare):
    os.chdir(root)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with Path(output).open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    if prepare:
        prepare()
    resolve_name(program)(arguments)


def take_terminal(path, on_hangup):
    """A `prepare` that makes the command print to a terminal, and be signalled when it closes."""
    os.setsid()
    terminal = os.open(path, os.O_RDWR)
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    for stream in (1, 2):
        os.dup2(terminal, stream)
    # Python noted at its start that the stream could seek, and a terminal cannot.
    sys.stdout = os.fdopen(1, "w", closefd=False)
    signal.signal(signal.SIGHUP, on_hangup)


class Gate:
    """A script that answers the first `free` calls, and keeps the rest waiting until `open`."""

    def __init__(self, free, script=double):
        self.waiting = []
        self._free = threading.Semaphore(free)
        self._opened = threading.Event()
        self._script = script

    def __call__(self, request):
        if not (self._opened.is_set() or self._free.acquire(blocking=False)):
            self.waiting.append(request)
            self._opened.wait(PATIENCE_S)
        return self._script(request)

    def wait_for(self, calls):
        wait_until(lambda: len(self.waiting) >= calls)

    def open(self):
        self._opened.set()


def stamped(text):
    """A reply unlike any other, so that a second purchase cannot pass for the first."""
    reply = completion(text)
    reply.body["id"] = os.urandom(8).hex()
    return reply


def bill(endpoint):
    """How often each model was asked for each scenario of `Workspace.doubling`."""
    return Counter((each["model"], number_in(each)) for each in list(endpoint.requests))


def peek(workspace, query):
    """Reads a copy of the local ledger, so that recovering the real one is left to Benchlock."""
    with tempfile.TemporaryDirectory() as folder:
        for path in workspace.root.glob(".benchlock/ledger.sqlite*"):
            shutil.copy(path, folder)
        with closing(sqlite3.connect(Path(folder) / "ledger.sqlite")) as database:
            return database.execute(query).fetchall()


def recorded_replies(workspace):
    rows = workspace.sql("SELECT scenario_id, response FROM calls WHERE http_status = 200")
    return [(int(row["scenario_id"]), json.loads(row["response"]).get("id")) for row in rows]
