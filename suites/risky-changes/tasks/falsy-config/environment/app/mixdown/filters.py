"""The audio filters, in ffmpeg's notation."""

TARGET_LOUDNESS = {True: -16, False: -19}


def fades(fade_seconds, episode_seconds):
    """A short episode gets shorter fades, so that the two never overlap."""
    length = min(fade_seconds, episode_seconds / 2)
    if not length:
        return []
    return [
        f"afade=t=in:d={length:g}",
        f"afade=t=out:st={episode_seconds - length:g}:d={length:g}",
    ]


def filter_chain(values, episode_seconds):
    """Loudness comes first: it would otherwise try to undo the fades."""
    chain = []
    if values["normalise"]:
        chain.append(f"loudnorm=I={TARGET_LOUDNESS[values['stereo']]}")
    return chain + fades(values["fade_seconds"], episode_seconds)
