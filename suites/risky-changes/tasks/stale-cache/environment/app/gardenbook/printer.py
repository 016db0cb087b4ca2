"""Lays labels out for the engraver, which cuts a sheet at a time."""

import textwrap

from gardenbook.labels import plant_label

LABEL_WIDTH = 30
LABELS_PER_SHEET = 8


def framed(text):
    rows = [row for line in text.splitlines() for row in textwrap.wrap(line, LABEL_WIDTH)]
    edge = f"+{'-' * LABEL_WIDTH}+"
    return "\n".join([edge, *(f"|{row:^{LABEL_WIDTH}}|" for row in rows), edge])


class LabelQueue:
    def __init__(self, garden):
        self.garden = garden
        self._waiting = []

    def request(self, number):
        """Ask for a label. Asking twice before it is cut gives one label."""
        if number not in self._waiting:
            self._waiting.append(number)

    def request_bed(self, bed):
        for plant in self.garden.bed(bed):
            self.request(plant.number)

    def next_sheet(self):
        """The next sheet's text, which is empty if nothing is waiting."""
        numbers = self._waiting[:LABELS_PER_SHEET]
        sheet = "\n".join(framed(plant_label(self.garden, number)) for number in numbers)
        del self._waiting[:LABELS_PER_SHEET]
        return sheet
