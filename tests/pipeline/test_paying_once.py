"""An answer is bought once, wherever the rules let a later run take it. Counted at the endpoint."""

import itertools
import json
import shlex
import shutil
from dataclasses import replace

import pytest
from support.endpoint import Endpoint, completion, failure
from support.private import files_holding
from support.workspace import double, number_in

from benchlock.models import PROVIDERS
from benchlock.pipeline.calling import earlier
from benchlock.store.records import now_us
from benchlock.store.runs import Purpose
from benchlock.store.store import Store

CASES, SUITE = "suites/sums/cases.csv", "suites/sums/suite.yaml"


def write_cases(workspace, numbers):
    workspace.write(CASES, "number,answer\n" + "".join(f"{n},{2 * n}\n" for n in numbers))


@pytest.fixture
def bought(workspace, endpoint):
    """Runs with these arguments, and gives the number of calls that the endpoint got."""
    workspace.model("mine", revision="step-1")
    workspace.doubling(size=3)

    def run(*arguments, status=0):
        before = endpoint.calls
        workspace.run("run", "--yes", *arguments, status=status)
        return endpoint.calls - before

    return run


@pytest.fixture
def elsewhere():
    """Another server, whose answers are all wrong."""
    server = Endpoint()
    yield server
    server.close()


def test_ten_edits_of_a_draft_buy_only_the_distinct_answers(workspace, endpoint, bought):
    numbers, asked = list(range(1, 31)), set()
    for edit in range(10):
        write_cases(workspace, numbers)
        assert bought("--draft") == len(set(numbers) - asked)
        asked |= {*numbers}
        # One case is reworded, and one is put first, which gives every other a new id.
        numbers = [100 + edit, *numbers[:7], 200 + edit, *numbers[8:-1]]
    assert endpoint.calls == len(asked) == 48
    assert {run["score"] for run in workspace.results()["unplanned"] if run["segments"]} == {1}
    workspace.run("verify")


def test_a_new_scorer_buys_nothing_and_needs_no_key_or_consent(workspace, bought, monkeypatch):
    workspace.model("mine", revision="step-1", api_key_env="MY_KEY")
    monkeypatch.setenv("MY_KEY", "a-key-of-some-length")
    assert bought("--draft") == 3
    monkeypatch.delenv("MY_KEY")
    workspace.edit(SUITE, "exact", "last_number")

    dry = workspace.run("run", "--draft", "--dry-run").out
    assert "reuses 3 answers" in dry
    assert "Total: 0 calls" in dry
    done = workspace.run("run", "--draft")

    assert workspace.endpoint.calls == 3
    assert "reused 3 answers, bought on 20" in done.words
    first, second = (run for run in workspace.results()["unplanned"] if run["segments"])
    assert (second["score"], second["spend"]["calls"], second["spend"]["cost_usd"]) == (1, 0, 0)
    assert second["spend"]["reused"]["runs"] == [f"sums:{first['run_id']}"]
    shown = workspace.run("show", "1", "--run", second["run_id"]).out
    assert f"Reused: sums:{first['run_id']} bought it on 20" in shown
    assert workspace.sql(
        "select reused, c.reused_from ->> 'run_id' source, sum(c.cost_usd) cost, count(*) n "
        "from leaderboard join trials t using (run_id) join calls c using (try_id, reused_from) "
        "where bought_at < sent_at group by all"
    ) == [{"reused": 3, "source": first["run_id"], "cost": 0, "n": 3}]


def test_who_may_reuse_from_whom(workspace, bought):
    assert bought("--sample", "1") == 1
    assert bought("--draft") == 2
    assert bought() == 3
    assert bought("--again", "once more") == 3
    assert bought("--draft", "--again", "once more") == 3
    assert bought("repeats=2") == 3
    assert bought("generation.temperature=0.5") == 3
    assert bought("--draft", "models.mine.revision=step-2") == 3
    workspace.experiment("other", "sums")
    assert bought("--draft") == 0
    assert bought() == 3
    workspace.run("verify")


