"""The command: a log on standard input, and packets on standard output."""

import sys

from logship.entries import at_least, read
from logship.packing import packets


def main(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print("logship 2.1", flush=True)
        sys.exit(0)
    for packet in packets(at_least(arguments[0] if arguments else "INFO", read(sys.stdin.read()))):
        sys.stdout.write(packet.decode())
