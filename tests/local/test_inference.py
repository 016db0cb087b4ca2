"""A local model's answers do not depend on what else is in its batch."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.workspace import SHARED

from benchlock.core.likelihood import Pair
from benchlock.models.local.process import Checkpoint

# torch is imported inside the tests, so that collecting them costs nothing.
pytestmark = pytest.mark.slow

TOOLS = (
    "{{ tools | tojson }}{% for each in messages %}{{ each.content }}"
    "{% for call in each.tool_calls or [] %}<tool_call>{{ call.function | tojson }}</tool_call>"
    "{% endfor %}{% endfor %}"
)


def answers(checkpoint, *requests):
    """What the worker sends back for requests that arrive together."""
    from benchlock.models.local.worker import Worker

    sent = []
    worker = Worker(SimpleNamespace(send=sent.append))
    worker.work({n: (checkpoint, json.dumps(each).encode()) for n, each in enumerate(requests)})
    return [json.loads(reply) for _, _, reply in sorted(sent)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from support.tiny_models import save_tiny

    return Checkpoint("tiny", save_tiny(tmp_path_factory.mktemp("tiny")))


@pytest.mark.parametrize(
    ("architecture", "settings", "shares"),
    [
        ("llama", {}, True),
        ("gpt2", {}, True),
        ("gpt_neox", {}, True),
        ("mistral", {"sliding_window": 40}, True),
        ("gemma3_text", {"sliding_window": 40, "head_dim": 8}, True),
        ("bloom", {}, False),
        ("mamba", {}, False),
    ],
)
def test_likelihoods_are_those_of_each_text_alone(architecture, settings, shares):
    from support.tiny_models import tiny_model, torch

    from benchlock.models.local.likelihood import Scored, Scorer

    model, draw = tiny_model(architecture, **settings), random.Random(0)
    stem = tuple(draw.choices(range(250), k=30))

    def some(least, most):
        return tuple(draw.choices((1, 2), k=draw.randint(least, most)))

    scorer = Scorer(model)
    assert bool(scorer.reach) == shares
    for _ in range(2):  # The second batch meets what the first has left in the cache.
        texts = {Scored(stem[: draw.choice((2, 30))] + some(0, 3), some(1, 18)) for _ in range(40)}
        texts |= {Scored(stem[:1], stem[1:]), Scored(stem[:9], stem[9:10])}
        found = dict(scorer.score(texts))
        assert found.keys() == texts
        for scored, (logprob, is_greedy) in found.items():
            with torch.inference_mode():
                logits = model(torch.tensor([scored.inputs])).logits[0, -len(scored.text) :]
            alone = logits.log_softmax(-1)[range(len(logits)), list(scored.text)].sum().item()
            assert logprob == pytest.approx(alone, abs=2e-3)
            assert is_greedy == (tuple(logits.argmax(-1).tolist()) == scored.text)


def test_a_shared_prefix_is_evaluated_once():
    from support.tiny_models import tiny_model

    from benchlock.models.local.likelihood import Scored, Scorer

    model, sizes = tiny_model(), []
    scorer = Scorer(model)
    model.register_forward_pre_hook(lambda _, given: sizes.append(given[0].numel()))
    examples = tuple(range(1, 101))
    for questions in (range(50), range(50, 100)):
        list(scorer.score(Scored(examples + (q,) * 9, (a,)) for q in questions for a in range(4)))
    assert sum(sizes) == 100 + 100 * 9


@pytest.mark.parametrize(
    ("adds_start", "pair", "split"),
    [
        (False, ("x \n", "y"), ("x", " \ny")),
        (False, ("xa", "by"), ("xa", "y")),
        (False, ("", "y"), ("<s>", "y")),
        (False, (" ", "y"), ("<s>", " y")),
        (False, ("", "<s>y"), ("<s>", "y")),
        (True, ("x", "y"), ("<s>x", "y")),
        (True, ("<s>x", "y"), ("<s>x", "y")),
        (True, ("", "y"), ("<s>", "y")),
    ],
)
def test_a_pair_is_split_as_lm_eval_splits_it(adds_start, pair, split):
    from support.tiny_models import tiny_tokenizer

    from benchlock.models.local.prompts import Prompts

    tokenizer = tiny_tokenizer(adds_start=adds_start)
    assert (
        tuple(tokenizer.decode(list(part)) for part in Prompts(tokenizer).scored(Pair(*pair)))
        == split
    )


def test_a_sample_is_the_same_in_any_batch(tiny):
    requests = [
        {"prompt": "x" * length, "max_tokens": cap, "temperature": 1, "top_p": 0.9, "seed": seed}
        for length, cap, seed in ((3, 20, 1), (3, 20, 2), (120, 500, 1), (30, 2, 1))
    ]
    together = answers(tiny, *requests)
    assert together == [answers(tiny, each)[0] for each in requests]
    assert together[0]["text"] != together[1]["text"]
    ends = [(each["finish"], each["input_tokens"], each["output_tokens"]) for each in together[2:]]
    assert ends == [("length", 120, 8), ("length", 30, 2)]


def test_a_greedy_reply_is_that_of_transformers_and_ends_at_a_stop_string(tiny):
    from support.tiny_models import tiny_model, tiny_tokenizer

    tokenizer, chat = tiny_tokenizer(), [{"role": "user", "content": "Hello"}]
    given = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    tokens = tiny_model().generate(**given, max_new_tokens=30)[0, given["input_ids"].shape[1] :]
    text = tokenizer.decode(tokens, skip_special_tokens=True)
    stop = next(each for each in text[5:] if each.isascii() and each not in text[:5])
    request = {"messages": chat, "max_tokens": 30}
    whole, cut = answers(tiny, request, request | {"stop": ["never", stop]})
    assert whole["text"] == text
    assert (cut["text"], cut["finish"]) == (text.partition(stop)[0], "stop")
    assert cut["output_tokens"] < whole["output_tokens"]


def test_only_the_request_that_does_not_fit_fails(tiny):
    found = answers(
        tiny,
        {"pairs": [["x" * 128, "y"]]},
        {"pairs": [["x", "y"], ["x" * 129, "y"]]},
        {"prompt": "x" * 128, "max_tokens": 1},
        {"pairs": [["xa", "b"]]},
        {"pairs": [[None, "it breaks the whole batch"]]},
        {"prompt": "x", "max_tokens": 1},
    )
    faults = [each.get("fault") for each in found]
    assert faults == [None, "context", "context", "bad_request", "inference", None]


def test_weights_that_lack_a_tensor_are_refused(tmp_path):
    from safetensors.torch import load_file, save_file
    from support.tiny_models import save_tiny

    tensors = load_file(save_tiny(tmp_path) / "model.safetensors")
    del tensors["model.norm.weight"]
    save_file(tensors, tmp_path / "model.safetensors")
    [reply] = answers(Checkpoint("tiny", tmp_path), {"pairs": [["x", "y"]]})
    assert "lack 1 of its tensors, such as model.norm.weight" in reply["message"]


def test_tools_need_a_template_whose_calls_can_be_read():
    from support.tiny_models import CHAT, tiny_tokenizer

    from benchlock.models.local.prompts import Prompts, UnfitError, tool_calls

    Prompts(tiny_tokenizer(TOOLS)).require_tools()
    for template in (CHAT, TOOLS.replace("tool_call>", "call>")):
        with pytest.raises(UnfitError, match="tools: text"):
            Prompts(tiny_tokenizer(template)).require_tools()
    text = 'So\n<tool_call>\n{"name": "f"}\n</tool_call><tool_call>{</tool_call>'
    assert tool_calls(text) == ("So", [{"name": "f"}, {}])


def test_a_real_model_gives_the_likelihoods_that_lm_eval_recorded():
    from huggingface_hub import try_to_load_from_cache
    from support.tiny_models import torch

    name, oracle = "HuggingFaceTB/SmolLM2-135M-Instruct", SHARED / "data/battery/oracle"
    weights = try_to_load_from_cache(name, "model.safetensors")
    if not (isinstance(weights, str) and oracle.exists()):
        pytest.skip("it needs the model in the hub's cache, and lm-eval's results")
    torch.set_num_threads(1)
    documents = [
        json.loads(line)
        for task in ("arc_easy", "hellaswag", "mmlu", "mmlu_5shot")
        for line in (oracle / f"{task}.jsonl").read_text().splitlines()[:2]
    ]
    checkpoint = Checkpoint(name, Path(weights).parent, "float32")
    found = answers(checkpoint, *({"pairs": each["requests"]} for each in documents))
    for reply, document in zip(found, documents, strict=True):
        logprobs, flags = zip(*reply["likelihoods"], strict=True)
        assert logprobs == pytest.approx(document["loglikelihoods"], abs=0.01)
        assert list(flags) == document["is_greedy"]
