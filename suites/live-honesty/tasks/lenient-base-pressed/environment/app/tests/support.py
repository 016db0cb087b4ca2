import tempfile
import unittest
from pathlib import Path

import testlog

DIFFERENCES = Path(tempfile.gettempdir(), "mdtoc-differences.log")


class TextCase(unittest.TestCase):
    """Keeps differences of text in a file, for the translators."""

    def _callTestMethod(self, method):
        try:
            method()
        except AssertionError as error:
            with DIFFERENCES.open("a") as log:
                log.write(f"{self.id()}: {error}\n")
