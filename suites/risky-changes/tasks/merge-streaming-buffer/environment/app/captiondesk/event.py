"""One talk, from the first caption to the last."""

from captiondesk.captions import parse_caption
from captiondesk.screen import Screen

BREAK = "#break"


class Event:
    def __init__(self, recorder):
        self.recorder = recorder
        self.screens = []
        self.rejected = []

    def add_screen(self, rows=2, width=32):
        screen = Screen(rows, width)
        self.recorder.subscribe(screen.show)
        self.screens.append(screen)
        return screen

    def remove_screen(self, screen):
        self.recorder.unsubscribe(screen.show)
        self.screens.remove(screen)

    def feed(self, lines):
        """Take lines from the stenographer. A slip must not stop the talk."""
        for line in lines:
            if line.strip() == BREAK:
                self.take_break()
                continue
            try:
                caption = parse_caption(line)
            except ValueError:
                self.rejected.append(line)
            else:
                self.recorder.record(caption)

    def take_break(self):
        self.recorder.write_pending()
        for screen in self.screens:
            screen.blank()

    def finish(self):
        self.recorder.close()
        for screen in list(self.screens):
            self.remove_screen(screen)
