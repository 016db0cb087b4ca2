"""Complaints, which the regulator expects us to answer within ten working days."""

from dataclasses import dataclass

from . import dates
from .errors import Refused, Unknown

TOPICS = ("bill", "meter", "pressure", "quality", "works", "other")
WORKING_DAYS = 10


@dataclass
class Complaint:
    id: int
    account: str
    topic: str
    text: str
    received: str
    answered: str | None = None
    upheld: bool = False

    @property
    def deadline(self):
        day = self.received
        for _ in range(WORKING_DAYS):
            day = dates.working_day(dates.plus(day, 1))
        return day

    def is_late(self, today):
        return (self.answered or today) > self.deadline


def every(company):
    found = {}
    for event in company.journal.stream("complaints"):
        if event.kind == "complained":
            found[event.position] = Complaint(event.position, received=event.on, **event.data)
        else:
            complaint = found[event.data["complaint"]]
            complaint.answered, complaint.upheld = event.on, event.data["upheld"]
    return list(found.values())


def receive(company, number, topic, text):
    if topic not in TOPICS:
        raise Refused(f"a complaint is about one of: {', '.join(TOPICS)}")
    account = company.account(number).number
    return company.note(
        "complaints", "complained", account=account, topic=topic, text=text
    ).position


def answer(company, complaint_id, upheld):
    complaint = next((each for each in every(company) if each.id == complaint_id), None)
    if complaint is None:
        raise Unknown(f"there is no complaint {complaint_id}")
    if complaint.answered:
        raise Refused(f"it was answered on {dates.spelled(complaint.answered)}")
    company.note("complaints", "answered", complaint=complaint_id, upheld=upheld)


def unanswered(company):
    """The most urgent first."""
    waiting = [each for each in every(company) if each.answered is None]
    return sorted(waiting, key=lambda each: each.deadline)
