"""Installing lm-eval, and calling the one process that runs it for a command."""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest, short
from benchlock.core.variables import variables
from benchlock.core.wording import excerpt
from benchlock.sandbox import installs

RELEASE = "0.4.13"
LABEL = f"lm-eval {RELEASE}"

# Before version 4, `datasets` could run a script that came with a data set.
_PACKAGES = (f"lm-eval[ifeval,math]=={RELEASE}", "datasets>=4")
_WORKER = Path(__file__).with_name("worker.py")
# It gets what it needs to reach the hub and its caches, and so no model's key.
_PASSED = (
    *("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "NLTK_DATA", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("REQUESTS_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "HUGGING_FACE_HUB_TOKEN"),
    *("HF_TOKEN", "HF_TOKEN_PATH", "HF_HOME", "HF_ENDPOINT"),
)
_PASSED_FAMILIES = ("HF_HUB_", "HF_DATASETS_")
_SET = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "DO_NOT_TRACK": "1",
    "TQDM_DISABLE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def folder() -> Path:
    source = [_PACKAGES, str(installs.interpreter()), sys.version]
    return installs.cache_folder() / "lm-eval" / f"{RELEASE}-{short(digest(source))}"


def is_installed() -> bool:
    return installs.is_ready(folder())


def install() -> bool:
    """False if there was nothing to do."""
    place = folder()

    def fill() -> None:
        note(f"Installing {LABEL} in {place}. That is done once, and takes about 700 MB.")
        # Some of its dependencies have no wheel.
        for step in installs.pip_steps(place, *_PACKAGES):
            installs.take(step, LABEL, place.parent)
        indexer = _Worker(place, environment())
        try:
            indexer.call("write_index", {})
        finally:
            indexer.stop()

    return installs.install_once(place, LABEL, fill)


def require_name(name: str) -> None:
    install()
    if name not in (known := json.loads((folder() / "tasks.json").read_text())):
        holding = sorted((each for each in known if name.lower() in each.lower()), key=len)
        near = list(dict.fromkeys([*get_close_matches(name, known), *holding[:3]]))
        hint = f"; did you mean {', '.join(near)}?" if near else ""
        raise BenchlockError(f"{LABEL} has no task, group or tag named {name!r}{hint}")


def environment() -> dict[str, str]:
    own = variables()
    names = (each for each in own if each.upper() in _PASSED or each.startswith(_PASSED_FAMILIES))
    return {name: own[name] for name in names} | _SET


class _Worker:
    def __init__(self, place: Path, env: dict[str, str]) -> None:
        self.started_with = place, env
        self._printed = TemporaryFile()  # noqa: SIM115
        # In a session of its own, so that it can still score after Ctrl-C.
        self._process = subprocess.Popen(
            [place / "bin/python", "-s", "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            env=env,
            start_new_session=True,
        )
        atexit.register(self.stop)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        process, line = self._process, b""
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(f"{json.dumps([name, arguments])}\n".encode())
                process.stdin.flush()
            line = process.stdout.readline()
        finally:
            if not line:  # Its late result would be taken for that of the next call.
                process.kill()
                process.wait()
        if not line:
            self._printed.seek(0)
            said = {
                "error": f"{LABEL} stopped{excerpt(self._printed.read().decode(errors='replace'))}"
            }
        else:
            said = json.loads(line)
        if "error" in said:
            raise BenchlockError(variables().secrets.redact(said["error"]))
        return said["result"]

    def stop(self) -> None:
        atexit.unregister(self.stop)
        with suppress(BrokenPipeError), self._printed, self._process:
            self._process.kill()


_ONE_AT_A_TIME = threading.Lock()
_worker: _Worker | None = None


def call(name: str, **arguments: Any) -> Any:
    """A function of worker.py. The first call starts its process, which takes seconds."""
    global _worker
    with _ONE_AT_A_TIME:
        if not (_worker and _worker.is_alive):
            install()
            _worker = _Worker(folder(), environment())
        return _worker.call(name, arguments)


def forget_other_project() -> None:
    """One program may work on several projects, each with its own token and cache."""
    global _worker
    with _ONE_AT_A_TIME:
        if _worker and _worker.started_with != (folder(), environment()):
            _worker.stop()
            _worker = None
