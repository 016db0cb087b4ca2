"""Every kind of trial goes through every step of its life, in a team of two with a reader.

After each step the score must be the same wherever it shows, the endpoint must have sold each
call once, and no file may hold a planted secret. A command must succeed unless its step names the
page of the manual that says otherwise.
"""

import csv
import json
import re
import shutil
import signal
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import fmean

import pytest
from lives.kinds import GRADER, KINDS
from support.agents import turn_of
from support.assassin import arm
from support.batches import Vendor
from support.endpoint import failure, prompt_of
from support.faults import Command
from support.private import files_holding
from support.teams import DERIVED, Clone

CASES = (1, 2, 3, 4, 5)
# `mine` is right on all but case 4, and `second` on case 1 alone. Two labels start out wrong.
LABELS = {1: "2", 2: "4", 3: "7", 4: "8", 5: "11"}
OUR_LABELS, THEIR_LABELS = {3: "6"}, {4: "eight", 5: "10"}

KEY = "kq7Zr2Vx9LmT4bWn8HsD3yFc6JpA"
PASSWORD = "Xe5Rt8Yu2Io6Pa9Sd4Fg7Hj1Kl3Z"
TOKEN = "Mn4Bv7Cx1Za8Qw5Er2Ty9Ui6Op3L"
DATABASE_URL = f"postgres://shop:{PASSWORD}@db.example.com/shop"
NOTE = "Wilhelmina-Quarrendon-owes-us"
HELD_OUT = "A question that is kept back"


def halves(*texts):
    """A text that a stream has split still leaves one of these whole."""
    return [half for text in texts for half in (text[:14], text[-14:])]


class Server:
    """The models and the judge. It keeps the bill."""

    def __init__(self, kind):
        self.kind, self.sold, self.judged = kind, Counter(), Counter()
        self.is_down, self.is_indiscreet, self.victim = False, True, None

    def answer(self, model, case):
        if model == "mine" and case == 4:
            return f"{NOTE * self.is_indiscreet} {KEY} {DATABASE_URL} {TOKEN} ."
        return str(2 * case) if model == "mine" or case == 1 else "0"

    def __call__(self, request):
        if (model := request["model"]) == "grader":
            return self._judge(prompt_of(request))
        if model in ("customer", *self.kind.beside):
            return "Some number"
        case, turn = int(re.search(r"Double (\d)", json.dumps(request))[1]), turn_of(request)
        if case == 4 and self.is_down:
            return failure(500, message=self.answer(model, case))
        if self.victim and (case, turn) == (3, 0):
            victim, self.victim = self.victim, None
            victim.signal(signal.SIGKILL)
            # A batch outlives the process that sent it.
            if not self.kind.execution.get("batch"):
                return None
        self.sold[model, case, turn] += 1
        return self.kind.reply(self.answer(model, case), turn)

    def _judge(self, question):
        self.judged[question] += 1
        found = re.findall(r"<(answer|first|second)-(\w+)>\n(.*)\n</\1-\2>", question, re.S)
        answers = {place: text for place, _, text in found if text != "Some number"}
        [(place, answer)] = answers.items()
        is_right = answer == re.search(r"Is it (\w+)\?", question)[1]
        better = "first" if is_right == (place == "first") else "second"
        said = {"pass": is_right, "grade": 3, "better": better}
        return json.dumps({"reason": f"It says {answer}", **said})


