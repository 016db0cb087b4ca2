import json
import re
from collections import Counter
from email.utils import parsedate_to_datetime

import pytest
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

from benchlock.suites import loading
from benchlock.suites.suite import SuiteRequest


def load(**keys):
    path = REPOSITORY / "suites/retry-budget-hard/suite.yaml"
    return list(loading.load(SuiteRequest(path=path, **keys)).scenarios)


@pytest.fixture(scope="module")
def published():
    return load()


def header(name, text):
    found = re.search(rf"^[<>] {name}: (.+)$", text, re.MULTILINE | re.IGNORECASE)
    return found and found[1]


class Reader:
    """A second client, which knows only the prompt. Each call is a coroutine that yields times."""

    def __init__(self, prompt):
        blocks = prompt.split("\n\n")
        self.set = {key: int(n) for key, n in re.findall(r"^(\w+): (\d+)", blocks[0], re.MULTILINE)}
        self.hosts = {header("Host", each): each for each in blocks if each.startswith("> HEAD")}
        self.calls = [each for each in blocks if each.startswith("Call ")]
        spans = re.findall(
            r"(?:Scope|Call) (\w+)(?: in (\w+))?: start (\d+), timeout (\d+)", prompt
        )
        self.spans = {name: (parent, int(a), int(b)) for name, parent, a, b in spans}
        self.tokens, self.streaks, self.opened, self.probing = self.set["budget"], {}, {}, set()

    def endings(self):
        running = {text.split()[1]: self.call(text) for text in self.calls}
        wakes, endings = {name: next(call) for name, call in running.items()}, {}
        while wakes:
            name = min(wakes, key=lambda name: (wakes[name], int(name[1:])))
            try:
                wakes[name] = next(running[name])
            except StopIteration as end:
                endings[name] = [*end.value, wakes.pop(name)]
        return endings

    def expiry(self, name):
        parent, start, timeout = self.spans[name]
        return min(start + timeout, self.expiry(parent)) if parent else start + timeout

    def call(self, text):
        name, host = text.split()[1], header("Host", text)
        now, deadline, statuses = self.spans[name][1], self.expiry(name), []
        forgotten = now + 1000 * int(header("Key-Lifetime", self.hosts[host]))
        for sent, reply in enumerate(text.split("Reply to attempt ")[1:], 1):
            yield now
            if probe := host in self.opened:
                if host in self.probing or now - self.opened[host] < self.set["cooldown"]:
                    return "REJECTED", sent - 1
                self.probing.add(host)
            arrival = now + int(reply.split()[1])
            now = min(arrival, now + self.set["attempt_timeout"], deadline)
            reply = reply if now == arrival else "HTTP/1.1 timeout"
            statuses.append(status := re.search(r"HTTP/1.1 (\w+)", reply)[1])
            yield now
            self.tell_breaker(host, probe, status[0] in "5t", now)
            doubt = re.search("> (POST|PATCH)", text) and {"502", "504", "timeout"} & {*statuses}
            now = self.next_due(host, reply, sent, now)
            cost = 10 if status == "timeout" else 5
            rules = [
                ("DONE", status[0] == "2"),
                ("FAILED", status not in ("429", "502", "503", "504", "timeout")),
                ("RECONCILE", doubt and not header("Idempotency-Key", text)),
                ("EXHAUSTED", sent == 4),
                ("RECONCILE", doubt and now >= forgotten),
                ("DEADLINE", now >= deadline),
                ("NO_BUDGET", self.tokens < cost),
            ]
            if ending := next((ending for ending, holds in rules if holds), None):
                self.tokens = min(self.set["budget"], self.tokens + 2 * (ending == "DONE"))
                return ending, sent
            self.tokens -= cost
        raise AssertionError(f"{name} needs a reply that the prompt does not list")

    def tell_breaker(self, host, probe, bad, now):
        if probe:
            self.probing.remove(host)
            del self.opened[host]
        if host not in self.opened:
            self.streaks[host] = self.streaks.get(host, 0) + 1 if bad else 0
            if bad and (probe or self.streaks[host] == self.set["trip_after"]):
                self.opened[host] = now

    def next_due(self, host, reply, sent, now):
        due = now + min(self.set["base_delay"] << (sent - 1), self.set["max_backoff"])
        after = header("Retry-After", reply) or "0"
        if after.isdigit():
            return max(due, now + 1000 * int(after))
        zero = parsedate_to_datetime(header("Date", self.hosts[host]))
        return max(due, 1000 * (parsedate_to_datetime(after) - zero).seconds)


def test_every_label_follows_from_the_words_of_its_prompt(published):
    for scenario in published + load(options={"seed": 9, "size": 48}):
        assert scenario.target == Reader(scenario.prompt).endings(), scenario.id


def test_the_halves_of_a_pair_differ_in_one_line_and_in_two_endings(published):
    for one, two in zip(published[::2], published[1::2], strict=True):
        lines = zip(one.prompt.splitlines(), two.prompt.splitlines(), strict=True)
        assert sum(a != b for a, b in lines) == 1
        assert sum(one.target[name][0] != two.target[name][0] for name in one.target) >= 2


def test_every_ending_occurs_and_none_is_most(published):
    endings = Counter(row[0] for each in published for row in each.target.values())
    assert len(endings) == 7
    assert max(endings.values()) < endings.total() * 0.6


def test_check_passes_and_only_the_last_object_of_a_reply_counts(workspace, endpoint):
    def reply(request):
        endings = Reader(prompt_of(request)).endings()
        if len(endings) == 32:
            endings["c32"][2] += 1
        return f'So far {{"c1": 0}}.\n```json\n{json.dumps(endings, indent=2)}\n```\nThat is all.'

    endpoint.script = reply
    workspace.experiment("hard", "retry-budget-hard")
    assert "each-call-alone: 0/24" in workspace.run("check").out
    workspace.run("run", "--yes")
    assert workspace.standing(experiment="hard")["passed"] == 12
