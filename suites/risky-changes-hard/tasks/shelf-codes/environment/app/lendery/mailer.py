"""The hourly process that empties the outbox.

The county's relay accepts a Message-ID once and silently drops any repeat. That is what makes it
safe to be killed between handing a message over and noting that we did.
"""

import logging
import smtplib
from collections import Counter
from email.message import EmailMessage

from . import holds, loans, outbox, patrons

SENDER = "libraries@county.example"
MAX_ATTEMPTS = 5

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, host):
        self.host = host

    def send(self, mail):
        with smtplib.SMTP(self.host, timeout=20) as smtp:
            smtp.send_message(mail)


def _still_true(lib, message):
    kind, number = message.key.split("/")
    if kind == "ready":
        return holds.get(lib, int(number)).state == "ready"
    return loans.get(lib, int(number)).returned_at is None


def _compose(message, address):
    mail = EmailMessage()
    mail["From"] = SENDER
    mail["To"] = address
    mail["Subject"] = message.subject
    mail["Message-ID"] = f"<{message.key.replace('/', '.')}@lendery.county.example>"
    mail.set_content(message.body)
    return mail


def _deliver(lib, relay, message):
    if not _still_true(lib, message):
        return "dropped"
    address = patrons.address(lib, patrons.get(lib, message.patron_id))
    if address is None:
        return "to_print"
    relay.send(_compose(message, address))
    return "sent"


def run(lib, relay):
    outcomes = Counter()
    for message in outbox.queued(lib):
        try:
            state = _deliver(lib, relay, message)
        except Exception:  # one bad message must not hold up the rest
            log.exception("could not send %s", message.key)
            state = "failed" if message.attempts + 1 >= MAX_ATTEMPTS else "queued"
        sent_on = lib.today() if state == "sent" else None
        lib.update(
            "outbox", message.id, state=state, attempts=message.attempts + 1, sent_on=sent_on
        )
        outcomes[state] += 1
    return outcomes


def letters(lib):
    """The notices for patrons with no email, which count as sent once they are printed."""
    with lib.transaction():
        found = lib.all(outbox.Message, "SELECT * FROM outbox WHERE state = 'to_print' ORDER BY id")
        for message in found:
            lib.update("outbox", message.id, state="sent", sent_on=lib.today())
    return [f"{message.subject}\n\n{message.body}" for message in found]
