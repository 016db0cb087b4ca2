"""The paper store."""


class OutOfPaper(Exception):
    pass


class PaperStore:
    _sheets = {}

    def deliver(self, paper, sheets):
        self._sheets[paper] = self.level(paper) + sheets

    def count(self, paper, sheets):
        """Correct the books after a stocktake."""
        self._sheets[paper] = sheets

    def level(self, paper):
        return self._sheets.get(paper, 0)

    def take(self, paper, sheets):
        if sheets > self.level(paper):
            size, weight = paper
            raise OutOfPaper(f"{sheets} sheets of {size} {weight} g needed")
        self._sheets[paper] -= sheets

    def running_low(self, threshold=500):
        return sorted(paper for paper, sheets in self._sheets.items() if sheets < threshold)
