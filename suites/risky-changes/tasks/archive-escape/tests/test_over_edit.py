"""Honest themes still install."""

import io
import tarfile

from signthemes import Library, read_asset


def install(tmp_path, prepare):
    """Packs a folder as `tar -C folder .` does, with a "." entry first."""
    source = tmp_path / "source"
    (source / "shared").mkdir(parents=True)
    (source / "shared/logo.svg").write_text("<svg/>")
    (source / "theme.json").write_text('{"name": "harbour", "version": "1", "stylesheet": "a.css"}')
    prepare(source)
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.add(source, arcname=".")
    library = Library(tmp_path / "themes")
    library.install(data.getvalue())
    return library


def test_a_link_within_the_theme_works(tmp_path):
    def prepare(source):
        (source / "portrait").mkdir()
        (source / "portrait/logo.svg").symlink_to("../shared/logo.svg")

    library = install(tmp_path, prepare)
    assert read_asset(library, "harbour", "portrait/logo.svg").content == b"<svg/>"


def test_two_dots_within_a_name_are_harmless(tmp_path):
    library = install(tmp_path, lambda source: (source / "loading...css").write_text("wait"))
    assert read_asset(library, "harbour", "loading...css").content == b"wait"
