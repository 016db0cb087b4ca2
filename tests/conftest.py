import gc
import os
import shutil
from pathlib import Path

import pytest
from support.endpoint import Endpoint
from support.needs import missing
from support.workspace import Workspace

from benchlock.scorers.lm_eval import process

os.environ.update(DVC_NO_ANALYTICS="1", HARBOR_TELEMETRY="0", PYTHON_DOTENV_DISABLED="1")
# Its threads spin in every process that imports NumPy, and no test has work for them.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the tests import stays to the end, so searching it for garbage is wasted time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    slow = set(Path(__file__).with_name("slow.txt").read_text().split())
    for item in items:
        if item.nodeid.partition("[")[0] in slow:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.get_closest_marker("early") is None)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            # lm-eval lies in the cache, where `benchlock install lm-eval` puts it.
            if not (process.is_installed() if program == "lm-eval" else shutil.which(program)):
                missing(f"{program} is not installed")


@pytest.fixture
def endpoint():
    server = Endpoint()
    yield server
    server.close()


@pytest.fixture
def workspace(tmp_path, endpoint):
    return Workspace(tmp_path / "project", endpoint)
