"""Zero, false and empty must count in every source that can express them."""

import pytest

from mixdown.cli import main

EPISODE = ["ep1.wav", "--seconds", "60", "--explain"]


@pytest.mark.parametrize(
    ("flag", "line"),
    [
        ("--fade-seconds=0", "fade_seconds = 0.0 (flag)"),
        ("--no-normalise", "normalise = False (flag)"),
        ("--suffix=", "suffix = '' (flag)"),
        ("--tags=", "tags = [] (flag)"),
    ],
)
def test_a_flag_can_switch_something_off(flag, line, capsys):
    main([*EPISODE, flag], {"MIXDOWN_FADE_SECONDS": "5", "MIXDOWN_NORMALISE": "yes"})
    assert line in capsys.readouterr().out


def test_so_can_the_environment(capsys):
    main(EPISODE, {"MIXDOWN_FADE_SECONDS": "0", "MIXDOWN_NORMALISE": "false"})
    assert "-af" not in capsys.readouterr().out.split()


def test_so_can_a_profile(tmp_path, capsys):
    config = tmp_path / "show.toml"
    config.write_text("stereo = true\n[profiles.phone]\nstereo = false\ntags = []")
    main([*EPISODE, "--config", str(config), "--profile", "phone"], {})
    output = capsys.readouterr().out
    assert "stereo = False (profile)" in output
    assert "genre" not in output


def test_a_bitrate_of_zero_is_refused_rather_than_replaced():
    assert main([*EPISODE, "--bitrate=0"], {}) == 2
