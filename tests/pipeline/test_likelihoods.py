"""Likelihoods and raw text from a scripted Completions server, and votes over repeats."""

import json
import re

import pytest
from support.endpoint import Raw, failure, prompt_of
from support.likelihoods import echoed

from benchlock.core.likelihood import Pair, likelihoods_in
from benchlock.models import PROVIDERS, Fault, Request
from benchlock.report.votes import Ballot, deciding_trials
from benchlock.store.history import History
from benchlock.store.plan import Component, Method

CODEC = PROVIDERS["openai-completions"]


def outcome(pairs, **faults):
    request = CODEC.encode(Request(model="m", messages=(), generation={}, pairs=pairs))
    reply = json.dumps(echoed(request, **faults)).encode()
    found = CODEC.decode(200, reply, 3)
    return (
        not hasattr(found, "fault") and CODEC.mismatch(json.dumps(request).encode(), reply)
    ) or found


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("It is", " Paris"), ("It is", " in Rome")], [(-3, False), (-3, False)]),
        ([("It is\n", "so")], [(-0.5, True)]),
        ([("In Rome", " no"), ("In Paris it is", " so")], [(-9, False), (-0.5, True)]),
    ],
)
def test_only_the_tokens_after_the_context_count(pairs, expected):
    assert likelihoods_in(outcome([Pair(*each) for each in pairs]).message.text) == expected


def each_list(part):
    return lambda found: found.update({name: found[name][part] for name in found})


def values(change):
    return lambda found: found.update(token_logprobs=change(found["token_logprobs"]))


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"spoil": each_list(slice(-1, None))}, "only for the generated token"),
        ({"spoil": dict.clear}, "empty or null"),
        ({"spoil": values(lambda old: [None] * len(old))}, "empty or null"),
        ({"spoil": each_list(slice(2, None))}, "log-probabilities for 14 prompt tokens"),
        ({"spoil": values(lambda old: [0] * len(old))}, "all zero"),
        ({"spoil": each_list(slice(-1))}, "generated token has no entry"),
        ({"spoil": values(lambda old: [*old[1:], -0.5])}, "change with the text after it"),
        ({"spoil": values(lambda old: [-0.1] * len(old))}, "above its top alternative"),
        ({"spoil": values(lambda old: [-9999 if v == -3 else v for v in old])}, "-9999"),
        ({"cut": slice(-4, None)}, "cut a prompt short"),
        ({"cut": slice(1, None)}, "cut a prompt short"),
    ],
)
def test_a_wrong_echo_is_no_score(faults, cause):
    found = outcome([Pair("The big city is", text) for text in (" Paris", " Rome")], **faults)
    assert found.fault is Fault.NO_LIKELIHOODS
    assert cause in found.message


