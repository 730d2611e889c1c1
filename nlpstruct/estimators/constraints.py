"""The constraints that users declare for a `ConstrainedClassifier`.

A *term* says that a label has a value. It is a label's name or column, for "this label is 1", or a pair
(label, value).
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

from nlpstruct.errors import UsageError
from nlpstruct.estimators.examples import read_labels

Inequality = tuple[list[tuple[Any, float]], float]
"""Terms with their coefficients, and an upper bound on the sum of the coefficients of the terms that hold."""


class Constraint(ABC):
    @abstractmethod
    def inequalities(self) -> list[Inequality]: ...

    @abstractmethod
    def arguments(self) -> list[Any]:
        """Return the constructor's arguments as JSON values."""


@dataclass(init=False)
class AtMostOne(Constraint):
    """At most one of the terms holds."""

    terms: list[Any]

    def __init__(self, *terms: Any) -> None:
        """Take the terms one by one, or as one list."""
        self.terms = list(terms[0] if len(terms) == 1 and isinstance(terms[0], list | range | set) else terms)
        if len(self.terms) < 2:
            raise UsageError("AtMostOne needs at least two terms, as in AtMostOne('cat', 'dog')")
        self.terms = [_term(term) for term in self.terms]

    def inequalities(self) -> list[Inequality]:
        return [([(term, 1) for term in dict.fromkeys(self.terms)], 1)]

    def arguments(self) -> list[Any]:
        return self.terms


@dataclass
class _Pair(Constraint):
    first: Any
    second: Any

    def __post_init__(self) -> None:
        self.first, self.second = _term(self.first), _term(self.second)

    def arguments(self) -> list[Any]:
        return [self.first, self.second]


class Implies(_Pair):
    """If the first term holds, so does the second."""

    def inequalities(self) -> list[Inequality]:
        return [([(self.first, 1), (self.second, -1)], 0)]


class Excludes(_Pair):
    """The two terms do not both hold."""

    def inequalities(self) -> list[Inequality]:
        return [([(self.first, 1), (self.second, 1)], 1)]


@dataclass
class Linear(Constraint):
    """The coefficients of the terms that hold sum to at most `at_most`, and to at least `at_least`."""

    coefficients: Mapping[Any, float]
    at_most: float | None = None
    at_least: float | None = None

    def __post_init__(self) -> None:
        pairs = self.coefficients.items() if isinstance(self.coefficients, Mapping) else self.coefficients
        self.coefficients = {_term(term): coefficient for term, coefficient in pairs}
        bounds = [bound for bound in (self.at_most, self.at_least) if bound is not None]
        if not bounds:
            raise UsageError("Linear needs at_most or at_least, as in Linear({'a': 2, 'b': 3}, at_most=4)")
        for number in (*self.coefficients.values(), *bounds):
            if not isinstance(number, Real) or not isfinite(number):
                raise UsageError(
                    f"the coefficients and bounds of Linear must be finite numbers, not {number!r}"
                )

    def inequalities(self) -> list[Inequality]:
        return [
            (
                [(term, sign * float(coefficient)) for term, coefficient in self.coefficients.items()],
                sign * float(bound),
            )
            for sign, bound in ((1, self.at_most), (-1, self.at_least))
            if bound is not None
        ]

    def arguments(self) -> list[Any]:
        return [list(self.coefficients.items()), self.at_most, self.at_least]


@dataclass
class LegalOutputs(Constraint):
    """The output is one of these rows, each of which has a value for every label."""

    outputs: Sequence[Sequence[Any]]

    def __post_init__(self) -> None:
        self.outputs = read_labels(self.outputs, name="LegalOutputs")
        if not self.outputs or any(None in row for row in self.outputs):
            raise UsageError("LegalOutputs needs at least one output, and a value for every label of each")

    def inequalities(self) -> list[Inequality]:
        return []

    def arguments(self) -> list[Any]:
        return [self.outputs]


KINDS = {kind.__name__: kind for kind in (AtMostOne, Implies, Excludes, Linear, LegalOutputs)}


def _term(term: Any) -> Any:
    if not isinstance(term, tuple | list):
        return term
    if len(term) != 2:
        raise UsageError(f"a term is a label, or a pair of a label and its value, not {term!r}")
    return tuple(term)
