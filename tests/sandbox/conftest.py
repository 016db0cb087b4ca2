import pytest
from support.podman import podman  # noqa: F401

from benchlock.sandbox import Layout, SandboxSettings, open_sandbox


@pytest.fixture(params=[pytest.param("bubblewrap", marks=pytest.mark.needs("bwrap")), "podman"])
def engine(request):
    return request.param


@pytest.fixture
def image(engine, request):
    return request.getfixturevalue("podman") if engine == "podman" else None


@pytest.fixture
def sandbox(engine, image):
    def opened(layout=None, **settings):
        return open_sandbox(engine, SandboxSettings(image=image, **settings), layout or Layout())

    return opened


@pytest.fixture
def write(tmp_path):
    def written(name, text="", mode=0o644):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    return written
