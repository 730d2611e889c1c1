"""Turning dictionaries, arrays and sparse matrices into rows of numbered features."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress, count
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from nlpstruct.arrays import offsets_of
from nlpstruct.batching import batches
from nlpstruct.errors import InputError
from nlpstruct.estimators.name_index import NameIndex
from nlpstruct.estimators.named_features import BadRow, Entries, Numbering, named_entries
from nlpstruct.estimators.scaling import centred

INTERCEPT = "(intercept)"
"""The name of feature 0, which every row has."""

_BATCH_ROWS = 1000

Place = Callable[[int], str]
"""A function that says where a row is in the user's data, as in X[3][0]."""


class Vocabulary:
    """The features that a model knows. Feature n + 1 is `keys[n]`.

    Attributes:
        keys: the features' names. Those of vectors are x0, x1 and so on.
        width: the length of the vectors, or None if the rows are dictionaries or lists of names.
        means: the numbers of the features that are centred, each with the mean that is subtracted.
    """

    def __init__(self, keys: list[str], width: int | None, means: Iterable[tuple[int, float]] = ()) -> None:
        self.keys, self.width, self.means = keys, width, list(means)
        if not all(0 < feature < len(self) for feature, _ in self.means):
            raise ValueError("a mean belongs to no feature")
        self._index = NameIndex(keys)

    def __len__(self) -> int:
        return len(self.keys) + 1

    def names(self) -> list[str]:
        return [INTERCEPT, *self.keys]

    @classmethod
    def learn(cls, blocks: Sequence[Any], place: Place, min_freq: int) -> tuple["Vocabulary", Any]:
        """Return the features that are not 0 in at least `min_freq` rows, and the matrix of all the rows."""
        width = next((block.shape[1] for block in blocks if _is_matrix(block) and block.shape[0]), None)
        numbers: dict[str, int] = defaultdict(count().__next__)
        entries = _read(
            blocks, width, lambda names: np.fromiter(map(numbers.__getitem__, names), np.int64), place
        )
        kept = np.bincount(entries.features[entries.values != 0], minlength=len(numbers)) >= min_freq
        if not kept.any():
            raise InputError(f"X has no feature that is other than 0 in at least {min_freq} of its rows")
        vocabulary = cls(list(compress(numbers, kept.tolist())), width)
        renumbered = np.where(kept, kept.cumsum() - 1, -1)[entries.features]
        return vocabulary, vocabulary._matrix(entries._replace(features=renumbered))

    def encode(self, blocks: Sequence[Any], place: Place) -> Any:
        """Return the matrix of all the blocks' rows. Features that training did not see are left out."""
        return centred(self._matrix(_read(blocks, self.width, self._index.find, place)), self.means)

    def _matrix(self, entries: Entries) -> Any:
        """Build a CSR matrix, with the intercept first in each row."""
        kept = np.flatnonzero((entries.features >= 0) & (entries.values != 0))
        starts = np.searchsorted(kept, np.concatenate([[0], entries.sizes.cumsum()]))
        features = np.insert(entries.features[kept].astype(np.int32) + 1, starts[:-1], 0)
        values = np.insert(entries.values[kept], starts[:-1], 1)
        shape = len(entries.sizes), len(self)
        return sparse.csr_matrix((values, features, starts + np.arange(len(starts))), shape)


def as_block(rows: Any, place: str) -> Any:
    """Return rows of features as an array, a CSR matrix, or a list of dictionaries or lists of names."""
    if sparse.issparse(rows):
        block = rows.tocsr()
        block.check_format()
    elif hasattr(rows, "columns"):  # A pandas DataFrame, whose columns name the features.
        return rows.to_dict("records")
    elif isinstance(rows, np.ndarray) and rows.dtype.kind in "fiub":
        block = rows
    else:
        block = as_list(rows, place, "rows of features")
        if not block or not _is_vector(block[0]):
            return block
        try:
            block = np.array(block, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{place} must hold vectors of numbers that all have one length") from None
    if block.ndim != 2:
        raise InputError(f"{place} must have the shape (rows, features), but has the shape {block.shape}")
    return block


def common_columns(X: Any, expected: list[str] | None = None) -> list[str] | None:
    """Return the columns of a DataFrame or a list of them. They must be those `expected`, in any order."""
    frames = X if isinstance(X, list | tuple) or getattr(X, "dtype", None) == np.dtype(object) else [X]
    for columns in (list(map(str, frame.columns)) for frame in frames if hasattr(frame, "columns")):
        expected = columns if expected is None else expected
        if len(set(columns)) < len(columns):
            raise InputError("X has two columns of the same name")
        if set(columns) != set(expected):
            differences = {
                "lacks": set(expected) - set(columns),
                "has the unseen": set(columns) - set(expected),
            }
            found = (f"{verb} {', '.join(sorted(names))}" for verb, names in differences.items() if names)
            raise InputError(f"the feature names should match those of training, but X {' and '.join(found)}")
    return expected


def as_list(items: Any, place: str, contents: str) -> list[Any]:
    if hasattr(items, "columns"):
        return list(items.to_numpy(object))
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable) or sparse.issparse(items):
        raise InputError(f"{place} must be a list of {contents}, not a {type(items).__name__}")
    return list(items)


def height(block: Any) -> int:
    return int(block.shape[0]) if _is_matrix(block) else len(block)


def _is_matrix(block: Any) -> bool:
    return not isinstance(block, list)


def _is_vector(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and len(row) > 0 and isinstance(row[0], Real | np.bool_)


def _read(blocks: Sequence[Any], width: int | None, number: Numbering, place: Place) -> Entries:
    """Read all blocks. Names are numbered a batch at a time, since they take far more memory than numbers."""
    pieces, first = [Entries(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))], 0
    read_batch = named_entries if width is None else _matrix_entries
    for batch in batches(filter(height, blocks), height, _BATCH_ROWS):
        for block, start in zip(batch, offsets_of(map(height, batch)).tolist(), strict=False):
            own = block.shape[1] if _is_matrix(block) else None
            if own != width:
                raise InputError(f"{place(first + start)} has {_kind(own)}, but the model has {_kind(width)}")
        try:
            pieces.append(read_batch(batch, number))
        except BadRow as error:
            raise InputError(f"{place(first + error.row)}: {error.cause}") from None
        first += len(pieces[-1].sizes)
    return Entries(*map(np.concatenate, zip(*pieces, strict=True)))


def _kind(width: int | None) -> str:
    return "named features" if width is None else f"vectors of {width} features"


def _matrix_entries(blocks: list[Any], number: Numbering) -> Entries:
    if any(map(sparse.issparse, blocks)):
        matrix = sparse.vstack([sparse.csr_matrix(block, dtype=np.float64) for block in blocks], "csr")
    else:
        matrix = sparse.csr_matrix(np.concatenate(blocks, dtype=np.float64))
    columns, inverse = np.unique(matrix.indices, return_inverse=True)
    features = number([f"x{column}" for column in columns.tolist()])
    entries = Entries(np.diff(matrix.indptr), features[inverse], matrix.data)
    entries.require_finite(lambda entry: f"in column {matrix.indices[entry]}")
    return entries