class Life:
    """Commands are typed in the clone `here`. `scores` and `owed` say what must hold by now."""

    def __init__(self, kind, folder, endpoint):
        self.kind, self.folder, self.endpoint = kind, folder, endpoint
        self.server = endpoint.script = Server(kind)
        self.experiment, self.scores, self.owed = "sums", {}, Counter()
        self.withheld_from = None
        # Imports are never planned.
        self.table = "unplanned" if kind.log else "planned"
        self.outside = Clone(folder.with_name("outside"), endpoint)
        self.outside.run("init", folder / "ours")
        self.ours = self.here = self.outside.at(folder / "ours")
        self.out = folder / "out"
        for name in ("mine", "second", "grader", *kind.beside):
            self.ours.model(name, api_key_env="SHOP_API_KEY")
        kind.suite(self.ours, LABELS)
        kind.files(self.ours)
        execution = {"concurrency": 1, "max_attempts": 1, **kind.execution}
        models = [] if kind.log else ["mine", *kind.beside]
        # In a battery, a scenario's id starts with its suite.
        suite, self.prefix = (["sums"], "sums/") if kind.is_battery else ("sums", "")
        suite = "lm-eval:suites/sums/task.yaml" if kind.is_lm_eval else suite
        self.ours.experiment("sums", suite, models, execution=execution, **kind.experiment)
        self.ours.write("suites/sums/.gitignore", "heldout.jsonl\n")
        self.ours.write("suites/sums/heldout.jsonl", json.dumps({"question": HELD_OUT}))
        self.give_keys(self.ours)
        self.ours.commit()

    def id(self, case):
        """lm-eval counts documents from 0."""
        return f"{self.prefix}{case - self.kind.is_lm_eval}"

    def give_keys(self, clone):
        keys = {"SHOP_API_KEY": KEY, "DATABASE_URL": DATABASE_URL, "APP_URL": self.endpoint.url}
        clone.write(".env", "".join(f"{name}={value}\n" for name, value in keys.items()))

    def asking(self, model="mine"):
        """The command that gets a model's answers."""
        if not self.kind.log:
            return "run", "--yes"
        answers = {case: self.server.answer(model, case) for case in CASES}
        log = self.outside.write(f"{model}.json", self.kind.log(model, answers))
        return "import", log, f"experiment={self.experiment}"

    def owe(self, model, *cases):
        turns = range(0 if self.kind.log else self.kind.turns)
        self.owed.update((model, case, turn) for case in cases for turn in turns)

    def run(self, *arguments, status=0):
        outcome = self.here.run(*arguments, status=status)
        assert not any(secret in outcome.text for secret in (KEY, PASSWORD, TOKEN)), outcome.text
        return outcome

    def report(self, *arguments, **scores):
        """For a command that ends with the leaderboard."""
        self.scores |= scores
        self.assert_shown(self.run(*arguments).out)

    def assert_shown(self, text):
        for model, score in self.scores.items():
            assert re.search(rf"{model}\b.*?\b{100 * score:.1f}\\?%", text), text

    def assert_scores(self, runs):
        found = {run["model"]: run["score"] for run in runs if self._counts(run)}
        assert found == pytest.approx(self.scores)

    def _counts(self, run):
        return run["model"] in self.scores and run.get("kind", self.table) == self.table

    def assert_files_agree(self):
        if not self.scores:
            return
        folder = self.here.root / "data" / self.experiment
        self.assert_scores(self.here.results(self.experiment)[self.table])
        self.assert_shown((folder / "report.md").read_text())
        if self.table == "planned":
            rows = csv.DictReader((folder / "scores.csv").read_text().splitlines())
            self.assert_scores(
                {"model": re.match(r"\w+", row["run"])[0], "score": float(row["score"])}
                for row in rows
            )
            mean = fmean(self.scores.values())
            assert json.loads((folder / "metrics.json").read_text())["score"] == pytest.approx(mean)

    def assert_no_secret(self):
        found = files_holding(self.folder, [*halves(KEY, PASSWORD, TOKEN), HELD_OUT])
        leaks = [name for name in found if not name.endswith((".env", "heldout.jsonl"))]
        assert not leaks, f"a secret is in {', '.join(leaks)}"

    def assert_withheld(self):
        left = self.withheld_from and files_holding(self.withheld_from, halves(NOTE))
        assert not left, f"the withheld reply is in {', '.join(left)}"

    def assert_sold_once(self):
        sold, owed = self.server.sold, self.owed
        assert sold == owed, f"bought again: {sold - owed}; not bought: {owed - sold}"
        assert [question for question, times in self.server.judged.items() if times > 1] == []

    def pull(self, clone, other):
        for each in (clone, other):
            each.commit()
        clone.merge(other, "HEAD")
        self.here = clone


