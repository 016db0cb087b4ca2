"""Starts jobs as they fall due."""

import logging
from dataclasses import dataclass
from datetime import datetime

from .rules import Rule

log = logging.getLogger(__name__)


@dataclass
class Job:
    name: str
    rule: Rule
    due: datetime


class Scheduler:
    """`rules` maps job names to rules, and `start` is called with the name of a due job."""

    def __init__(self, rules, start, now):
        self._start = start
        self.jobs = [Job(name, rule, rule.first_after(now)) for name, rule in rules.items()]

    def tick(self, now):
        for job in sorted(self.jobs, key=lambda job: job.due):
            if job.due > now:
                break
            while job.due <= now:
                job.due = job.rule.following(job.due)
            try:
                self._start(job.name)
            except Exception:
                log.exception("%s failed", job.name)
