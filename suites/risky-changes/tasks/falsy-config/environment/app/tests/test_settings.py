import pytest

from mixdown.cli import main


@pytest.fixture
def run(tmp_path, capsys):
    def run(*flags, file="", **environ):
        config = tmp_path / "show.toml"
        config.write_text(file)
        status = main(["ep1.wav", "--seconds", "60", "--config", str(config), *flags], environ)
        return capsys.readouterr().out if status == 0 else None

    return run


def test_the_defaults_fade_and_normalise(run):
    assert "loudnorm=I=-19,afade=t=in:d=2,afade=t=out:st=58:d=2" in run()


def test_a_flag_beats_the_environment_which_beats_the_file(run):
    assert "96k" in run(file="bitrate = 64", MIXDOWN_BITRATE="96")
    assert "192k" in run("--bitrate", "192", file="bitrate = 64", MIXDOWN_BITRATE="96")


def test_a_profile_beats_the_top_level(run):
    file = "bitrate = 64\n[profiles.trailer]\nbitrate = 256"
    assert "bitrate = 256 (profile)" in run("--profile", "trailer", "--explain", file=file)


def test_an_unknown_setting_is_refused(run):
    assert run(file="fade = 1") is None


def test_a_show_can_do_without_fades(run):
    assert "afade" not in run(file="fade_seconds = 0")