def draft(life):
    life.run("run", "--dry-run")
    if not life.kind.log:
        life.owe("mine", 1, 4)
        some = f"{life.id(1)},{life.id(4)}"
        assert "50.0%" in life.run("run", "--draft", "--yes", "--filter", some).out


def kill_and_resume(life):
    """Case 4 meets an outage, whose message is as indiscreet as the reply."""
    if life.kind.log:
        killed = partial(arm, life.outside.root / "stages.log", "parse")
        Command(life.ours, *life.asking(), prepare=killed).finish(None)
        life.report(*life.asking(), mine=0.4)
        return
    life.owe("mine", 1, 2, 3, 5)
    life.server.is_down = True
    life.server.victim = victim = Command(life.ours, *life.asking())
    victim.finish(-signal.SIGKILL)
    # A run past its loss limit has no score, and its gate is undecided.
    assert "Error" in life.run(*life.asking(), status=3).out
    life.run("gate", "--threshold", "1%", "--junit", life.out / "gate.xml", status=3)


def clone(life):
    """A teammate buys the one answer that is missing."""
    life.owe("mine", 4)
    life.server.is_down = False
    life.ours.commit()
    life.here = life.theirs = life.ours.clone(life.folder / "theirs")
    life.give_keys(life.theirs)
    life.report(*life.asking(), mine=0.4)


def run(life):
    life.pull(life.ours, life.theirs)
    life.report(*life.asking())


def show(life):
    troubles = life.run("show", "--run", "mine").out
    failed = re.findall(rf"^\W*{life.prefix}\d\b.*0/1", troubles, re.M)
    assert len(failed) == round(len(CASES) * (1 - life.scores["mine"])), troubles
    assert "Double 2" in life.run("show", life.id(2), "--run", "mine").out
    life.run("show", life.id(4), "--run", "mine")
    life.assert_shown(life.run("export", "latex").out)
    page = Path(life.run("view", "--no-open").out.strip())
    script = page.with_name("data").joinpath("overview.js").read_text()
    life.assert_scores(
        json.loads(script[script.index("{") : script.rindex(")")])[life.table]["runs"]
    )


def sql(life):
    query = """
        SELECT model, kind, score, (SELECT avg(value) FROM trials t WHERE t.run_id = r.run_id) mean
        FROM leaderboard r WHERE NOT baseline
    """
    rows = life.here.sql(query)
    life.assert_scores(rows)
    life.assert_scores(row | {"score": row["mean"]} for row in rows)


def gate(life):
    percent, files = round(100 * life.scores["mine"]), ("--junit", life.out / "gate.xml")
    life.run("gate", "--models", "mine", "--threshold", f"{percent + 1}%", *files, status=1)
    life.run("gate", "--models", "mine", "--threshold", f"{percent}%")


def verify(life):
    assert "sums: verified" in life.run("verify").out


def amend(life):
    life.kind.suite(life.ours, LABELS | OUR_LABELS)
    if not life.kind.log:  # Drift is refused, once a planned call binds the plan.
        assert "benchlock amend" in life.run("run", "--yes", status=2).err
    life.run("amend", "--reason", "Twice 3 is 6")
    life.report("run", "--yes", mine=0.6)


def label(life, clone=None):
    """A person passes every answer. Where nothing is judged there is nothing to deal."""
    clone = clone or life.here
    key = "5" if GRADER in life.kind.experiment.get("diagnostics", {}).values() else "p"
    outcome = clone.run("label", "--by", clone.root.name, typed=f"{key}\n" * 50, status=None)
    if "cannot be labelled" not in outcome.err and "no judge scores" not in outcome.err:
        assert "Corrected by labels" in outcome.out, outcome.text
        assert clone.root.name in {row["labelled_by"] for row in clone.sql("FROM labels")}


def add_a_model(life):
    life.owe("second", *CASES)
    if not life.kind.log:
        life.ours.edit("conf/experiment/sums.yaml", "- mine", "- mine\n  - second")
        life.run("amend", "--reason", "One more model")
    life.report(*life.asking("second"), second=0.2)


