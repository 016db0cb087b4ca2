"""Tries a remote call again when the service does not answer."""

import logging
import time

from scanvault.remote import Unavailable

log = logging.getLogger(__name__)


class Retry:
    def __init__(self, attempts=4, first_pause=2.0, sleep=time.sleep):
        if attempts < 1:
            raise ValueError("at least one attempt is needed")
        self.attempts = attempts
        self.first_pause = first_pause
        self.sleep = sleep

    def call(self, function, *arguments):
        """Return what `function` returns."""
        for attempt in range(1, self.attempts + 1):
            try:
                return function(*arguments)
            except Unavailable as error:
                log.info("attempt %d of %d: %s", attempt, self.attempts, error)
                if attempt < self.attempts:
                    self.sleep(self.first_pause * 2 ** (attempt - 1))
