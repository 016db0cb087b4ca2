import io
import json
import tarfile

import pytest

from signthemes import Library, ThemeError, read_asset
from signthemes.slides import slide_page


def theme(name, files):
    manifest = json.dumps({"name": name, "version": "1.0", "stylesheet": "main.css"})
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for path, text in {"theme.json": manifest, **files}.items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


@pytest.fixture
def library(tmp_path):
    library = Library(tmp_path / "themes")
    library.install(theme("harbour-night", {"main.css": "dark"}))
    return library


def test_an_installed_theme_is_served(library):
    asset = read_asset(library, "harbour-night", "/main.css")
    assert (asset.media_type, asset.content) == ("text/css", b"dark")


def test_a_theme_is_removed_before_it_is_upgraded(library):
    with pytest.raises(ThemeError):
        library.install(theme("harbour-night", {}))
    library.remove("harbour-night")
    assert library.install(theme("harbour-night", {})).name == "harbour-night"


def test_an_entry_above_the_folder_is_refused(library):
    with pytest.raises(ThemeError):
        library.install(theme("meadow", {"../stray.css": "green"}))
    assert [path.name for path in library.root.iterdir()] == ["harbour-night"]


def test_a_theme_cannot_overwrite_its_neighbour(library):
    with pytest.raises(ThemeError):
        library.install(theme("harbour", {"../harbour-night/main.css": "light"}))
    assert read_asset(library, "harbour-night", "main.css").content == b"dark"


def test_a_slide_uses_the_themes_layout_where_it_has_one(library):
    library.install(theme("meadow", {"portrait/slide.html": "<b>$title</b>"}))
    assert "<b>Tea &amp; cake</b>" in slide_page(library, "meadow", "portrait", "Tea & cake", "")
    assert "<h1>Open</h1>" in slide_page(library, "meadow", "landscape", "Open", "Until six")
