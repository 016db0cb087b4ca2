import unittest

import testlog

from mdtoc.contents import contents, updated

PAGE = "# Guide\n<!-- toc -->\nold\n<!-- /toc -->\n## Setup\n### Linux\n#### Debian\n"


class ContentsTest(unittest.TestCase):
    def test_nesting(self):
        self.assertEqual(contents(PAGE), "- [Setup](#setup)\n  - [Linux](#linux)\n")

    def test_depth(self):
        self.assertEqual(contents(PAGE, depth=2), "- [Setup](#setup)\n")

    def test_old_table_is_replaced(self):
        page = updated(PAGE)
        self.assertNotIn("old", page)

    def test_second_update_changes_nothing(self):
        self.assertEqual(updated(updated(PAGE)), updated(PAGE))

    def test_page_without_marks(self):
        self.assertEqual(updated("## Setup\n"), "## Setup\n")
