"""A data set in the engine's terms: rows of features, grouped into examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.errors import InputError
from nlpstruct.estimators.features import Place, as_list
from nlpstruct.scoring.linear.sparse import SparseRows

UNKNOWN = -1


class Inputs(NamedTuple):
    """The user's X, before its features are numbered.

    Attributes:
        blocks: the rows of features of all examples, in any number of blocks.
        offsets: the rows that belong to each example.
        layouts: for each example, whatever else the estimator needs to build its structure.
    """

    blocks: list[Any]
    offsets: Indices
    layouts: list[Any]
    place: Place


@dataclass(frozen=True)
class Examples:
    """`Inputs` with the rows as one CSR matrix."""

    matrix: Any
    offsets: Indices
    layouts: list[Any]

    def __len__(self) -> int:
        return len(self.layouts)

    def rows(self, numbers: Sequence[int]) -> SparseRows:
        """Return the rows of the examples with these numbers."""
        matrix, ranges = self.matrix, []
        sizes = [np.zeros(1, np.int64)]
        for number in numbers:
            starts = matrix.indptr[self.offsets[number] : self.offsets[number + 1] + 1]
            ranges.append(slice(starts[0], starts[-1]))
            sizes.append(starts[1:] - starts[:-1])
        features = np.concatenate([matrix.indices[entries] for entries in ranges], dtype=np.int32)
        values = np.concatenate([matrix.data[entries] for entries in ranges], dtype=np.float32)
        return SparseRows(np.concatenate(sizes).cumsum(), features, values)


class RaggedList(list[list[Any]]):
    """Lists of any lengths. If those differ, NumPy sees an array of lists, as `cross_val_predict` needs."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if len(set(map(len, self))) == 1:
            return np.array(list(self), dtype)
        return np.fromiter(self, object, len(self))


def locate(offsets: Indices, row: int) -> tuple[int, int]:
    """Return the example that a row belongs to, and the row's position within it."""
    example = int(np.searchsorted(offsets, row, "right")) - 1
    return example, row - int(offsets[example])


def read_labels(y: Any, examples: int | None = None, name: str = "y") -> list[list[Any]]:
    """Return a list of labels for each example. Each is a plain string, number or boolean, or None."""
    rows = as_list(y.toarray() if hasattr(y, "toarray") else y, name, "lists of labels")
    if examples is not None and len(rows) != examples:
        raise InputError(f"X has {examples} examples, but y has {len(rows)}")
    labels = []
    for number, row in enumerate(rows):
        own = [plain(label) for label in as_list(row, f"{name}[{number}]", "labels")]
        for position, label in enumerate(own):
            if label is None or isinstance(label, str):
                continue
            if not isinstance(label, Real) or not isfinite(label):
                cause = "a label is a string or a number, and None if it is unknown"
                shown = "NaN" if isinstance(label, float) and np.isnan(label) else repr(label)
                raise InputError(f"{name}[{number}][{position}] is {shown}; {cause}")
        labels.append(own)
    return labels


def plain(value: Any) -> Any:
    """Return a NumPy scalar as a Python one."""
    return value.item() if isinstance(value, np.generic) else value


def sorted_labels(labels: Any) -> list[Any]:
    return sorted(set(labels) - {None}, key=lambda label: (isinstance(label, str), label))