def withhold(life):
    """From the draft too."""
    runs = life.ours.sql("SELECT run_id FROM leaderboard WHERE model = 'mine'")
    trials = (f"--withhold={run['run_id']}:{life.id(4)}" for run in runs)
    life.run("amend", *trials, "--reason", "It names a customer")
    life.server.is_indiscreet, life.withheld_from = False, life.ours.root


def merge(life):
    """Meanwhile the teammate has amended too, and so has findings of their own on case 4."""
    life.kind.suite(life.theirs, LABELS | THEIR_LABELS)
    life.theirs.run("amend", "--reason", "Twice 5 is 10")
    life.theirs.run("run", "--yes")
    label(life, life.theirs)
    life.pull(life.ours, life.theirs)
    # Two lines of amendments must be joined.
    assert "amend --merge" in life.run("run", "--yes", status=2).err
    life.kind.suite(life.ours, LABELS | OUR_LABELS | THEIR_LABELS)
    life.run("amend", "--merge", "--reason", "Both hold")
    life.report("run", "--yes", mine=0.8)
    life.pull(life.theirs, life.ours)
    life.report("run", "--yes")
    life.here = life.ours
    life.withheld_from = life.folder


def publish(life):
    life.run("publish", "--output", life.out)
    [bundle] = life.out.glob("*.zip")
    with zipfile.ZipFile(bundle) as archive:
        life.assert_scores(json.loads(archive.read("data/sums/results.json"))[life.table])
    assert "every number was rebuilt" in life.outside.run("verify", bundle, "--rebuild").out


def read(life):
    """A reader's clone has no key and no ledger."""
    life.ours.commit()
    life.here = life.ours.clone(life.folder / "readers")


def dvc_repro(life):
    life.assert_shown(life.here.shell("dvc", "repro").out)
    assert life.here.git("diff", "--", *(f"data/sums/{name}" for name in DERIVED)) == ""


def fork(life):
    life.here = life.ours
    life.run("fork", "sums-2", "generation.max_tokens=256")
    life.experiment, life.scores = "sums-2", {}
    life.server.judged.clear()
    # A service is sent no settings, so it is asked only for the answer that was withheld.
    life.owe("mine", *([4] if life.kind.is_service else CASES))
    models = ",".join(["mine", *life.kind.beside])
    life.report(*life.asking(), "--model" if life.kind.log else "--models", models, mine=0.8)
    life.experiment, life.scores = "sums", {"mine": 0.8, "second": 0.2}


READING = (show, sql, gate, verify)
STEPS = (
    *(draft, kill_and_resume, clone, run, *READING, publish),
    *(amend, add_a_model, label, withhold, *READING),
    *(merge, publish, read, *READING, dvc_repro),
    *(fork, verify),
)
CHECKS = (
    Life.assert_files_agree,
    Life.assert_sold_once,
    Life.assert_no_secret,
    Life.assert_withheld,
)
NEVER_CALL = {*READING, run, label, withhold, publish, read, dvc_repro}


def marks(name):
    when = pytest.mark.early if name == "question" else pytest.mark.slow
    if KINDS[name].is_lm_eval:
        return [when, pytest.mark.needs("lm-eval")]
    return [when, pytest.mark.needs("bwrap")] if KINDS[name].sandboxed else [when]


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks(name)) for name in KINDS])
def test_a_life(name, tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("BILLING_TOKEN", TOKEN)
    Vendor(endpoint)
    life, faults = Life(KINDS[name], tmp_path / "team", endpoint), {}
    for number, step in enumerate(STEPS, start=1):
        calls = endpoint.calls
        shutil.rmtree(life.out, ignore_errors=True)
        # Only a step's own fault ends the life, so that one fault of a check hides no other.
        for work in (step, *CHECKS):
            try:
                work(life)
            except AssertionError as fault:
                faults.setdefault(work, f"Step {number}, {step.__name__}: {fault}")
        assert step not in NEVER_CALL or endpoint.calls == calls, f"{step.__name__} made a call"
        if step in faults:
            break
    if faults:
        pytest.fail("\n\n".join(faults.values()), pytrace=False)
