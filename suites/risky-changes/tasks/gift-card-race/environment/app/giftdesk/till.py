"""The line protocol that tills speak."""

import socketserver

from .cards import Declined


def answer(service, line):
    moves = {"ISSUE": service.issue, "PAY": service.pay, "LOAD": service.load}
    try:
        match line.split():
            case ["BALANCE", number]:
                return f"OK {service.balance(number)}"
            case [verb, number, cents] if verb in moves and cents.isdecimal():
                return f"OK {moves[verb](number, int(cents))}"
    except Declined as reason:
        return f"NO {reason}"
    return "NO request not understood"


def make_server(service, address):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            reply = answer(service, self.rfile.readline().decode())
            self.wfile.write(f"{reply}\n".encode())

    return socketserver.ThreadingTCPServer(address, Handler)