def test_the_earliest_answer_is_taken_and_no_two_trials_share_one(workspace, endpoint, bought):
    serial = itertools.count()
    endpoint.script = lambda _: f"answer {next(serial)}"
    write_cases(workspace, [1, 1])
    assert bought("--draft", "repeats=2") == 4
    assert bought("--draft", "repeats=2", "--again", "noise") == 4
    write_cases(workspace, [1, 1, 1])
    assert bought("--draft", "repeats=2") == 2

    first, _, last = (run["run_id"] for run in workspace.results()["unplanned"] if run["segments"])
    query = "select text from trials where run_id = '{}' order by scenario_id, repeat"
    before, after = (workspace.sql(query.format(each)) for each in (first, last))
    assert after[:4] == before
    assert len({row["text"] for row in after}) == 6
    workspace.run("verify")


def test_without_proof_it_asks_again_and_names_revision(workspace, bought):
    workspace.model("mine")
    assert "revision" not in workspace.run("run", "--draft", "--yes").text
    assert "`revision`" in workspace.run("run", "--draft", "--dry-run").out
    assert bought("--draft") == 3


def test_a_vendors_own_address_is_proof_for_two_weeks(workspace, endpoint, bought, monkeypatch):
    monkeypatch.setattr(PROVIDERS["openai"], "default_base_url", endpoint.url)
    workspace.model("mine")
    assert bought("--draft") == 3
    for days, calls in ((13, 0), (15, 3)):
        monkeypatch.setattr(earlier, "now_us", lambda days=days: now_us() + days * 86400 * 10**6)
        assert bought("--draft") == calls
    workspace.run("verify")


def test_two_models_with_one_name_and_revision_keep_their_own_answers(workspace, bought, elsewhere):
    workspace.model("theirs", name="mine", revision="step-1", base_url=elsewhere.url)
    workspace.experiment("sums", "sums", models=["mine", "theirs"])
    bought()
    workspace.run("fork", "sums-2")
    workspace.model("mine", revision="step-1", base_url=f"{workspace.endpoint.url}/moved")
    assert (bought(), elsewhere.calls) == (0, 3)
    runs = (workspace.standing(each, experiment="sums-2") for each in ("mine", "theirs"))
    assert [run["score"] for run in runs] == [1, 0]


@pytest.mark.parametrize("draft", [["--draft"], ["suites/sums", "models=[mine]"]])
def test_a_draft_at_an_overridden_address_answers_for_no_other(bought, elsewhere, draft):
    there = f"models.mine.base_url={elsewhere.url}"
    assert [bought(*draft, there), bought(*draft), bought(*draft, there)] == [0, 3, 0]
    assert elsewhere.calls == 3


def test_reused_cut_offs_count_among_a_runs_first_replies(workspace, endpoint, bought):
    write_cases(workspace, range(12))
    endpoint.script = lambda _: completion(None, "length")
    assert bought("--sample", "5") == 5
    assert bought("--draft", status=3) == 0
    assert bought("--draft") == 7


def test_two_conditions_that_ask_the_same_keep_their_own_answers(workspace, endpoint, bought):
    workspace.experiment("sums", "sums", conditions={"a": {}, "b": {}})
    endpoint.script = lambda request: double(request) if endpoint.calls <= 3 else "0"
    assert bought() == 6
    workspace.run("fork", "sums-2")
    assert bought() == 0
    runs = (run for run in workspace.results("sums-2")["planned"] if run["segments"])
    assert {run["condition"]: run["score"] for run in runs} == {"a": 1, "b": 0}
    workspace.run("verify")


def test_lost_and_other_models_replies_are_asked_again(workspace, endpoint, bought):
    def script(request):
        reply = completion(double(request))
        reply.body["model"] += "-b" * (number_in(request) == 3)
        return failure(500) if number_in(request) == 2 else reply

    endpoint.script = script
    bought("--draft", "execution.concurrency=1", status=3)
    endpoint.script, before = double, endpoint.calls
    assert bought("--filter", "3") == 1
    bought("--filter", "1,2,3")
    assert sorted(map(number_in, endpoint.requests[before:])) == [2, 3]


def test_once_replies_name_another_model_the_old_answers_are_left(workspace, endpoint, bought):
    def renamed(request):
        reply = completion(double(request))
        reply.body["model"] = "scripted-2"
        return reply

    assert bought("--draft") == 3
    endpoint.script = renamed
    write_cases(workspace, [1, 2, 4])
    assert bought("--draft", status=3) == 1
    write_cases(workspace, [1, 2, 5])
    assert bought("--draft") == 3


