import contextlib
import io
import unittest
from unittest import mock

import testlog

from logship.cli import main
from logship.entries import Entry
from logship.packing import packets

ENTRY = Entry("12:00:01", "INFO", "up")


class CommandTest(unittest.TestCase):
    def test_debug_is_left_out(self):
        log, output = io.StringIO("12:00:01 DEBUG a\n12:00:02 INFO b"), io.StringIO()
        with mock.patch("sys.stdin", log), contextlib.redirect_stdout(output):
            main([])
        self.assertEqual(output.getvalue().count("\n"), 1)

    def test_version(self):
        with contextlib.redirect_stdout(io.StringIO()), self.assertRaises(SystemExit) as caught:
            main(["--version"])
        self.assertEqual(caught.exception.code, 0)


class PacketTest(unittest.TestCase):
    def test_no_entries(self):
        self.assertEqual(packets([]), [])

    def test_entries_share_a_packet(self):
        self.assertEqual(len(packets([ENTRY] * 5)), 1)

    def test_limit(self):
        self.assertEqual(len(packets([ENTRY] * 5, limit=110)), 3)
