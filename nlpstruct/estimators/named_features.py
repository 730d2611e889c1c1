"""Reading features from dictionaries and lists, under the names that CRFsuite gives them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Reals

_LARGEST = 1e30
# The concrete types come first, since checking for an abstract one is slow.
_NUMBERS = bool, float, int, np.bool_, Real
_DICTIONARIES = dict, Mapping
_LISTS = list, tuple, set, frozenset, np.ndarray

Numbering = Callable[[list[str]], Indices]
"""A function that returns the number of each name, or -1 for one that it does not know."""


class Entries(NamedTuple):
    """The number of entries in each row, and each entry's feature and value. Feature -1 is an unknown one."""

    sizes: Indices
    features: Indices
    values: Reals

    def require_finite(self, describe: Callable[[int], str]) -> None:
        """Raise `BadRow` for NaN, or a value so large that scores would overflow."""
        bad = np.flatnonzero(~(np.abs(self.values) < _LARGEST))
        if len(bad):
            value = "NaN" if np.isnan(self.values[bad[0]]) else self.values[bad[0]]
            cause = f"the feature {describe(int(bad[0]))} is {value}; it must be a number below {_LARGEST:g}"
            raise BadRow(cause, int(np.searchsorted(self.sizes.cumsum(), bad[0], "right")))


@dataclass
class BadRow(Exception):
    """A row that cannot be read, counted within its batch."""

    cause: str
    row: int = 0


def named_entries(blocks: Iterable[Iterable[Any]], number: Numbering) -> Entries:
    """Flatten rows of features. {"a": "b"} and {"a": ["b"]} both give the feature "a:b" the value 1."""
    names: list[str] = []
    reals: dict[int, Any] = {}
    ends = [0]
    for row in chain.from_iterable(blocks):
        try:
            _flatten(row, "", names, reals)
        except BadRow as error:
            raise BadRow(error.cause, len(ends) - 1) from None
        ends.append(len(names))
    values = np.ones(len(names))
    values[np.fromiter(reals, np.int64)] = np.fromiter(reals.values(), np.float64)
    entries = Entries(np.diff(ends), number(names), values)
    entries.require_finite(lambda entry: repr(names[entry]))
    return entries


def _flatten(row: Any, prefix: str, names: list[str], reals: dict[int, Any]) -> None:
    """Append the features' names, and put each value that is a number into `reals`, by its position."""
    if isinstance(row, _DICTIONARIES):
        for key, value in row.items():
            if isinstance(value, str):
                names.append(f"{prefix}{key}:{value}")
            elif value is False:
                continue
            elif isinstance(value, _NUMBERS):
                reals[len(names)] = value
                names.append(f"{prefix}{key}")
            elif isinstance(value, bytes):
                _flatten([value], f"{prefix}{key}:", names, reals)
            elif isinstance(value, (*_DICTIONARIES, *_LISTS)):
                _flatten(value, f"{prefix}{key}:", names, reals)
            else:
                cause = "a value must be a string, a boolean, a number, a dictionary or a list"
                raise BadRow(f"the feature '{prefix}{key}' is {value!r}; {cause}")
    elif isinstance(row, _LISTS):
        # A set is sorted, so that training does not depend on the process's hash seed.
        for name in sorted(row, key=repr) if isinstance(row, (set, frozenset)) else row:
            if isinstance(name, str):
                names.append(prefix + name)
            elif isinstance(name, bytes):
                names.append(prefix + name.decode(errors="backslashreplace"))
            else:
                where = f"the list '{prefix[:-1]}'" if prefix else "the list of features"
                cause = "a list holds names, so give a vector as {str(i): x for i, x in enumerate(vector)}"
                raise BadRow(f"{where} holds {name!r}; {cause}")
    else:
        raise BadRow(f"expected a dictionary of features, a list of names or a vector, not {row!r}")
