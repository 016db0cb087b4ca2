"""Scoring a column of answers at once, where a verdict only says whether one matches a label."""

from contextlib import suppress
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic_core import from_json

from benchlock.core.documents import validated
from benchlock.scorers.base import BuiltIn, quote, quote_labels
from benchlock.scorers.built_in import scorer_class
from benchlock.scorers.guarded import target_alone
from benchlock.store.parquet import CHUNK_ROWS
from benchlock.store.plan import Component

_LABELS = pa.list_(pa.string())


class Matcher:
    """Gives the check that `BuiltIn.score` would, and reads each target once for all runs."""

    def __init__(self, scorer: BuiltIn, targets: pa.ChunkedArray) -> None:
        self._scorer, coded = scorer, targets.combine_chunks().dictionary_encode()
        self._codes, labels, expected = coded.indices.to_numpy(), [], []
        for start in range(0, len(coded.dictionary), CHUNK_ROWS):
            read = list(map(self._labels_of, _texts(coded.dictionary[start : start + CHUNK_ROWS])))
            labels.append(pa.array(read, _LABELS))
            expected.append(pa.array([each and quote_labels(each) for each in read], pa.string()))
        self._labels, self._expected = pa.concat_arrays(labels), pa.concat_arrays(expected)

    @classmethod
    def of(cls, scorer: Component, targets: pa.ChunkedArray) -> Self | None:
        """For a scorer that reads only the target. None if it has a `score` of its own."""
        kind = scorer_class(scorer.name, scorer.version or 0)
        if kind.score is not BuiltIn.score:
            return None
        return cls(validated(kind, scorer.options, "suite.yaml: scorer"), targets)

    def checks(self, answers: pa.ChunkedArray, positions: NDArray[np.int64]) -> pa.Table:
        """From parsed answers, as JSON, and the positions of their scenarios.

        Each check has the `number` of its answer. Left out are nulls, and whatever `score` would
        refuse or could not quote.
        """
        coded = answers.combine_chunks().dictionary_encode("encode")
        read = np.array([_answer_in(each) for each in _texts(coded.dictionary)], object)
        actual = pa.array([each and quote(each) for each in read], pa.string()).take(coded.indices)
        targets = self._codes[positions]
        expected = self._expected.take(targets)
        numbers = np.flatnonzero(pc.and_(actual.is_valid(), expected.is_valid()).to_numpy(False))
        labels = self._labels.take(targets[numbers])
        # An answer is held against each of its labels, and passes if any matches.
        owners = pc.list_parent_indices(labels).to_numpy()
        own = read[coded.indices.to_numpy()[numbers][owners]]
        matches = np.fromiter(map(self._scorer._matches, own, _texts(labels.flatten())), np.bool_)
        return pa.table(
            {
                "number": numbers,
                "passed": np.bincount(owners[matches], minlength=len(numbers)) > 0,
                "expected": expected.take(numbers),
                "actual": actual.take(numbers),
            }
        )

    def _labels_of(self, target: str) -> list[str] | None:
        try:
            return self._scorer._labels(target_alone(target))
        except Exception:
            return None  # `score` meets the same error, and reports it.


def _answer_in(cell: str | None) -> str | None:
    if cell and cell[0] == '"':
        with suppress(ValueError):
            return str(from_json(cell))
    return None


def _texts(cells: pa.Array) -> list[str]:
    """Several times as fast as `to_pylist`."""
    return list(cells.to_numpy(zero_copy_only=False))
