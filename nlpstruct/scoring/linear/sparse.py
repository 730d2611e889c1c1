"""A linear scorer over real-valued features that are numbered by a vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, Scores, offsets_of
from nlpstruct.compiling import kernel
from nlpstruct.scoring.items import Problem
from nlpstruct.scoring.linear.hashing import sum_duplicates


class SparseRows(NamedTuple):
    """A matrix in compressed sparse row form. Row r holds the entries from starts[r] to starts[r + 1]."""

    starts: Indices
    features: NDArray[np.int32]
    values: Scores


_CONSTANT = SparseRows(np.arange(2), np.zeros(1, np.int32), np.ones(1, np.float32))


@dataclass(slots=True, kw_only=True)
class SparseProblem(Problem):
    """A problem whose decisions are described by `rows`. Their features must lie within the scorer's."""

    rows: SparseRows


class WeightTable(NamedTuple):
    """The shape of the weights that score one array of a structure.

    Attributes:
        features: the size of the vocabulary, or None for an array that the batch shares, such as transitions.
        columns: the number of weights for each feature.
        turns: with more than one, the rows take turns at using one of that many equal ranges of the columns.
    """

    features: int | None
    columns: int
    turns: int = 1

    @property
    def size(self) -> int:
        return (self.features or 1) * self.columns


class SparseScorer:
    """Scores a part by the dot product of its row's features with its column's weights."""

    def __init__(self, tables: Mapping[str, WeightTable], unit: float, weights: Scores | None = None) -> None:
        self.tables = dict(tables)
        self.unit = unit
        offsets = offsets_of(table.size for table in tables.values()).tolist()
        self.starts = dict(zip(tables, offsets, strict=False))
        self.weights = np.zeros(offsets[-1], np.float32) if weights is None else weights
        if self.weights.shape != (offsets[-1],) or self.weights.dtype != np.float32:
            raise ValueError(f"expected {offsets[-1]} weights, as 32-bit floats")

    def with_weights(self, weights: Scores) -> "SparseScorer":
        return SparseScorer(self.tables, self.unit, weights)

    def view(self, name: str) -> Scores:
        """Return an array's weights, with a row for each feature."""
        start, table = self.starts[name], self.tables[name]
        return self.weights[start : start + table.size].reshape(-1, table.columns)

    def score(self, problem: Problem) -> Scores:
        """Return the score of every part. Arrays without weights score zero."""
        scores = np.zeros(problem.structure.size, np.float32)
        for name, table in self.tables.items():
            out = problem.structure.view(scores, name).reshape(-1, table.columns // table.turns)
            _multiply(*self._rows(problem, name), self.view(name), table.turns, out)
        return scores

    def gradient(self, problem: Problem, parts: Indices, amounts: Scores) -> tuple[Indices, Scores]:
        """Return Σ amounts[i]·features(parts[i]), as distinct indices into the weights and their values."""
        terms = []
        for name, table in self.tables.items():
            layout = problem.structure.starts[name], self.starts[name], table.columns, table.turns
            terms.append(_list_terms(*self._rows(problem, name), parts, amounts, *layout))
        indices, values = map(np.concatenate, zip(*terms, strict=True))
        count = sum_duplicates(indices, values, np.full(2 << len(indices).bit_length(), -1, np.int32))
        return indices[:count], values[:count]

    def _rows(self, problem: Problem, name: str) -> SparseRows:
        assert isinstance(problem, SparseProblem)
        table = self.tables[name]
        rows = _CONSTANT if table.features is None else problem.rows
        height, width = problem.structure.shapes[name]
        if (len(rows.starts) - 1) * table.columns != height * width * table.turns:
            raise ValueError(f"the features and weights of {name!r} do not fit the structure's array")
        return rows


@kernel
def _multiply(
    starts: Indices, features: NDArray[np.int32], values: Scores, weights: Scores, turns: int, out: Scores
) -> None:
    """out[row, c] += Σ value·weights[feature, c + the first column of the row's turn]; O(entries·width)."""
    width = out.shape[1]
    for row in range(len(out)):
        first, sums = row % turns * width, out[row]
        for entry in range(starts[row], starts[row + 1]):
            value, own = values[entry], weights[features[entry], first:]
            for column in range(width):
                sums[column] += value * own[column]


@kernel
def _list_terms(
    starts: Indices,
    features: NDArray[np.int32],
    values: Scores,
    parts: Indices,
    amounts: Scores,
    first_part: int,
    first_weight: int,
    columns: int,
    turns: int,
) -> tuple[Indices, Scores]:
    """Return a weight's index and amount·value, for each feature of each part that lies in this array."""
    width, count = columns // turns, 0
    rows = (parts - first_part) // width
    for row in rows:
        if 0 <= row < len(starts) - 1:
            count += starts[row + 1] - starts[row]
    indices, terms, count = np.empty(count, np.int64), np.empty(count, np.float32), 0
    for i, row in enumerate(rows):
        if 0 <= row < len(starts) - 1:
            column = first_weight + (parts[i] - first_part) % columns
            for entry in range(starts[row], starts[row + 1]):
                indices[count] = column + np.int64(features[entry]) * columns
                terms[count] = amounts[i] * values[entry]
                count += 1
    return indices, terms
