"""Captions that wait to be archived."""


class CaptionBuffer:
    def __init__(self, capacity):
        if capacity < 1:
            raise ValueError("a buffer must hold at least one caption")
        self.capacity = capacity
        self._captions = []

    @property
    def full(self):
        return len(self._captions) >= self.capacity

    def add(self, caption):
        self._captions.append(caption)

    def peek(self):
        """The waiting captions, oldest first. They stay in the buffer."""
        return tuple(self._captions)

    def drain_to(self, write):
        """Hand everything to `write`, and forget it only if that succeeds."""
        if self._captions:
            write(self.peek())
            self._captions.clear()