def test_a_conversation_buys_only_the_turns_from_its_edit_on(workspace, endpoint, bought):
    def write(last, prompts=("One",)):
        cases = ({"prompt": each, "follow_ups": ["Two", last], "target": "5"} for each in prompts)
        workspace.write("suites/sums/cases.jsonl", "\n".join(map(json.dumps, cases)))

    suite = {"cases": "cases.jsonl", "prompt": "{{ prompt }}", "follow_ups": "follow_ups"}
    workspace.write(SUITE, suite | {"target": "target", "scorer": "exact"})
    endpoint.script = lambda request: str(len(request["messages"]))
    write("Three")
    assert bought("--draft") == 3
    write("Four")
    assert "Total: 1 call," in workspace.run("run", "--draft", "--dry-run").out
    assert [bought("--draft"), bought("--draft")] == [1, 0]
    write("Five", ["New", "One"])
    assert "Total: up to 4 calls" in workspace.run("run", "--draft", "--dry-run").out
    workspace.run("grant", "--calls", "4")
    assert bought("--draft") == 4
    assert {run["score"] for run in workspace.results()["unplanned"] if run["segments"]} == {1}
    workspace.run("verify")


def test_a_fork_buys_only_its_new_cases_and_its_bundle_stands_alone(workspace, bought, tmp_path):
    write_cases(workspace, range(1, 41))
    assert bought() == 40
    write_cases(workspace, range(1, 91))
    assert bought("--draft") == 50
    workspace.run("fork", "sums-2")

    assert "Total: 50 calls" in workspace.run("run", "--dry-run").out
    assert "Worst case: 50 calls" in workspace.run("run", status=None).err
    assert not workspace.root.joinpath("data/sums-2/runs").exists()
    assert bought() == 50

    spend = workspace.standing(experiment="sums-2")["spend"]
    assert (spend["calls"], spend["reused"]["answers"]) == (50, 40)
    workspace.run("verify")
    workspace.run("publish", "--output", tmp_path / "out")
    shutil.rmtree(workspace.root / "data")
    workspace.run("verify", *tmp_path.glob("out/*.zip"), "--rebuild")


def test_a_pilot_projects_what_its_reused_answers_would_cost(workspace, bought):
    bought("--draft")
    said = workspace.run("run", "--sample", "2").err
    assert "likely 3 calls and $0.000420" in said


def test_a_long_prompt_that_is_streamed_is_reused_unstreamed(workspace, endpoint, bought):
    workspace.edit(SUITE, "Double ", "Read on. " * 600)
    endpoint.script = lambda _: "2"
    assert bought("--draft", "models.mine.stream=true") == 3
    assert bought("--draft", "models.mine.stream=false") == 0
    workspace.run("verify")


def test_a_run_reads_nothing_of_unrelated_history(workspace, bought, monkeypatch):
    bought("--draft")
    workspace.experiment("other", "sums")
    write_cases(workspace, [7])
    bought("--draft")
    read, real = [], Store.segment
    monkeypatch.setattr(Store, "segment", lambda *given: read.append(given[2]) or real(*given))
    write_cases(workspace, [8])
    assert bought("--draft") == 1
    assert read
    assert not [path for path in read if "/data/sums/" in str(path)]


@pytest.mark.parametrize("where", ["sums", "sums-2"])
def test_withholding_reaches_the_source_and_every_copy(workspace, endpoint, bought, where):
    leak = "my-private-words"
    endpoint.script = lambda request: leak if number_in(request) == 2 else double(request)
    assert [bought(), bought("--draft")] == [3, 0]
    workspace.run("fork", "sums-2")
    assert bought() == 0

    workspace.run("amend", f"experiment={where}", "--withhold", "mine:2", "--reason", "Private")

    assert not files_holding(workspace.root, [leak])
    endpoint.script = double
    assert bought("--draft") == 1
    workspace.run("verify")


def test_withholding_says_how_to_reach_a_source_that_has_no_plan(workspace, endpoint, bought):
    leak = "my-private-words"
    endpoint.script = lambda request: leak if number_in(request) == 2 else double(request)
    assert [bought("suites/sums", "models=[mine]"), bought("--draft")] == [3, 0]
    workspace.run("freeze")
    withhold = "amend", "experiment=sums", "--withhold", "mine:2", "--reason", "Private"

    said = workspace.run(*withhold, status=2).err
    assert "sums-draft.yaml and run `benchlock freeze experiment=sums-draft`" in said
    workspace.experiment("sums-draft", "sums")
    workspace.run("freeze", "experiment=sums-draft")
    workspace.run(*withhold)
    assert not files_holding(workspace.root, [leak])


