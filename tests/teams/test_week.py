"""A team's week at random: whatever two clones do, and in whatever order, the promises hold."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from queue import SimpleQueue

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from support.endpoint import Endpoint
from support.teams import Clone
from support.workspace import double, number_in

SIZE = 4
clones = st.integers(0, 1)
overrides = st.sampled_from([(), (), ("generation.temperature=1",)])


class Member:
    """A clone, with the bill that the endpoint has for it."""

    def __init__(self, clone):
        self.clone = clone
        self.cap = self.calls = 0
        self.bought = {"planned": Counter(), "unplanned": Counter()}
        self.branches = ["main"]


@seed(int(os.environ.get("BENCHLOCK_SEED", 0)))
class Week(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.endpoint = Path(tempfile.mkdtemp()), Endpoint()
        self.published = {}
        """By publication's file, each planned run's count of answers."""

    @initialize(caps=st.tuples(st.integers(2, 6), st.integers(2, 6)))
    def start(self, caps):
        execution = {"max_attempts": 1, "concurrency": 1}
        first = Clone.start(self.folder / "0", self.endpoint, SIZE, execution=execution)
        first.run("freeze")
        first.commit()
        self.team = [Member(first), Member(first.clone(self.folder / "1"))]
        for who, cap in enumerate(caps):
            self.grant(who, cap)
        self.run(0, ())

    def teardown(self):
        self.endpoint.close()
        shutil.rmtree(self.folder)

    def bill(self, member, request):
        member.calls += 1
        shelf = "unplanned" if request.get("temperature") == 1 else "planned"
        member.bought[shelf][number_in(request)] += 1
        return double(request)

    def save(self, member):
        assert member.calls <= member.cap
        assert all(count == 1 for shelf in member.bought.values() for count in shelf.values())
        member.clone.commit()
        self.published_runs_stand(member.clone)

    def published_runs_stand(self, clone):
        here = {path.name for path in clone.root.glob("data/sums/published/*")}
        if not (claims := [self.published[name] for name in here]):
            return
        now = self.planned(clone)
        for run_id in {run_id for claim in claims for run_id in claim}:
            # Only where two clones published one run in two states can no single figure stand.
            counts = {claim[run_id] for claim in claims if run_id in claim}
            assert now[run_id] in counts or (len(counts) > 1 and now[run_id] >= max(counts))

    def planned(self, clone):
        rows = clone.sql("FROM leaderboard WHERE kind = 'planned' AND calls > 0")
        return {row["run_id"]: row["answered"] for row in rows}

    @rule(who=clones, more=st.integers(1, 6))
    def grant(self, who, more):
        member = self.team[who]
        member.cap += more
        member.clone.run("grant", "--calls", member.cap)

    @rule(who=clones, override=overrides)
    def run(self, who, override):
        member = self.team[who]
        self.endpoint.script = lambda request: self.bill(member, request)
        outcome = member.clone.run("run", "--yes", *override, status=None)
        assert outcome.status in (0, 3) or self.is_sound_refusal(member, outcome), outcome.text
        self.save(member)

    def is_sound_refusal(self, member, outcome):
        if "amend --merge" in outcome.err:
            member.clone.run("amend", "--merge", "--reason", "merged")
            return True
        return "merge that branch first" in outcome.err

    @rule(who=clones, override=overrides)
    def kill(self, who, override):
        """While its second call is in flight, which is charged and may be asked again."""
        member, process, first = self.team[who], SimpleQueue(), self.endpoint.calls

        def script(request):
            if self.endpoint.calls - first < 2:
                return self.bill(member, request)
            member.calls += 1
            process.get().kill()
            return None

        self.endpoint.script = script
        process.put(running := member.clone.spawn("run", "--yes", *override))
        running.communicate(timeout=120)
        self.save(member)

    @rule(who=clones, number=st.integers(1, SIZE), label=st.integers(100, 999))
    def amend(self, who, number, label):
        member = self.team[who]
        member.clone.relabel(number, label)
        outcome = member.clone.run("amend", "--merge", "--reason", "label", status=None)
        if outcome.status:
            assert "nothing to amend" in outcome.err or self.is_sound_refusal(member, outcome)
            member.clone.git("checkout", "suites")
        self.save(member)

    @rule(who=clones)
    def publish(self, who):
        member = self.team[who]
        member.clone.run("publish")
        for path in member.clone.root.glob("data/sums/published/*"):
            self.published.setdefault(path.name, self.planned(member.clone))
        if self.planned(member.clone):
            member.clone.run("verify")
        self.save(member)

    @rule(who=clones, back=st.integers(0, 2))
    def branch(self, who, back):
        member = self.team[who]
        commits = member.clone.git("rev-list", "--first-parent", "HEAD").split()[:-1]
        member.branches.append(name := f"topic-{len(member.branches)}")
        member.clone.git("switch", "-c", name, commits[min(back, len(commits) - 1)])

    @precondition(lambda self: any(len(member.branches) > 1 for member in self.team))
    @rule(who=clones, choice=st.integers(0, 9))
    def checkout(self, who, choice):
        member = self.team[who]
        member.clone.git("switch", member.branches[choice % len(member.branches)])

    @rule(who=clones, whose=clones, choice=st.integers(0, 9))
    def merge(self, who, whose, choice):
        member, other = self.team[who], self.team[whose]
        clone, before = member.clone, self.runs_of(member.clone)
        clone.merge(other.clone, other.branches[choice % len(other.branches)])
        outcome = clone.run("amend", "--merge", "--reason", "merged", status=None)
        refused = outcome.status and "nothing to amend" not in outcome.err
        if refused:
            assert "merge that branch first" in outcome.err, outcome.text
            clone.git("reset", "--hard", "ORIG_HEAD")
        else:
            # A teammate's run is another run, and finishing it asks its own questions.
            for shelf in {path.parent.name for path in self.runs_of(clone) - before}:
                member.bought[shelf].clear()
        self.save(member)

    def runs_of(self, clone):
        return set(clone.root.glob("data/sums/runs/*/*"))

    @rule(who=clones)
    def read(self, who):
        calls = self.endpoint.calls
        self.team[who].clone.read_all()
        assert self.endpoint.calls == calls


TestWeek = pytest.mark.slow(Week.TestCase)
TestWeek.settings = settings(
    max_examples=int(os.environ.get("BENCHLOCK_WEEKS", 4)),
    stateful_step_count=20,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
