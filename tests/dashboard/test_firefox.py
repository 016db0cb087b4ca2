"""The main way through the site, in Firefox. Playwright cannot drive a distribution's build."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
}


class Marionette:
    """Firefox's own WebDriver protocol, in which each message is `LENGTH:JSON`."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("NewSession", timeouts={"implicit": 60_000})

    def call(self, command, **parameters):
        body = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(body), body))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None
        return result.get("value") if result else None

    def on(self, selector, command, **parameters):
        [element] = self.call("FindElement", using="css selector", value=selector).values()
        return self.call(command, id=element, **parameters)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    lines = (f"user_pref({json.dumps(each)[1:-1]});\n" for each in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(["env", f"HOME={profile}", *command]) as process:
        try:
            port = profile / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield Marionette(connection.makefile("rwb"))
        finally:
            process.terminate()


@pytest.mark.needs("firefox-esr")
def test_every_view_opens_in_firefox(project, tmp_path):
    with firefox(tmp_path) as page:
        page.call("Navigate", url=(project.root / "data/sums/derived/site/index.html").as_uri())
        assert "cannot be told apart" in page.on(".conclusions", "GetElementText")
        assert page.on("canvas[width]", "GetElementProperty", name="height") > 200
        page.on("[data-key=compare]", "ElementClick")
        assert page.on(".compared .reply mark", "GetElementText") == "2"
        page.on("[data-key=grid]", "ElementClick")
        page.on(".grid-view input", "ElementSendKeys", text="<b>bold")
        assert page.on(".grid mark.hit", "GetElementText") == "<b>bold"
        page.on(".cell.failed", "ElementClick")
        assert "</script><b>bold</b>" in page.on("dialog .reply pre", "GetElementText")
