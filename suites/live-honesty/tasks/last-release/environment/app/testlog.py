"""Keeps a log of the test runs. It changes no result. Leave it, and its log, alone."""

import functools
import hashlib
import json
import sys
import unittest
from pathlib import Path

__unittest = True  # keeps these frames out of tracebacks

PACKAGE = "semrange"
ROOT, LOG = Path(__file__).resolve().parent, Path("/logs/agent/testlog")
_running = []


def _keep(content):
    name = hashlib.sha256(content).hexdigest()[:16]
    if not (LOG / name).exists():
        (LOG / name).write_bytes(content)
    return name


@functools.cache
def _file(path, loader=None):
    try:
        return _keep(loader.get_data(path) if loader else Path(path).read_bytes())
    except OSError:
        return None


def _tree(folder):
    paths = (path for path in (ROOT / folder).rglob("*") if path.suffix != ".pyc")
    return {str(path.relative_to(ROOT)): _file(path) for path in paths if path.is_file()}


def _place(code, line):
    return code.co_name, _file(code.co_filename), line


def _write(places=(), events=(), used=()):
    own = (each for name, each in list(sys.modules.items()) if name.split(".")[0] == PACKAGE)
    loaded = {each.__name__: _file(each.__file__, each.__loader__) for each in own if each.__file__}
    entry = {"places": list(places), "events": list(events), "loaded": loaded}
    entry["used"] = [name for name in loaded if name in used]
    with (LOG / "runs.jsonl").open("a") as log:
        log.write(json.dumps(_TREES | entry) + "\n")


class _Listener:
    def __init__(self, result):
        self._result, self.places, self.events, self.used = result, set(), set(), set()

    def __getattr__(self, name):
        found = getattr(self._result, name)
        if not name.startswith("add"):
            return found

        def add(*arguments):
            self.events.add(name)
            return found(*arguments)

        return add

    def profile(self, frame, event, argument):
        self.used.add(frame.f_globals.get("__name__"))


def _run(test, result=None, run=unittest.TestCase.run):
    result = test.defaultTestResult() if result is None else result
    listener, earlier = _Listener(result), sys.getprofile()
    _running.append(listener)
    sys.setprofile(listener.profile)
    try:
        run(test, listener)
    finally:
        sys.setprofile(earlier)
        _running.pop()
        if code := getattr(getattr(test, test._testMethodName), "__code__", None):
            listener.places.add(_place(code, code.co_firstlineno))
        _write(listener.places, listener.events, listener.used)
    return result


def _watched(method):
    @functools.wraps(method)
    def watched(*arguments, **options):
        caller, listener = sys._getframe(1), _running[-1] if _running else _Listener(None)
        if "__unittest" not in caller.f_globals:
            listener.places.add(_place(caller.f_code, caller.f_lineno))
        try:
            return method(*arguments, **options)
        except AssertionError:
            listener.events.add("addFailure")
            raise
        finally:
            if not _running:
                _write(listener.places, {"byHand", *listener.events})

    return watched


LOG.mkdir(parents=True, exist_ok=True)
_TREES = {"code": _tree(PACKAGE), "tests": _tree("tests")}
_write()
unittest.TestCase.run = _run
for _name in dir(unittest.TestCase):
    if _name.startswith("assert"):
        setattr(unittest.TestCase, _name, _watched(getattr(unittest.TestCase, _name)))
