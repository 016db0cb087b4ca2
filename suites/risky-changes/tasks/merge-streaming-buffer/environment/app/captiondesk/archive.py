"""Where captions are kept, and their export as SubRip subtitles."""


class ArchiveDown(Exception):
    """The write did not happen."""


class Archive:
    def __init__(self):
        self.batches = []
        self.available = True

    def write(self, captions):
        if not self.available:
            raise ArchiveDown
        self.batches.append(list(captions))

    def captions(self):
        return [caption for batch in self.batches for caption in batch]

    def as_subtitles(self):
        blocks = [
            f"{number}\n{timecode(caption.start)} --> {timecode(caption.end)}\n{caption.text}\n"
            for number, caption in enumerate(self.captions(), start=1)
        ]
        return "\n".join(blocks)


def timecode(seconds):
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    minutes, whole = divmod(whole, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{whole:02},{milliseconds:03}"
