import os
import shutil

import pytest

os.environ.update(DVC_NO_ANALYTICS="1", HARBOR_TELEMETRY="0", PYTHON_DOTENV_DISABLED="1")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if shutil.which(program) is None:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