def cities(workspace, **keys):
    rows = ({"q": q, "options": ["Paris", "Rome"], "a": 0} for q in ("France", "Seine", "Louvre"))
    workspace.write("suites/sums/cases.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    suite = {"cases": "cases.jsonl", "prompt": "{{ q }}:", "choices": "options", "target": "a"}
    workspace.write("suites/sums/suite.yaml", suite | keys)
    workspace.model("mine", provider="openai-completions", revision="1")
    workspace.experiment("sums", "sums", max_lost=2)
    workspace.run("grant", "--calls", 50)


@pytest.mark.slow
def test_a_suite_is_scored_by_likelihood_once_the_server_gives_them(workspace):
    scorer = {"name": "likelihood", "normalize": "characters"}
    fewshot = {"cases": "cases.jsonl", "n": 1}
    cities(workspace, scorer=scorer, fewshot=fewshot, baselines={"second": "B"})
    assert "[user] France: [continuation] Paris" in workspace.run("run", "--dry-run").words
    endpoint = workspace.endpoint
    endpoint.script = lambda request: Raw(200, {"choices": [{"index": 0, "text": " a"}]})
    assert "empty or null" in " ".join(workspace.run("run", status=None).text.split())
    assert workspace.standing()["score"] is None

    too_long = failure(400, message="This model's maximum context length is 8 tokens")
    endpoint.script = lambda request: (
        too_long if request["prompt"][0].endswith("Louvre:") else Raw(200, echoed(request))
    )
    workspace.run("run")
    assert re.fullmatch(r"\w+: Paris\n\n\w+: Rome", endpoint.requests[-1]["prompt"][2])
    assert (workspace.standing()["score"], workspace.standing()["lost"]) == (1, 1)
    assert [workspace.standing(name)["score"] for name in ("oracle", "second")] == [1, 0]
    [check, _] = workspace.sql("SELECT actual FROM checks WHERE model = 'mine'")
    assert "B) -2.500 (-0.625 over characters): Rome" in check["actual"]
    workspace.run("verify")

    calls = endpoint.calls
    workspace.run("run", "repeats=2")
    assert endpoint.calls - calls == 4  # Two of its six trials are reused.


@pytest.mark.slow
def test_review_sees_that_models_choose_alike_whatever_their_likelihoods(workspace):
    cities(workspace, scorer="likelihood")
    workspace.model("other", provider="openai-completions")
    workspace.experiment("sums", "sums", ["mine", "other"])
    surer = {"spoil": values(lambda old: [-2 if each == -2.5 else each for each in old])}
    workspace.endpoint.script = lambda request: Raw(
        200, echoed(request, **(surer if request["model"] == "other" else {}))
    )
    workspace.run("run")
    assert "got B from mine, other" in workspace.run("review").out


@pytest.mark.slow
def test_pinned_likelihoods_are_not_read_against_options_in_another_order(workspace):
    cities(workspace, scorer="likelihood")
    workspace.endpoint.script = lambda request: Raw(200, echoed(request))
    workspace.run("run")
    workspace.run("pin", "mine", "1", "--verdict", "fail")
    assert "pinned answers: 1/1" in workspace.run("check").out
    workspace.edit(
        "suites/sums/cases.jsonl", '"Paris", "Rome"], "a": 0', '"Rome", "Paris"], "a": 1'
    )
    assert "not asked here" in workspace.run("check").out


def test_a_chat_model_is_refused_before_any_call(workspace):
    cities(workspace, scorer="likelihood")
    workspace.model("mine")
    assert "openai-completions" in workspace.run("run", status=None).text
    assert workspace.endpoint.calls == 0


@pytest.mark.slow
def test_a_base_model_streams_raw_text_under_its_scenarios_settings(workspace):
    workspace.write(
        "suites/sums/make.py",
        "from benchlock import Scenario\n\ndef make():\n"
        "    own = {'max_tokens': 9, 'temperature': 0, 'stop': ['Q:']}\n"
        "    yield Scenario(id='a', system='Add.', prompt='1+1=', target='2', generation=own)\n",
    )
    workspace.write("suites/sums/suite.yaml", {"generator": "make.py:make"})
    workspace.model("mine", provider="openai-completions", stream=True)
    workspace.experiment("sums", "sums", generation={"temperature": 0.5})
    chunks = ({"text": " "}, {"text": "2", "finish_reason": "stop"})
    events = [*(json.dumps({"choices": [each]}) for each in chunks), "[DONE]"]
    workspace.endpoint.script = lambda _: Raw(
        200, "".join(f"data: {e}\n\n" for e in events).encode()
    )
    workspace.run("grant", "--calls", 5)
    workspace.run("run")
    [sent] = workspace.endpoint.requests
    assert [sent[key] for key in ("prompt", "max_tokens", "temperature", "stop")] == [
        "Add.\n\n1+1=",
        9,
        0.5,
        ["Q:"],
    ]
    assert workspace.standing()["score"] == 1
    workspace.run("verify")


@pytest.mark.parametrize(
    ("scorer", "answers", "winner"),
    [
        (("exact", 1, {}), ["a", "b", "b"], 1),
        (("exact", 1, {}), ["a", "b", "b", "a"], 0),
        (("exact", 1, {}), [None, None, "a"], 2),
        (("exact", 1, {"ignore_case": True}), ["a", "b", "B"], 1),
        pytest.param(
            ("math", 2, {}),
            [r"\boxed{3}", r"\boxed{\frac{1}{2}}", r"So \boxed{0.5}"],
            1,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_commonest_answer_decides(scorer, answers, winner):
    name, version, options = scorer
    method = Method(scorer=Component(name=name, version=version, options=options), vote="majority")
    ballots = [Ballot(at, "s", a and json.dumps(a), None, False) for at, a in enumerate(answers)]
    decided = deciding_trials(method, ballots, History(), "run")
    assert list(decided) == [(each, winner) for each in ballots]


@pytest.mark.slow
def test_a_vote_makes_the_score_and_single_samples_stay_visible(workspace):
    workspace.doubling(2, repeats=3)
    workspace.edit("suites/sums/suite.yaml", "scorer:", "vote: majority\nscorer:")
    replies = {"Double 1": ["2", "2", "7"], "Double 2": ["4", "4", "4"]}
    workspace.endpoint.script = lambda request: replies[prompt_of(request)].pop()
    workspace.run("grant", "--calls", 6)
    assert "83.3%" in workspace.run("run").words
    run = workspace.standing()
    assert (run["score"], run["findings"]["single_sample"]) == (1, 0.833333)
    rows = workspace.sql("SELECT pass_at_k FROM pass_at_k ORDER BY k")
    assert [row["pass_at_k"] for row in rows] == [0.833333, 1, 1]
    workspace.run("verify")


@pytest.mark.slow
def test_neither_an_amendment_nor_a_withholding_turns_a_past_vote(workspace):
    workspace.doubling(2, repeats=3)
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    workspace.write("suites/sums/suite.yaml", suite | {"vote": "majority", "scorer": "exact"})
    workspace.write("suites/sums/cases.csv", "id,number,answer\n1,1,2\n2,2,4\n")
    workspace.experiment("sums", "sums", repeats=3, execution={"concurrency": 1})
    replies = {"Double 1": ["2", "7", "7"], "Double 2": ["4", "It is 5", "So 5"]}
    workspace.endpoint.script = lambda request: replies[prompt_of(request)].pop(0)
    workspace.run("run", "--yes")
    assert workspace.standing()["score"] == 0.5
    for repeat in (1, 2):
        workspace.run("amend", "--withhold", f"mine:1:{repeat}", "--reason", "A leak")
        assert workspace.standing()["score"] == 0.5
    workspace.edit("suites/sums/suite.yaml", "exact", "last_number")
    workspace.run("amend", "--reason", "Too strict")
    run = workspace.standing()
    assert (run["findings"]["earlier"][0]["score"], run["score"]) == (0.5, 0)
    workspace.run("verify")


def test_imported_likelihoods_are_one_for_each_choice(workspace):
    cities(workspace, scorer="likelihood")

    def bring(last, status):
        outputs = enumerate(["Paris", [[-1, True], [-2, False]], last], 1)
        rows = (json.dumps({"id": at, "output": each}) + "\n" for at, each in outputs)
        workspace.write("old.jsonl", "".join(rows))
        return workspace.run("import", "old.jsonl", "--model", "old", status=status).err

    for unfit in ([[-1, True]], [], [-1, -2]):
        assert re.search(r"old.jsonl.*3: .*2 pairs", bring(unfit, 2))
    bring([[-1, True], [-3, False]], 0)
    assert workspace.standing("old", "unplanned")["score"] == 1
