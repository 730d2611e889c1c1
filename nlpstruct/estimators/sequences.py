"""The estimator for label sequences."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nlpstruct.arrays import Indices, Mask, Reals, offsets_of
from nlpstruct.errors import InputError, UsageError
from nlpstruct.estimators.base import Labels, StructuredEstimator
from nlpstruct.estimators.examples import UNKNOWN, Inputs, locate, read_labels, sorted_labels
from nlpstruct.estimators.features import as_block, as_list, height
from nlpstruct.estimators.inspection import Explanation
from nlpstruct.estimators.outputs import OutputSpace
from nlpstruct.formats.schemes import legal_transitions
from nlpstruct.learning import Settings
from nlpstruct.scoring.linear.sparse import WeightTable
from nlpstruct.structures import Chain, Hidden, Structure


@dataclass
class _Sequences(OutputSpace):
    """An example's layout is its length."""

    classes: list[Any]
    scheme: str | None
    transitions: bool
    hidden: int

    def __post_init__(self) -> None:
        self._numbers = {label: number for number, label in enumerate(self.classes)}
        self._legal_pairs = (
            None if self.scheme is None else np.array(legal_transitions(self.scheme, self.classes))
        )

    def structure(self, layouts: Sequence[int], constrained: bool) -> tuple[Structure, Mask | None]:
        structure: Structure = Chain(offsets_of(layouts), len(self.classes))
        if self.hidden > 1:
            structure = Hidden(structure, self.hidden)
        if self._legal_pairs is None or not constrained:
            return structure, None
        allowed = np.ones(structure.size, np.bool_)
        filled = np.flatnonzero(layouts)
        structure.view(allowed, "labels")[structure.offsets[filled]] &= self._legal_pairs[0, 1:]
        structure.view(allowed, "labels")[structure.offsets[filled + 1] - 1] &= self._legal_pairs[1:, 0]
        structure.view(allowed, "transitions")[:] = self._legal_pairs[1:, 1:].ravel()
        return structure, allowed

    def tables(self, features: int) -> dict[str, WeightTable]:
        return {
            name: WeightTable(features if name in ("labels", "states", "gates") else None, len(columns))
            for name, columns in self.columns().items()
        }

    def columns(self) -> dict[str, list[Any]]:
        columns = {"labels": self.classes}
        if self.transitions:
            columns["transitions"] = [f"{a} -> {b}" for a, b in product(self.classes, repeat=2)]
        if self.hidden > 1:
            states = [f"state {state}" for state in range(self.hidden)]
            links = [f"{a} -> {b}" for a, b in product(states, repeat=2)]
            columns["states"] = [f"{label}, {state}" for label, state in product(self.classes, states)]
            columns["links"] = [f"{label}, {link}" for label, link in product(self.classes, links)]
            columns |= {"gates": states, "gate_links": links}
        return columns

    def decisions(self, layout: int) -> int:
        return layout

    def choices(self, layout: int, labels: list[Any]) -> Indices:
        return np.array([self._numbers.get(label, UNKNOWN) for label in labels], np.int64)

    def labels(self, layout: int, choices: Indices) -> list[Any]:
        return [self.classes[choice] for choice in choices.tolist()]

    def marginals(self, layout: int, probabilities: Reals) -> list[dict[Any, float]]:
        rows = probabilities.reshape(layout, len(self.classes)).tolist()
        return [dict(zip(self.classes, row, strict=True)) for row in rows]


@dataclass(eq=False, repr=False, kw_only=True)
class SequenceLabeler(StructuredEstimator):
    """Labels each position of a sequence, with a linear-chain model.

    `X` is a list of sequences. Each is a list with a dictionary of features for each position, as in
    sklearn-crfsuite, or an array or sparse matrix of shape (positions, features). `y` has a list of labels
    for each sequence, with None where a label is unknown. `score` is the accuracy over positions, and
    `predict_marginals` gives a dictionary from label to probability for each position.

    Args:
        scheme: iob (which is IOB2), iob1, bioes or bilou. Only well-formed sequences are then predicted.
        transitions: whether pairs of neighbouring labels have weights.
        hidden: the number of hidden sub-states of each label.
        state_prior: the prior of pomen over hidden states: input (learned from the input) or uniform.

    `StructuredEstimator` describes the other arguments.

    Examples:
        >>> X = [[{"word": "dogs"}, {"word": "bark"}]]
        >>> SequenceLabeler().fit(X, [["N", "V"]]).predict_single(X[0])
        ['N', 'V']
    """

    scheme: str | None = None
    transitions: bool = True
    hidden: int = Settings.hidden
    state_prior: str = Settings.state_prior

    _space_type = _Sequences

    @property
    def classes_(self) -> list[Any]:
        check_is_fitted(self)
        return list(self._space.columns()["labels"])

    @property
    def transitions_(self) -> Reals:
        """The weights [label, next label], in the order of `classes_`."""
        size = len(self.classes_)
        if "transitions" not in self._scorer.tables:
            return np.zeros((size, size))
        return self._scorer.view("transitions").reshape(size, size).astype(np.float64)

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        """The same weights by (label, next label)."""
        return dict(zip(product(self.classes_, repeat=2), self.transitions_.ravel().tolist(), strict=True))

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The weights that are not 0, by (feature, label)."""
        return {(feature, label): weight for feature, label, weight in self.weights()}

    def predict_single(self, sequence: Any) -> list[Any]:
        return list(self.predict([sequence])[0])

    def predict_marginals_single(self, sequence: Any) -> list[dict[Any, float]]:
        return list(self.predict_marginals([sequence])[0])

    def explain(self, sequence: Any, position: int) -> Explanation:
        """Return the features that decide the label at one position of a sequence."""
        examples = self._examples([sequence])
        if not -examples.layouts[0] <= position < examples.layouts[0]:
            raise UsageError(f"there is no position {position} in a sequence of {examples.layouts[0]}")
        return self._explain(examples, position)

    def _as_arrays(self, marginals: Any) -> Any:
        """Return an array (positions, labels) for each sequence, in the order of `classes_`."""
        classes = self.classes_
        rows = ([[position[label] for label in classes] for position in sequence] for sequence in marginals)
        return [np.reshape(own, (-1, len(classes))) for own in rows]

    def _read_inputs(self, X: Any) -> Inputs:
        blocks = [as_block(rows, f"X[{number}]") for number, rows in enumerate(as_list(X, "X", "sequences"))]
        lengths = [height(block) for block in blocks]
        offsets = offsets_of(lengths)
        return Inputs(blocks, offsets, lengths, lambda row: "X[{}][{}]".format(*locate(offsets, row)))

    def _learn_space(self, inputs: Inputs, y: Labels, columns: list[Any] | None) -> _Sequences:
        if self.trainer == "local" and self.hidden > 1:
            raise UsageError("the local trainer has no hidden states")
        classes = sorted_labels(chain.from_iterable(y))
        return _Sequences(classes, self.scheme, bool(self.transitions), int(self.hidden))

    def _read_gold(self, space: _Sequences, layouts: list[int], y: Any) -> Labels:
        gold = read_labels(y, len(layouts))
        for number, (length, labels) in enumerate(zip(layouts, gold, strict=True)):
            if len(labels) != length:
                raise InputError(
                    f"X[{number}] has {length} positions, but y[{number}] has {len(labels)} labels"
                )
        return gold
