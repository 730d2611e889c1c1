"""The types that tasks, scorers, structures and trainers share: tables of words, items and problems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Codes, Indices, Mask, Scores, owners_of
from nlpstruct.structures import Structure


class Table:
    """Hashed attributes of the units of a batch, such as its words.

    `codes` has a row for each unit and a column for each name in `columns`. `offsets` gives the units
    of each member of the batch, and templates never look into another member. If the units are words,
    `words` lists each member's words for an encoder to read.
    """

    def __init__(
        self, offsets: Indices, columns: Sequence[str], codes: Codes, words: Sequence[Sequence[str]] = ()
    ) -> None:
        if codes.shape != (offsets[-1], len(columns)):
            raise ValueError(f"expected a table of shape {(offsets[-1], len(columns))}, got {codes.shape}")
        self.offsets, self.words = offsets, words
        self.columns = tuple(columns)
        self.codes = _kernel_ready(codes, np.uint32)
        self.owners = owners_of(offsets)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, column: str) -> Codes:
        return self.codes[:, self.columns.index(column)].copy()

    def extended(self, **columns: NDArray[Any]) -> "Table":
        """Return a copy with further columns."""
        rows, width = self.codes.shape
        codes = np.empty((rows, width + len(columns)), np.uint32)
        codes[:, :width] = self.codes
        for number, column in enumerate(columns.values(), width):
            codes[:, number] = column
        table = object.__new__(Table)  # The rest is shared, and already checked.
        table.offsets, table.words, table.owners = self.offsets, self.words, self.owners
        table.columns, table.codes = (*self.columns, *columns), codes
        return table


class Items:
    """The rows of a score array, such as words, arcs or spans, each described by 32-bit fields.

    `values` has a row for each name in `fields` and a column for each item. A template uses a field as
    it is (`distance`), or as a pointer into the table (`head.word`), where -1 points at nothing.
    """

    def __init__(self, table: Table, fields: Sequence[str], values: NDArray[Any]) -> None:
        if values.ndim != 2 or len(values) != len(fields):
            raise ValueError(f"expected a row of values for each of the fields {fields}")
        self.table = table
        self.fields = tuple(fields)
        self.values = _kernel_ready(values, np.int32)

    @classmethod
    def of(cls, table: Table, fields: Mapping[str, NDArray[Any]]) -> "Items":
        values = np.empty((len(fields), len(next(iter(fields.values())))), np.int32)
        for number, field in enumerate(fields.values()):
            values[number] = field
        return cls(table, list(fields), values)

    @classmethod
    def single(cls, table: Table) -> "Items":
        """Return one item without fields, for an array that the whole batch shares, such as transitions."""
        return cls(table, (), np.zeros((0, 1), np.int32))

    def __len__(self) -> int:
        return int(self.values.shape[1])


def _kernel_ready(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    """Return a contiguous and writable array, since Numba compiles a kernel anew for any other kind."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()


@dataclass(slots=True)
class Problem:
    """A batch of examples, represented as parts to be scored.

    Attributes:
        structure: the legal outputs.
        items: what the rows of each of the structure's arrays stand for.
        allowed: the parts that pruning leaves; None for all.
        compatible: the parts that agree with the examples' annotation; None if there is none.
        notes: whatever the task needs to write an answer back.
        bias: in prediction, added to the scores in units of log-probability. It must sum to 0 on every
            output that obeys the step's limits, so it changes no answer and only finds it sooner.
        given_tags: the codes (words, 2) of the UPOS and XPOS that the user gave, or 0. The small encoder
            reads them, so that they steer the analysis.
    """

    structure: Structure
    items: Mapping[str, Items]
    allowed: Mask | None = None
    compatible: Mask | None = None
    notes: Any = None
    bias: Scores | None = None
    given_tags: Codes | None = None


class Scorer(Protocol):
    def score(self, problem: Problem) -> Scores:
        """Return a new flat vector with a score for every part."""
        ...


class Trainable(Scorer, Protocol):
    """A scorer that is linear in `weights`, which a trainer changes in place."""

    weights: Any

    @property
    def unit(self) -> float:
        """The amount that one perceptron update adds to a part's score."""
        ...

    def gradient(self, problem: Problem, parts: Indices, amounts: Scores) -> tuple[Indices, Scores]:
        """Return Σ amounts[i]·features(parts[i]) as a sparse vector: distinct weight indices and values."""
        ...

    def with_weights(self, weights: Scores) -> Self: ...
