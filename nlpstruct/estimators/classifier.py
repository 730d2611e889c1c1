"""The estimator for several labels under declared constraints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from nlpstruct.errors import InputError, UsageError
from nlpstruct.estimators.assignments import Assignments, column_of
from nlpstruct.estimators.base import Labels, StructuredEstimator
from nlpstruct.estimators.constraints import KINDS, Constraint
from nlpstruct.estimators.examples import Examples, Inputs, plain, read_labels
from nlpstruct.estimators.features import Vocabulary, as_block, height
from nlpstruct.estimators.inspection import Explanation, Weight


@dataclass(eq=False, repr=False)
class ConstrainedClassifier(StructuredEstimator):
    """Predicts several labels for each example, such that they obey the constraints.

    `X` has a row of features for each example: it is an array, a sparse matrix, a DataFrame or a list of
    dictionaries. An array of shape (examples, labels, features) gives each label its own vector. `y` has the
    shape (examples, labels). A label is binary or has any other values, and is None where it is unknown.
    `score` is the share of examples whose known labels are all right.

    Args:
        constraints: any of `AtMostOne`, `Implies`, `Excludes`, `Linear` and `LegalOutputs`.
        labels: the names of the columns of `y`. By default they are a DataFrame's columns, or else numbers.

    `StructuredEstimator` describes the other arguments.

    Examples:
        >>> from nlpstruct.estimators import AtMostOne
        >>> model = ConstrainedClassifier([AtMostOne("cat", "dog")], labels=["cat", "dog"])
        >>> model.fit([{"purrs": 1}, {"barks": 1}], [[1, 0], [0, 1]]).predict([{"barks": 1}]).tolist()
        [[0, 1]]
    """

    constraints: Sequence[Constraint] = ()
    labels: Sequence[Any] | None = None

    _space_type = Assignments

    @property
    def labels_(self) -> list[Any]:
        """The names of the labels."""
        return list(self._assignments.names)

    @property
    def classes_(self) -> list[Any]:
        """An array of each label's possible values."""
        return [_array([values])[0] for values in self._assignments.values]

    def predict_marginals(self, X: Any) -> Any:
        """Return the probability (examples, labels) that each label is 1, if all labels are binary.

        Otherwise return an array (examples, values) for each label, in the order of `classes_`.
        """
        space = self._assignments
        shape = -1, len(space.values), max(map(len, space.values))
        table = np.array(super().predict_marginals(X)).reshape(shape)
        if space.is_binary:
            return table[:, :, 1]
        return [table[:, column, : len(values)] for column, values in enumerate(space.values)]

    def weights(self, label: Any = None, top: int | None = None) -> list[Weight]:
        """Return rows of (feature, (label, value), weight), largest in size first.

        `label` selects one such pair. A binary label's name stands for its value 1.
        """
        if label is not None and not isinstance(label, tuple):
            label = self.labels_[column_of(label, self.labels_)], 1
        return super().weights(label, top)

    def explain(self, example: Any, label: Any) -> Explanation:
        """Return the features that decide one label of an example, which is one row of an `X`."""
        column = column_of(label, self.labels_)
        if sparse.issparse(example):
            X = example.reshape(1, -1)
        elif hasattr(example, "to_dict"):  # A row of a DataFrame.
            X = example if hasattr(example, "columns") else [example.to_dict()]
        else:
            X = example[None] if isinstance(example, np.ndarray) else [example]
        return self._explain(self._examples(X), column)

    @property
    def _assignments(self) -> Assignments:
        check_is_fitted(self)
        assert isinstance(self._space, Assignments)
        return self._space

    def _read_inputs(self, X: Any) -> Inputs:
        if isinstance(X, list) and X and isinstance(X[0], np.ndarray) and X[0].ndim == 2:
            X = np.stack(X)
        if isinstance(X, np.ndarray) and X.ndim == 3:
            examples, rows, features = X.shape
            block = as_block(X.reshape(examples * rows, features), "X")
            offsets = rows * np.arange(examples + 1)
            return Inputs([block], offsets, [rows] * examples, lambda row: f"X[{row // rows}][{row % rows}]")
        block = as_block(X, "X")
        return Inputs([block], np.arange(height(block) + 1), [1] * height(block), "X[{}]".format)

    def _encode(self, X: Any, vocabulary: Vocabulary, space: Assignments) -> Examples:
        examples = super()._encode(X, vocabulary, space)
        if examples.layouts and examples.layouts[0] != space.rows:
            cause = f"X has {examples.layouts[0]} rows of features for each example"
            raise InputError(f"{cause}, but the model has {space.rows}")
        return examples

    def _learn_space(self, inputs: Inputs, y: Labels, columns: list[Any] | None) -> Assignments:
        given = columns if self.labels is None else self.labels
        names = list(range(len(y[0]))) if given is None else [plain(name) for name in given]
        if len(set(names)) < len(names) or not all(isinstance(name, str | int) for name in names):
            raise UsageError(f"the names of the labels must be distinct strings or numbers, not {names}")
        _check_widths(y, len(names))
        if inputs.layouts[0] not in (1, len(names)):
            raise InputError(
                f"X has {inputs.layouts[0]} vectors for each example, but y has {len(names)} labels"
            )
        return Assignments.learn(names, y, inputs.layouts[0], self._constraint_list())

    def _read_gold(self, space: Assignments, layouts: list[int], y: Any) -> Labels:
        columns = list(getattr(y, "columns", ()))
        if columns and set(columns) == set(space.names):
            y = y[space.names]
        gold = read_labels(y, len(layouts))
        _check_widths(gold, len(space.names))
        return gold

    def _present(self, labels: Labels) -> Any:
        return _array(labels).reshape(len(labels), len(self.labels_))

    def _judged(self, gold: list[Any], predicted: list[Any]) -> list[bool]:
        known = super()._judged(gold, predicted)
        return [all(known)] if known else []

    def __sklearn_tags__(self) -> Any:
        """It is not tagged as a classifier, whose splitters and scorers would fail on unknown labels."""
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.three_d_array = tags.input_tags.sparse = True
        return tags

    def _constraint_list(self) -> list[Constraint]:
        given: Any = self.constraints or ()
        constraints = list(given) if isinstance(given, list | tuple) else [given]
        for constraint in constraints:
            if not isinstance(constraint, Constraint):
                raise UsageError(f"{constraint!r} is not a constraint: use {', '.join(KINDS)}")
        return constraints

    def _parameters_as_json(self) -> dict[str, Any]:
        constraints = [[type(own).__name__, own.arguments()] for own in self._constraint_list()]
        labels = None if self.labels is None else list(self.labels)
        return super()._parameters_as_json() | {"constraints": constraints, "labels": labels}

    @classmethod
    def _from_json(cls, parameters: Mapping[str, Any]) -> Self:
        constraints = [KINDS[kind](*arguments) for kind, arguments in parameters["constraints"]]
        return cls(**{**parameters, "constraints": constraints})


def _check_widths(gold: Labels, width: int) -> None:
    for number, labels in enumerate(gold):
        if len(labels) != width:
            raise InputError(f"y[{number}] has {len(labels)} labels, but there must be {width}")


def _array(rows: Labels) -> Any:
    """Return an array that keeps strings and numbers apart."""
    is_text = {isinstance(value, str) for row in rows for value in row}
    return np.array(rows, object if len(is_text) > 1 else None)
