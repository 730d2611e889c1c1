"""Label vectors from an explicit list."""

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program


class Listed(Structure):
    """Each member takes one of the label vectors in `outputs` (outputs, positions).

    Arrays: `labels` (members·positions, L).
    """

    local = ("labels",)

    def __init__(self, outputs: ArrayLike, labels: int, members: int = 1) -> None:
        listed = np.asarray(outputs, np.int64)
        if listed.ndim != 2 or not listed.size or listed.min() < 0 or listed.max() >= labels:
            raise ValueError(f"expected a table of outputs whose labels run from 0 to {labels - 1}")
        # An output that is listed twice would count twice in the partition function.
        self.outputs = np.unique(listed, axis=0)
        positions = listed.shape[1]
        super().__init__(positions * np.arange(members + 1), {"labels": (members * positions, labels)})
        self._parts = self.outputs + labels * np.arange(positions)
        self._width = positions * labels

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        parts = np.empty(self.shapes["labels"][0], np.int64)
        raise_if_failed(_best_listed(scores.reshape(self.members, self._width), self._parts, parts))
        return parts, self.offsets

    def is_legal(self, decisions: Indices) -> bool:
        chosen = self.labels(decisions, "labels").reshape(self.members, 1, -1)
        return bool((chosen == self.outputs).all(2).any(1).all())

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        totals = scores.reshape(self.members, self._width)[:, self._parts].sum(2, dtype=np.float64)
        partitions = np.logaddexp.reduce(totals, axis=1)
        raise_if_failed(min(np.flatnonzero(partitions == -np.inf).tolist(), default=-1))
        uses = np.zeros((len(self._parts), self._width))
        np.put_along_axis(uses, self._parts, 1, axis=1)
        return partitions, (np.exp(totals - partitions[:, None]) @ uses).ravel()

    def formulate(self, program: Program, member: int) -> None:
        # The weights may be continuous: no label vector is a mixture of other ones.
        weights = [program.amount(1) for _ in self.outputs]
        for column, row in zip(self.outputs.T, self.rows(member), strict=True):
            for label, chosen in enumerate(self.pick_one(program, "labels", row)):
                program.require(program.sum(weights[k] for k in np.flatnonzero(column == label)) == chosen)


@kernel
def _best_listed(scores: Scores, outputs: Indices, parts: Indices) -> int:
    """Try each row of `outputs`, a list of columns of `scores` (members, positions·L), for each member."""
    members, width = scores.shape
    count, positions = outputs.shape
    for member in range(members):
        top, best = -np.inf, -1
        for output in range(count):
            total = 0.0
            for i in range(positions):
                total += scores[member, outputs[output, i]]
            if total > top:
                top, best = total, output
        if best < 0:
            return member
        for i in range(positions):
            parts[member * positions + i] = member * width + outputs[best, i]
    return -1
