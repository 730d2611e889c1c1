"""What a task tells a scorer about the rows of a score array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Codes, Indices, owners_of


class Table:
    """Coded attributes of the units of a batch, such as its words.

    `codes` has a row for each unit and a column for each name in `columns`. `offsets` gives the units
    of each member; templates never look across those borders. `words` has each member's words, if the
    units are words, for an encoder to read.
    """

    def __init__(
        self, offsets: Indices, columns: Sequence[str], codes: Codes, words: Sequence[Sequence[str]] = ()
    ) -> None:
        if codes.shape != (offsets[-1], len(columns)):
            raise ValueError(f"expected a table of shape {(offsets[-1], len(columns))}, got {codes.shape}")
        self.offsets, self.words = offsets, words
        self.columns = tuple(columns)
        self.codes = np.require(codes, np.uint32, ("C", "W"))
        self.owners = owners_of(offsets)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, column: str) -> Codes:
        return self.codes[:, self.columns.index(column)].copy()

    def extended(self, **columns: NDArray[Any]) -> "Table":
        codes = np.empty((len(self), len(self.columns) + len(columns)), np.uint32)
        codes[:, : len(self.columns)] = self.codes
        for number, column in enumerate(columns.values(), len(self.columns)):
            codes[:, number] = column
        return Table(self.offsets, (*self.columns, *columns), codes, self.words)


class Items:
    """The things to be scored, such as words, arcs or spans, each described by 32-bit fields.

    `values` has a row for each name in `fields` and a column for each item. A template uses a field as
    it is (`distance`), or as a pointer into the table (`head.word`), where -1 points at nothing.
    """

    def __init__(self, table: Table, fields: Sequence[str], values: NDArray[Any]) -> None:
        if values.ndim != 2 or len(values) != len(fields):
            raise ValueError(f"expected a row of values for each of the fields {fields}")
        self.table = table
        self.fields = tuple(fields)
        self.values = np.require(values, np.int32, ("C", "W"))

    @classmethod
    def of(cls, table: Table, fields: Mapping[str, NDArray[Any]]) -> "Items":
        return cls(table, list(fields), np.array([field.astype(np.int32) for field in fields.values()]))

    @classmethod
    def single(cls, table: Table) -> "Items":
        """One item with nothing to say: the row of an array that the batch shares."""
        return cls(table, (), np.zeros((0, 1), np.int32))

    def __len__(self) -> int:
        return int(self.values.shape[1])
