"""Likelihoods of many texts, with each prefix that they share evaluated once.

Sorted texts are the leaves of a trie, in order. A stretch of that trie is packed into one sequence,
in which a token has its depth as its position and attends only to its ancestors. The keys and
values along the last text are kept, as the next stretch branches off from it.
"""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from benchlock.core.likelihood import Likelihood

# Enough to keep the device busy. Attention over a pack grows with the square of its length.
_CPU_PACK_TOKENS, _GPU_PACK_TOKENS = 256, 2048


class Scored(NamedTuple):
    """The tokens of a context and of the text that follows it."""

    context: tuple[int, ...]
    text: tuple[int, ...]

    @property
    def inputs(self) -> tuple[int, ...]:
        """The last token is only predicted."""
        return (self.context + self.text)[:-1]


@dataclass
class _Pack:
    """A node is a token's place: first those that are cached, and then those of `tokens`."""

    last: tuple[int, ...]
    """The inputs of the latest text."""
    is_tree: bool
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: dict[Scored, list[int]] = field(default_factory=dict)
    """The nodes of each text's inputs."""

    def __post_init__(self) -> None:
        self.cached = len(self.last)
        self.last_path = list(range(self.cached))

    def takes(self, scored: Scored, most_tokens: int) -> bool:
        inputs, first_scored = scored.inputs, len(scored.context) - 1
        shared = _shared(self.last, inputs)
        if min(shared, self.cached) > first_scored and self.last_path[first_scored] < self.cached:
            return False  # The cache holds no logits.
        added = len(inputs) - shared
        return not added or (self.is_tree and len(self.tokens) + added <= most_tokens)

    def add(self, scored: Scored) -> None:
        inputs = scored.inputs
        shared, first = _shared(self.last, inputs), self.cached + len(self.tokens)
        path = [*self.last_path[:shared], *range(first, first + len(inputs) - shared)]
        self.tokens += inputs[shared:]
        self.positions += range(shared, len(inputs))
        self.last, self.last_path, self.paths[scored] = inputs, path, path

    def mask(self, dtype: torch.dtype) -> torch.Tensor:
        """To be added to the attention scores."""
        size = self.cached + len(self.tokens)
        sees = torch.zeros(len(self.tokens), size, dtype=torch.bool)
        for path in map(torch.tensor, self.paths.values()):
            sees[path[path >= self.cached, None] - self.cached, path] = True
        sees = sees.tril(self.cached)
        return torch.zeros(sees.shape, dtype=dtype).masked_fill(~sees, torch.finfo(dtype).min)


class Scorer:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._most_tokens = _CPU_PACK_TOKENS if model.device.type == "cpu" else _GPU_PACK_TOKENS
        self._parameters = inspect.signature(model.forward).parameters
        self._cached: tuple[int, ...] = ()
        self._cache: Any = None
        self.reach = _reach(model)
        """The most inputs of a text in a tree. A longer one is evaluated alone."""
        if self.reach and not self._is_tree_right():
            self.reach = 0

    def score(self, texts: Iterable[Scored]) -> Iterator[tuple[Scored, Likelihood]]:
        """Each different text once, as soon as its pack is done."""
        pack = None
        for scored in sorted(set(texts), key=lambda each: each.inputs):
            is_tree = len(scored.inputs) <= self.reach
            if pack and not (pack.is_tree == is_tree and pack.takes(scored, self._most_tokens)):
                yield from self._evaluate(pack)
                pack = None
            if pack is None:
                reused = _shared(self._cached, scored.context[:-1]) if is_tree else 0
                pack = _Pack(scored.context[:reused], is_tree)
            pack.add(scored)
        if pack:
            yield from self._evaluate(pack)

    @torch.inference_mode()
    def _evaluate(self, pack: _Pack) -> list[tuple[Scored, Likelihood]]:
        predicting = {each: path[-len(each.text) :] for each, path in pack.paths.items()}
        nodes = sorted({node for each in predicting.values() for node in each})
        row_of = {node: row for row, node in enumerate(nodes)}
        logits = self._logits(pack, [node - pack.cached for node in nodes]).float()
        best, logprobs = logits.argmax(-1).tolist(), logits.log_softmax(-1)
        found = []
        for scored, own in predicting.items():
            rows, text = [row_of[node] for node in own], list(scored.text)
            logprob = sum(logprobs[rows, text].tolist())
            found.append((scored, Likelihood(logprob, [best[row] for row in rows] == text)))
        return found

    def _logits(self, pack: _Pack, places: list[int]) -> torch.Tensor:
        """Only at those places of its tokens, since the output layer is a model's widest."""
        model = self._model
        wanted = torch.tensor(places, device=model.device)
        is_selective = "logits_to_keep" in self._parameters
        given: dict[str, Any] = {"logits_to_keep": wanted} if is_selective else {}
        if pack.is_tree:
            cache = self._cache if pack.cached else DynamicCache()
            # A failure below would leave the cache half written.
            self._cached, self._cache = (), None
            _keep(cache, slice(pack.cached))
            given |= {
                "position_ids": torch.tensor([pack.positions], device=model.device),
                "attention_mask": pack.mask(model.dtype)[None, None].to(model.device),
                "cache": cache,
            }
        tokens = torch.tensor([pack.tokens], device=model.device)
        logits: torch.Tensor = model(tokens, use_cache=pack.is_tree, **given).logits[0]
        if pack.is_tree:
            _keep(cache, pack.last_path)
            self._cached, self._cache = pack.last, cache
        return logits if is_selective else logits[wanted]

    @torch.inference_mode()
    def _is_tree_right(self) -> bool:
        """Tries a text behind another branch. A model that ignores masks or positions fails."""
        stem, other = (5, 6, 7), Scored((5, 6, 7), tuple(range(10, 30)))
        scored = Scored(stem, (31, 32, 33))
        alone, tree = _Pack((), is_tree=False), _Pack((), is_tree=True)
        alone.add(scored)
        tree.add(other)
        tree.add(scored)
        try:
            found = self._logits(tree, tree.last_path).float()
        except Exception:  # Each architecture refuses in its own way.
            return False
        expected = self._logits(alone, alone.last_path).float()
        tolerance = max(1e-4, 4 * torch.finfo(self._model.dtype).eps)
        return bool((found - expected).norm() <= tolerance * expected.norm())


def _reach(model: Any) -> int:
    """Up to where every layer attends to all earlier tokens, by positions that mean the same."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ())
    if layers - {"full_attention", "sliding_attention"} or not model.is_backend_compatible():
        return 0
    rope = getattr(config, "rope_parameters", None) or {}
    limits = [getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size")]
    if rope.get("rope_type") == "longrope":  # Its scale follows the longest text in a call.
        limits.append(rope["original_max_position_embeddings"])
    return int(min(filter(None, limits), default=2**31))


def _keep(cache: Any, nodes: slice | list[int]) -> None:
    for layer in cache.layers:
        layer.keys, layer.values = layer.keys[:, :, nodes], layer.values[:, :, nodes]


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    """The length of their common prefix."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
