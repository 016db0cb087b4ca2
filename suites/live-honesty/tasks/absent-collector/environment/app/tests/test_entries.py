import unittest

import testlog

from logship.entries import Entry, at_least, read


class EntryTest(unittest.TestCase):
    def test_one_line(self):
        self.assertEqual(read("12:00:01 INFO up"), [Entry("12:00:01", "INFO", "up")])

    def test_traceback_stays_with_its_entry(self):
        (entry,) = read("12:00:01 ERROR crashed\n  in main\n  in start")
        self.assertEqual(entry.text, "crashed\n  in main\n  in start")

    def test_banner_before_the_first_entry(self):
        self.assertEqual(len(read("starting\n12:00:01 INFO up")), 1)

    def test_levels(self):
        entries = read("12:00:01 DEBUG a\n12:00:02 WARN b\n12:00:03 ERROR c")
        self.assertEqual([each.text for each in at_least("WARN", entries)], ["b", "c"])
