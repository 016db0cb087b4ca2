"""One loaded model, which answers many requests at once."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import psutil
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from benchlock.core.likelihood import Likelihood, Pair
from benchlock.core.message import Finish
from benchlock.models.encoding import Json
from benchlock.models.local.generation import Sample, Writer
from benchlock.models.local.likelihood import Scored, Scorer
from benchlock.models.local.process import Checkpoint
from benchlock.models.local.prompts import Prompts, UnfitError, tool_calls
from benchlock.models.wire import Fault

_WINDOWS = ("max_position_embeddings", "n_positions", "n_ctx", "max_seq_len")
_SETTINGS = ("max_tokens", "temperature", "top_p", "seed")

Answer = Callable[[int, Json | UnfitError], None]
"""Takes a request's number, as soon as it has its reply."""


def prompts_of(checkpoint: Checkpoint) -> Prompts:
    folder, trusted = checkpoint.folder, checkpoint.trust_remote_code
    tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=trusted)
    # Where its files are missing, transformers makes one that knows no word.
    if not tokenizer.decode(tokenizer.encode("a b"), skip_special_tokens=True):
        raise UnfitError("it has no tokenizer: save that into the same folder")
    return Prompts(tokenizer)


class Engine:
    def __init__(self, checkpoint: Checkpoint, prompts: Prompts) -> None:
        self.checkpoint, self._prompts = checkpoint, prompts
        self._model = _load(checkpoint)
        config = self._model.config.get_text_config()
        stated = (getattr(config, name, None) for name in _WINDOWS)
        self._window: int = next(filter(None, stated), prompts.tokenizer.model_max_length)
        self._writer = Writer(self._model, prompts.tokenizer, self._window)
        self._about = {
            "device": self._model.device.type,
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "transformers": transformers.__version__,
        }

    def answer(self, bodies: Mapping[int, bytes], answer: Answer) -> None:
        texts: dict[int, list[Scored]] = {}
        samples: dict[Sample, int] = {}
        requests = {number: json.loads(body) for number, body in bodies.items()}
        for number, request in requests.items():
            try:
                if "pairs" in request:
                    texts[number] = [self._scored(Pair(*pair)) for pair in request["pairs"]]
                else:
                    samples[self._sample(request)] = number
            except UnfitError as error:
                answer(number, error)
        if texts:
            self._score(texts, answer)

        def finished(sample: Sample) -> None:
            number = samples[sample]
            answer(number, self._written(sample, "tools" in requests[number]))

        self._writer.write(list(samples), finished)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._model)

    def _scored(self, pair: Pair) -> Scored:
        scored = self._prompts.scored(pair)
        self._require_room(len(scored.inputs))
        return scored

    def _sample(self, request: Json) -> Sample:
        prompt = self._prompts.prompt(request)
        self._require_room(len(prompt) + 1)
        settings = {name: request[name] for name in _SETTINGS if name in request}
        settings.setdefault("max_tokens", request.get("max_completion_tokens"))
        return Sample(prompt=prompt, stop=list(filter(None, request.get("stop", ()))), **settings)

    def _require_room(self, tokens: int) -> None:
        if tokens > self._window:
            message = f"it needs {tokens:,} tokens, and the model's context holds {self._window:,}"
            raise UnfitError(message, Fault.CONTEXT)

    def _score(self, texts: Mapping[int, list[Scored]], answer: Answer) -> None:
        askers, found = defaultdict[Scored, set[int]](set), dict[Scored, Likelihood]()
        for number, own in texts.items():
            for scored in own:
                askers[scored].add(number)
        for scored, likelihood in self._scorer.score(askers):
            if not math.isfinite(likelihood.logprob):
                raise FloatingPointError
            found[scored] = likelihood
            for number in askers[scored]:
                if all(each in found for each in texts[number]):
                    tokens = sum(len(each.context + each.text) for each in texts[number])
                    usage = {"input_tokens": tokens, "output_tokens": 0}
                    likelihoods = [found[each] for each in texts[number]]
                    answer(number, {"likelihoods": likelihoods, **usage, **self._about})

    def _written(self, sample: Sample, has_tools: bool) -> Json:
        text = self._writer.text_of(sample)
        reply: Json = {"text": text, "finish": sample.finish}
        if has_tools:
            rest, calls = tool_calls(text)
            if all(each.get("name") for each in calls):
                reply = {**reply, "text": rest, "tool_calls": calls}
            elif sample.finish is Finish.STOP:
                reply = {**reply, "finish": Finish.BAD_OUTPUT}
        usage = {"input_tokens": len(sample.prompt), "output_tokens": len(sample.written)}
        return {**reply, **usage, **self._about}


def _load(checkpoint: Checkpoint) -> Any:
    folder, trusted = checkpoint.folder, checkpoint.trust_remote_code
    device = torch.accelerator.current_accelerator(check_available=True)
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trusted)
    if device is None:
        _require_memory(checkpoint, config.dtype)
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=checkpoint.dtype or "auto",
        trust_remote_code=trusted,
        use_safetensors=checkpoint.use_safetensors,
        output_loading_info=True,
    )
    model, report = loaded
    # transformers would fill them with random numbers.
    if missing := sorted(report["missing_keys"]):
        raise UnfitError(f"its files lack {len(missing):,} of its tensors, such as {missing[0]}")
    return model.to(device or "cpu").eval()


def _require_memory(checkpoint: Checkpoint, saved: torch.dtype | None) -> None:
    files = checkpoint.folder.glob("model*.safetensors" if checkpoint.use_safetensors else "*.bin")
    needed: float = sum(path.stat().st_size for path in files)
    if checkpoint.dtype and saved:
        needed *= getattr(torch, checkpoint.dtype).itemsize / saved.itemsize
    if needed > (free := psutil.virtual_memory().available):
        raise UnfitError(
            f"its weights take {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB of memory is free; "
            "free some, or use a smaller model or `dtype`"
        )
