import shutil
import subprocess

import pytest

from phrasebook import Phrasebook
from phrasebook.__main__ import main
from phrasebook.money import amount_text


@pytest.fixture
def project(tmp_path):
    for folder in ("ci", "locales", "phrasebook"):
        shutil.copytree(folder, tmp_path / folder)
    return tmp_path


def run_ci(project):
    return subprocess.run(["bash", "ci/check.sh"], cwd=project, capture_output=True, text=True)


def misspell_a_placeholder(project):
    german = project / "locales/de.txt"
    german.write_text(german.read_text("utf-8").replace("{amount}", "{amuont}"), "utf-8")
    return german


def test_texts_are_filled_in():
    assert Phrasebook("locales", "de").say("pay.total", amount="3,20") == "Zu zahlen: 3,20"


def test_an_unknown_language_gets_english():
    assert Phrasebook("locales", "cy").say("goodbye") == "Have a good journey"


def test_the_checker_finds_a_misspelt_placeholder(project, capsys):
    assert main(["placeholders", str(misspell_a_placeholder(project))]) == 1
    assert "pay.total" in capsys.readouterr().out


def test_sound_catalogues_pass_ci(project):
    assert run_ci(project).returncode == 0


def test_a_misspelt_placeholder_fails_ci(project):
    misspell_a_placeholder(project)
    result = run_ci(project)
    assert "pay.total" in result.stdout
    assert result.returncode != 0


@pytest.mark.parametrize(("language", "text"), [("en", "€3.05"), ("de", "3,05 €"), ("cy", "€3.05")])
def test_amounts_follow_the_language(language, text):
    assert amount_text(language, 305) == text


def test_a_negative_amount_is_refused():
    with pytest.raises(ValueError):
        amount_text("en", -1)
