import pytest
from support.teams import Clone


@pytest.fixture
def ours(tmp_path, endpoint):
    execution = {"max_attempts": 1, "concurrency": 1}
    return Clone.start(tmp_path / "ours", endpoint, execution=execution)


@pytest.fixture
def theirs(ours, tmp_path):
    """A clone made once the plan was frozen, and before any call."""
    ours.run("freeze")
    ours.commit()
    return ours.clone(tmp_path / "theirs")
