"""A socket that listens on a sandbox's own loopback, and that this process accepts from.

A socket stays in the network where it was made. So a short-lived program makes one there and
hands it out, and the sandbox needs no network, no mount and no program for it.
"""

import socket
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchlock.core.variables import variables
from benchlock.sandbox.base import SandboxError
from benchlock.sandbox.process import cause_in

# It may include pulling an image.
_TIMEOUT_S = 600
_HAND_OUT = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
line = socket.socket(socket.AF_UNIX)
line.connect(sys.argv[1])
socket.send_fds(line, [b"."], [listener.fileno()])
"""


def listen_through(python: Callable[[Path], list[str]]) -> socket.socket:
    """`python` starts an interpreter that is in the sandbox's network, and sees that folder."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
        address = str(Path(folder, "door"))
        argv = [*python(Path(folder)), "-I", "-S", "-c", _HAND_OUT, address]
        try:
            door.bind(address)
            door.listen()
            door.setblocking(False)
            done = subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_S,
                env=variables(),
            )
            if done.returncode != 0:
                raise SandboxError(f"Cannot listen in the sandbox: {cause_in(done.stderr)}")
            with door.accept()[0] as line:
                return socket.socket(fileno=socket.recv_fds(line, 1, 1)[1][0])
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SandboxError(f"Cannot listen in the sandbox: {error}") from error
