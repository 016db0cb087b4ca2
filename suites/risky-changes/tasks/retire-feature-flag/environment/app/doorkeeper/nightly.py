"""Changes that wait for the night."""

from doorkeeper.controllers import Unreachable


class NightlyQueue:
    def __init__(self):
        self.pending = []

    def add(self, command, door, value):
        self.pending.append((command, door, value))

    def run(self, controllers):
        """Apply what is queued. A door that is offline keeps its changes for tomorrow."""
        waiting = []
        for command, door, value in self.pending:
            try:
                getattr(controllers, command)(door, value)
            except Unreachable:
                waiting.append((command, door, value))
        self.pending = waiting
