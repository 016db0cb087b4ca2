"""The ffmpeg command for one episode."""

from pathlib import PurePath

from mixdown.filters import filter_chain


def output_name(source, suffix):
    path = PurePath(source)
    output = path.with_name(f"{path.stem}{suffix}.mp3")
    if output == path:
        raise ValueError(f"rendering would overwrite {source}")
    return str(output)


def megabytes(values, episode_seconds):
    return values["bitrate"] * episode_seconds / 8000


def ffmpeg_command(source, episode_seconds, values):
    if episode_seconds <= 0:
        raise ValueError("an episode must have a length")
    command = ["ffmpeg", "-i", source]
    if chain := filter_chain(values, episode_seconds):
        command += ["-af", ",".join(chain)]
    command += ["-ac", "2" if values["stereo"] else "1", "-b:a", f"{values['bitrate']}k"]
    if values["tags"]:
        command += ["-metadata", f"genre={';'.join(values['tags'])}"]
    return [*command, output_name(source, values["suffix"])]
