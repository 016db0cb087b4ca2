"""Writing replies in batches, each by its own settings and with its own random numbers."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from benchlock.core.message import Finish

_CPU_ROWS, _GPU_ROWS = 16, 64


@dataclass(eq=False, kw_only=True)
class Sample:
    prompt: list[int]
    max_tokens: int
    temperature: float = 0
    top_p: float = 1
    seed: int | None = None
    stop: Sequence[str] = ()
    written: list[int] = field(default_factory=list)
    finish: Finish | None = None

    def __post_init__(self) -> None:
        self._random = torch.Generator()
        if self.seed is None or self.seed < 0:
            self._random.seed()
        else:
            self._random.manual_seed(self.seed % 2**63)

    def __len__(self) -> int:
        return len(self.prompt) + len(self.written)

    def pick(self, logits: torch.Tensor) -> int:
        if not logits.max().isfinite():
            raise FloatingPointError
        if not self.temperature:
            return int(logits.argmax())
        shares = (logits.cpu().double() / self.temperature).softmax(-1)
        if self.top_p < 1:
            ranked, order = shares.sort(descending=True)
            shares[order[ranked.cumsum(-1) - ranked >= self.top_p]] = 0
        return int(torch.multinomial(shares, 1, generator=self._random))


class Writer:
    def __init__(self, model: Any, tokenizer: Any, window: int) -> None:
        self._model, self._tokenizer, self._window = model, tokenizer, window
        ends = model.generation_config.eos_token_id
        self._ends: Set[int] = {tokenizer.eos_token_id, *(ends if type(ends) is list else [ends])}
        # A checkpoint may bring penalties and cut-offs of its own, which no request shows.
        model.generation_config = GenerationConfig()

    def write(self, samples: Sequence[Sample], finished: Callable[[Sample], None]) -> None:
        """Prompts of like length go together, so that little is padding."""
        rows = _CPU_ROWS if self._model.device.type == "cpu" else _GPU_ROWS
        while left := sorted((each for each in samples if not each.finish), key=len):
            self._advance(left[:rows], finished)

    def text_of(self, sample: Sample) -> str:
        tokens = sample.written[:-1] if sample.written[-1] in self._ends else sample.written
        text: str = self._tokenizer.decode(tokens, skip_special_tokens=True)
        return text[: min((text.find(stop) for stop in sample.stop if stop in text), default=None)]

    @torch.inference_mode()
    def _advance(self, batch: Sequence[Sample], finished: Callable[[Sample], None]) -> None:
        """Until finished rows have wasted more work than it takes to start the others afresh."""
        width, device, wasted = max(map(len, batch)), self._model.device, 0

        def choose(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            chosen = torch.zeros_like(logits)
            for row, sample in enumerate(batch):
                if not sample.finish:
                    sample.written.append(sample.pick(logits[row]))
                    chosen[row, sample.written[-1]] = 1
                    sample.finish = self._finish(sample)
                    if sample.finish:
                        finished(sample)
            return chosen

        def is_over(*_: Any, **__: Any) -> torch.Tensor:
            nonlocal wasted
            going = [each for each in batch if not each.finish]
            wasted += len(batch) - len(going)
            return torch.full([len(batch)], wasted >= sum(map(len, going)), device=device)

        tokens = [[0] * (width - len(each)) + each.prompt + each.written for each in batch]
        mask = [[0] * (width - len(each)) + [1] * len(each) for each in batch]
        self._model.generate(
            torch.tensor(tokens, device=device),
            attention_mask=torch.tensor(mask, device=device),
            max_new_tokens=min(self._window - width, max(each.max_tokens for each in batch)),
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([is_over]),
        )

    def _finish(self, sample: Sample) -> Finish | None:
        if sample.written[-1] in self._ends:
            return Finish.STOP
        # A token holds at least a byte, and decoding may drop the first one's space.
        reach = max((len(stop.encode()) for stop in sample.stop), default=0) + 1
        tail = self._tokenizer.decode(sample.written[-reach:])
        if any(stop in tail for stop in sample.stop):
            return Finish.STOP
        is_full = len(sample.written) >= sample.max_tokens or len(sample) >= self._window
        return Finish.LENGTH if is_full else None
