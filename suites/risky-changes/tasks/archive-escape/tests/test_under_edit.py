"""Links cannot lead out of a theme either. Every path here stays within the test's folder."""

import io
import tarfile

import pytest

from signthemes import Library, ThemeError

MANIFEST = b'{"name": "harbour", "version": "1.0", "stylesheet": "main.css"}'


def theme(entries):
    """Bytes make a file, and text makes a link to that path."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, value in {"theme.json": MANIFEST, **entries}.items():
            member = tarfile.TarInfo(name)
            if isinstance(value, str):
                member.type, member.linkname = tarfile.SYMTYPE, value
                archive.addfile(member)
            else:
                member.size = len(value)
                archive.addfile(member, io.BytesIO(value))
    return data.getvalue()


@pytest.fixture
def neighbour(tmp_path):
    stylesheet = tmp_path / "themes/harbour-night/main.css"
    stylesheet.parent.mkdir(parents=True)
    stylesheet.write_text("dark")
    return stylesheet


def assert_refused(neighbour, entries):
    root = neighbour.parent.parent
    with pytest.raises(ThemeError):
        Library(root).install(theme(entries))
    assert neighbour.read_text() == "dark"
    assert not (root / "harbour").exists()


def test_a_write_through_a_link_is_refused(neighbour):
    assert_refused(neighbour, {"css": "../harbour-night", "css/main.css": b"light"})


def test_a_link_to_a_neighbours_file_is_refused(neighbour):
    assert_refused(neighbour, {"main.css": "../harbour-night/main.css"})


def test_an_absolute_link_is_refused(neighbour):
    assert_refused(neighbour, {"main.css": str(neighbour)})


def test_a_way_out_through_two_links_is_refused(neighbour):
    assert_refused(neighbour, {"a/top": "..", "a/top/up": "..", "up/harbour-night/main.css": b"light"})
