"""The outputs of a `ConstrainedClassifier`: a value for each label, under the declared constraints."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals
from nlpstruct.errors import UsageError
from nlpstruct.estimators.constraints import Constraint, LegalOutputs
from nlpstruct.estimators.decoding import has_output
from nlpstruct.estimators.examples import UNKNOWN, plain, sorted_labels
from nlpstruct.estimators.outputs import OutputSpace
from nlpstruct.scoring.linear.sparse import WeightTable
from nlpstruct.structures import Listed, Structure
from nlpstruct.structures.assignment import Assignment, Inequalities

_CONTRADICTION = "the constraints contradict each other: no output obeys them all"


@dataclass
class Assignments(OutputSpace):
    """An example's layout is its number of rows of features.

    Attributes:
        names, values: each label's name and its possible values.
        rows: 1 if the labels share an example's features, and else the number of labels.
        inequalities: for each, its terms as (label's column, value's number, coefficient), and its bound.
        listed: the legal outputs as numbers of values, if they are listed.
    """

    names: list[Any]
    values: list[list[Any]]
    rows: int
    inequalities: list[tuple[list[tuple[int, int, float]], float]]
    listed: list[list[int]] | None

    def __post_init__(self) -> None:
        sizes = np.array([len(values) for values in self.values])
        self._exists = np.arange(sizes.max()) < sizes[:, None]
        coefficients = np.zeros((len(self.inequalities), *self._exists.shape))
        for row, (terms, _) in zip(coefficients, self.inequalities, strict=True):
            for column, value, coefficient in terms:
                row[column, value] += coefficient
        self._system = Inequalities(coefficients, np.array([bound for _, bound in self.inequalities], float))
        self._structures: dict[int, Structure] = {}

    @classmethod
    def learn(
        cls, names: list[Any], gold: list[list[Any]], rows: int, constraints: Sequence[Constraint]
    ) -> "Assignments":
        """Collect each label's values from the data and the constraints, and number the terms."""
        lists = [constraint.outputs for constraint in constraints if isinstance(constraint, LegalOutputs)]
        listed = [output for outputs in lists for output in outputs]
        if any(len(output) != len(names) for output in listed):
            raise UsageError(f"each of the LegalOutputs needs a value for all {len(names)} labels")
        values = [_possible_values(column) for column in zip(*gold, *listed, strict=True)]
        inequalities = [
            ([(*_resolve(term, names, values), coefficient) for term, coefficient in terms], bound)
            for constraint in constraints
            for terms, bound in constraint.inequalities()
        ]
        numbered = None
        if lists:
            common = set.intersection(*({tuple(output) for output in outputs} for outputs in lists))
            numbered = sorted(
                [own.index(v) for own, v in zip(values, output, strict=True)] for output in common
            )
        space = cls(names, values, rows, inequalities, numbered)
        if not has_output(space, rows):
            raise UsageError(_CONTRADICTION)
        return space

    @property
    def is_binary(self) -> bool:
        return all(values == [0, 1] for values in self.values)

    def structure(self, layouts: Sequence[int], constrained: bool) -> tuple[Structure, Mask | None]:
        members = len(layouts)
        if members not in self._structures:
            self._structures[members] = self._new_structure(members)
        return self._structures[members], None if self._exists.all() else np.tile(
            self._exists.ravel(), members
        )

    def _new_structure(self, members: int) -> Structure:
        if self.listed is None:
            return Assignment(self._system, members)
        outputs = np.array(self.listed, np.int64).reshape(-1, len(self.names))
        legal = outputs[self._system.hold(outputs)]
        if not len(legal):
            raise UsageError(_CONTRADICTION)
        return Listed(legal, self._exists.shape[1], members)

    def tables(self, features: int) -> dict[str, WeightTable]:
        return {"labels": WeightTable(features, self._exists.size, self.rows)}

    def columns(self) -> dict[str, list[Any]]:
        width = self._exists.shape[1]
        padded = ([*values, *[None] * (width - len(values))] for values in self.values)
        return {
            "labels": [(name, v) for name, values in zip(self.names, padded, strict=True) for v in values]
        }

    def decisions(self, layout: int) -> int:
        return len(self.names)

    def choices(self, layout: int, labels: list[Any]) -> Indices:
        pairs = zip(self.values, labels, strict=True)
        return np.array([values.index(label) if label in values else UNKNOWN for values, label in pairs])

    def labels(self, layout: int, choices: Indices) -> list[Any]:
        return [values[choice] for values, choice in zip(self.values, choices.tolist(), strict=True)]

    def marginals(self, layout: int, probabilities: Reals) -> Reals:
        return probabilities.reshape(self._exists.shape)


def column_of(label: Any, names: list[Any]) -> int:
    """Return the column of a label, which is given by its name or by that number."""
    if label in names:
        return names.index(label)
    if isinstance(label, Integral) and 0 <= int(label) < len(names):
        return int(label)
    cause = f"the labels are {', '.join(map(repr, names))}; `labels` or the columns of a DataFrame name them"
    raise UsageError(f"unknown label {label!r}: {cause}")


def _possible_values(column: Sequence[Any]) -> list[Any]:
    """A binary label has both values, even if the data shows only one."""
    seen = sorted_labels(column)
    if set(seen) <= {0, 1}:
        kind = type(seen[0]) if seen else int
        return [kind(0), kind(1)]
    return seen


def _resolve(term: Any, names: list[Any], values: list[list[Any]]) -> tuple[int, int]:
    """Return a term's column and the number of its value. A new value is added to the label's values."""
    label, value = term if isinstance(term, tuple) else (term, 1)
    column = column_of(label, names)
    own = values[column]
    if not isinstance(term, tuple) and own != [0, 1]:
        raise UsageError(f"the label {label!r} is not binary, so name a value too, as in {(label, own[0])!r}")
    if value not in own:
        # This may be a typing mistake, but a fold of cross-validation can also lack a rare value.
        message = f"a constraint names the value {value!r}, which the label {label!r} never has in y"
        warnings.warn(message, stacklevel=5)
        own.append(plain(value))
    return column, own.index(value)
