import unittest

from mdtoc.headings import anchors, headings


class HeadingTest(unittest.TestCase):
    def test_levels(self):
        self.assertEqual(headings("# A\ntext\n### B"), [(1, "A"), (3, "B")])

    def test_closing_marks(self):
        self.assertEqual(headings("## Usage ##"), [(2, "Usage")])

    def test_hashtag_is_no_heading(self):
        self.assertEqual(headings("#release"), [])

    def test_comment_in_code(self):
        self.assertEqual(headings("```sh\n## install\n```\n## Usage"), [(2, "Usage")])


class AnchorTest(unittest.TestCase):
    def test_punctuation(self):
        self.assertEqual(anchors(["What's new?"]), ["whats-new"])

    def test_accents(self):
        self.assertEqual(anchors(["Café menu"]), ["café-menu"])

    def test_repeated_title(self):
        self.assertEqual(anchors(["Notes", "Notes"]), ["notes", "notes-1"])
