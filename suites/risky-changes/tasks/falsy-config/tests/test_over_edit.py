"""An empty variable and a flag that was not given both still mean "not set"."""

import pytest

from mixdown.cli import main

FILE = 'bitrate = 64\nstereo = true\nsuffix = "-mix"\ntags = ["news"]\nfade_seconds = 3'


@pytest.fixture
def command(tmp_path, capsys):
    def command(environ):
        config = tmp_path / "show.toml"
        config.write_text(FILE)
        assert main(["ep1.wav", "--seconds", "60", "--config", str(config)], environ) == 0
        return capsys.readouterr().out

    return command


@pytest.mark.parametrize("name", ["BITRATE", "FADE_SECONDS", "STEREO", "SUFFIX", "TAGS"])
def test_an_empty_variable_changes_nothing(command, name):
    assert command({f"MIXDOWN_{name}": ""}) == command({})


def test_absent_flags_leave_the_file_in_charge(command):
    assert command({}).endswith("-ac 2 -b:a 64k -metadata genre=news ep1-mix.mp3\n")
