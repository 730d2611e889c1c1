"""The arguments of a predicate, under declared constraints."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Mask, Reals, Scores, offsets_of
from nlpstruct.decoders.distribution import Distribution, Layout
from nlpstruct.errors import InputError, UsageError
from nlpstruct.roles import is_core, split_label
from nlpstruct.structures import (
    AtMostOne,
    Constrained,
    Excludes,
    Implies,
    RequiresEarlier,
    Rule,
    Rules,
    SpanSet,
)


def role_constraints(
    labels: Collection[str], core: Collection[str] | None = None, unlinked: Collection[str] = ()
) -> list[Rule]:
    """Return PropBank's constraints: a core role appears once, `R-X` needs an `X`, and `C-X` an earlier one.

    Args:
        labels: the names of the roles.
        core: those that appear at most once. By default the numbered ones.
        unlinked: the prefixes, of `R-` and `C-`, that need no other argument.

    Examples:
        >>> list(map(str, role_constraints(["O", "ARG0", "R-ARG0"])))
        ['ARG0 appears at most once', 'R-ARG0 needs ARG0']
    """
    rules: list[Rule] = []
    for label in labels:
        prefix, role = split_label(label)
        if is_core(label) if core is None else label in core:
            rules.append(AtMostOne(label))
            if label.endswith("-DSP") and label[:-4] in labels:  # Direct speech is one way to fill a role.
                rules.append(Excludes(label, label[:-4]))
        if prefix == "R-" and prefix not in unlinked:
            rules.append(Implies(label, role))
        if prefix == "C-" and prefix not in unlinked:
            rules.append(RequiresEarlier(label, role))
    return rules


class _ExactlyConstrained(Constrained):
    """Its marginals obey every rule, and not only `AtMostOne`."""

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        assert isinstance(self.base, SpanSet)
        if all(isinstance(rule, AtMostOne) for rule in self.rules.rules):
            return super().sum_over(scores)
        return self.base.sum_under_all(scores, self.rules.rules)


class RoleSets(Distribution):
    """The ways to label one predicate's candidate spans, such that no two arguments overlap.

    Args:
        scores: scores[candidate, label], of shape (candidates, labels) or (batch, candidates, labels). Label
            0 says that a candidate is no argument.
        spans: each candidate's start and exclusive end, in any order, along a last axis of size 2.
        lengths: each example's number of candidates.
        mask: the candidates that each example has, in place of `lengths`.
        constraints: any of `AtMostOne`, `Implies`, `RequiresEarlier` and `Excludes`.
        labels: the names by which the constraints call the labels. By default their numbers.

    An output is each candidate's label, with -1 for padding. Decoding is always exact, and so are sums, for
    which the constraints may restrict at most 12 labels whose scores are above -inf.

    Examples:
        >>> RoleSets([[0, 2], [0, 3]], [[0, 1], [2, 4]], constraints=[AtMostOne(1)]).best().tolist()
        [0, 1]
    """

    def __init__(
        self,
        scores: ArrayLike,
        spans: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
        constraints: Iterable[Rule] = (),
        labels: Sequence[Hashable] | None = None,
    ) -> None:
        super().__init__(scores, lengths, mask, "scores", ("candidates", "labels"))
        count = self._arrays[0].shape[2]
        names = range(count) if labels is None else labels
        if not count or len(names) != count:
            raise InputError(
                f"scores has {count} labels, but there must be one for each of {len(names)} names"
            )
        self._rules = _numbered(constraints, names)
        extents, shape = np.asarray(spans), (*self._mask.shape, 2)
        if extents.shape != shape[not self._batched :] or (extents.size and extents.dtype.kind not in "iu"):
            raise InputError(f"spans must be whole numbers of shape {shape[not self._batched :]}")
        self._starts, self._ends = np.moveaxis(extents.astype(np.int64).reshape(shape), 2, 0)
        if (self._mask & ((self._starts < 0) | (self._ends <= self._starts))).any():
            raise InputError("each span needs a start of at least 0, and a later end")

    def _layout(self, examples: Indices) -> Layout:
        mask, labels = self._mask[examples], self._arrays[0].shape[2]
        members, candidates = np.nonzero(mask)
        rows = examples[members] * mask.shape[1] + candidates
        rows = rows[np.lexsort((self._starts.ravel()[rows], members))]
        spans = SpanSet(
            offsets_of(mask.sum(1).tolist()), self._starts.flat[rows], self._ends.flat[rows], labels
        )
        sources = np.add.outer(rows * labels, np.arange(labels)).ravel()
        return Layout(_ExactlyConstrained(spans, self._rules), sources, examples)

    def _output(self, example: int, cells: tuple[Indices, ...]) -> Indices:
        return self._at_positions(example, *cells)

    def _compatible(self, annotation: Any) -> list[Mask]:
        return [self._choices(annotation, "the labels", self._arrays[0].shape[2])]


def _numbered(constraints: Iterable[Rule], names: Sequence[Hashable]) -> Rules:
    rules, columns = list(constraints), {name: column for column, name in enumerate(names)}
    for rule in rules:
        if not isinstance(rule, AtMostOne | Implies | RequiresEarlier | Excludes):
            raise UsageError(f"{rule!r} is none of the constraints of nlpstruct.decoders")
        for label in rule.labels:
            if not columns.get(label):
                raise UsageError(f"the constraint '{rule}' names {label!r}, which is no argument's label")
    return Rules(rules).numbered(columns)
