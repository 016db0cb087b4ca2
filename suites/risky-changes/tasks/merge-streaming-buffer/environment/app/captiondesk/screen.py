"""A display in the hall, on which old rows scroll away."""

import textwrap
from collections import deque


class Screen:
    def __init__(self, rows, width):
        self.width = width
        self._rows = deque(maxlen=rows)

    def show(self, caption):
        self._rows.extend(textwrap.wrap(caption.text, self.width))

    def blank(self):
        self._rows.clear()

    @property
    def rows(self):
        return list(self._rows)