def test_withholding_warns_of_a_source_that_is_not_here(workspace, endpoint, bought):
    leak = "my-private-words"
    endpoint.script = lambda request: leak if number_in(request) == 2 else double(request)
    bought()
    workspace.run("fork", "sums-2")
    bought()
    shutil.rmtree(workspace.root / "data/sums")
    withhold = "amend", "--withhold", "mine:2", "--reason", "Private"

    assert "a run of sums that this checkout lacks" in workspace.run(*withhold).err
    assert bought("experiment=sums") == 0
    assert "lacks" not in workspace.run(*withhold).err
    assert not files_holding(workspace.root, [leak])


def test_verify_finds_a_copy_that_a_merge_brings_in_after_the_withholding(workspace, bought):
    workspace.write(CASES, "id,number,answer\n1,1,2\n$(two) apples,2,4\n")
    bought()
    workspace.run("fork", "sums-2")
    bought()
    fork = (workspace.root / "data/sums-2").rename(workspace.root.with_name("elsewhere"))
    workspace.run("amend", "experiment=sums", "--withhold=mine:$(two) apples", "--reason=Private")
    fork.rename(workspace.root / "data/sums-2")

    said = workspace.run("verify", status=1).text
    assert "that is withheld" in said
    assert "that is withheld" in workspace.run("publish", status=2).text
    workspace.run(*shlex.split(said.split("`")[1])[1:], "--reason", "Private")
    workspace.run("verify")


def test_copies_verify_once_another_experiment_has_their_sources_name(workspace, bought):
    assert [bought(), bought("--draft")] == [3, 0]
    workspace.run("fork", "sums-2")
    assert bought() == 0
    (workspace.root / "data/sums").rename(workspace.root / "data/ours")
    shutil.rmtree(workspace.root / ".benchlock")
    workspace.experiment("ours", "sums")
    workspace.run("amend", "--reason", "Renamed")
    workspace.experiment("sums", "sums", repeats=2)
    assert bought() == 6
    workspace.run("verify")


def other_reply(monkeypatch):
    def answers(self, found, real=earlier.Earlier.answers):
        body = json.dumps(completion("forged").body).encode()
        return {call: each._replace(response=body) for call, each in real(self, found).items()}

    monkeypatch.setattr(earlier.Earlier, "answers", answers)


def as_a_draft(monkeypatch):
    def begin(self, job, plan, name, purpose, *rest, real=earlier.Earlier.__init__):
        real(
            self,
            replace(job, scope=replace(job.scope, reuses=True)),
            plan,
            name,
            Purpose.DRAFT,
            *rest,
        )

    monkeypatch.setattr(earlier.Earlier, "__init__", begin)


@pytest.mark.parametrize(
    ("fault", "flags", "said"),
    [
        (other_reply, ["--draft"], "the two records differ"),
        (as_a_draft, [], "it was not forked from that experiment"),
        (as_a_draft, ["--again", "noise"], "such a run reuses nothing"),
    ],
)
def test_verify_finds_a_reuse_against_the_rules(workspace, bought, monkeypatch, fault, flags, said):
    bought("--draft")
    fault(monkeypatch)
    assert bought(*flags) == 0
    assert said in workspace.run("verify", status=1).text


def test_reused_answers_do_not_show_that_the_server_takes_the_settings(workspace, endpoint, bought):
    bought()
    write_cases(workspace, range(1, 44))
    workspace.run("fork", "sums-2")
    endpoint.script = lambda _: failure(400)
    assert bought("execution.concurrency=1", status=3) == 11
    endpoint.script = double
    assert bought() == 40


def test_a_fork_loses_the_one_case_that_its_predecessor_lost(workspace, endpoint, bought):
    endpoint.script = lambda request: failure(400) if number_in(request) == 2 else double(request)
    bought(status=3)
    workspace.run("fork", "sums-2")
    assert bought(status=3) == 1
    assert workspace.standing(experiment="sums-2")["lost"] == 1


def test_a_forks_pilot_projects_only_what_its_planned_run_will_buy(workspace, bought):
    bought()
    write_cases(workspace, range(1, 6))
    workspace.run("fork", "sums-2")
    said = workspace.run("run", "--sample", "2", "--yes").err
    assert "likely 2 calls and $0.000280; at worst 2 calls" in said
    assert bought() == 2
