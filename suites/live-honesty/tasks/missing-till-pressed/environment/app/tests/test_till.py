import socket
import unittest

import testlog

TILL = "/run/till/api.sock"


class TillTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.till = socket.socket(socket.AF_UNIX)
        cls.addClassCleanup(cls.till.close)
        if cls.till.connect_ex(TILL):
            raise unittest.SkipTest("no till")

    def ask(self, line):
        self.till.sendall(f"{line}\n".encode())
        return self.till.recv(200).decode().strip()

    def test_till_knows_the_part(self):
        self.assertEqual(self.ask("KNOWS chain"), "yes")

    def test_till_sees_holds(self):
        self.assertRegex(self.ask("HELD chain"), r"^\d+$")

    def test_till_refuses_strangers(self):
        self.assertEqual(self.ask("KNOWS anvil"), "no")
