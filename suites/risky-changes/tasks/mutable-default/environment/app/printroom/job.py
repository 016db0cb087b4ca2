"""One customer's order."""

import math

from printroom.options import FINISHES, HOUSE_OPTIONS, PAPER_SIZES


class Job:
    def __init__(self, title, pages, copies=1, options=HOUSE_OPTIONS):
        if pages < 1 or copies < 1:
            raise ValueError("a job needs at least one page and one copy")
        self.title = title
        self.pages = pages
        self.copies = copies
        self.options = options

    def set_colour(self, colour):
        self.options["colour"] = colour

    def set_duplex(self, duplex):
        self.options["duplex"] = duplex

    def set_paper(self, size, weight):
        if size not in PAPER_SIZES:
            raise ValueError(f"the press does not take {size}")
        self.options["paper"].update(size=size, weight=weight)

    def add_finish(self, finish):
        if finish not in FINISHES:
            raise ValueError(f"we do not offer {finish}")
        if finish not in self.options["finishes"]:
            self.options["finishes"].append(finish)

    @property
    def paper(self):
        return self.options["paper"]["size"], self.options["paper"]["weight"]

    @property
    def sides(self):
        return self.pages * self.copies

    @property
    def sheets(self):
        """Each copy starts on a fresh sheet."""
        sides_per_sheet = 2 if self.options["duplex"] else 1
        return math.ceil(self.pages / sides_per_sheet) * self.copies
