"""Plain classification."""

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.structures.base import Structure, best_in_groups, softmax_in_groups
from nlpstruct.structures.ilp import Program


class Choice(Structure):
    """Each member picks one part from its rows of `options` (rows, labels).

    A row for each member is multiclass classification; several rows of one column rank candidates.
    """

    def __init__(self, offsets: Indices, labels: int) -> None:
        super().__init__(offsets, {"options": (int(offsets[-1]), labels)})

    def groups(self) -> tuple[Indices, Indices]:
        edges = self.offsets * self.shapes["options"][1]
        return edges[:-1], edges[1:]

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        return best_in_groups(scores, *self.groups()), np.arange(self.members + 1)

    def is_legal(self, decisions: Indices) -> bool:
        return True

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        return softmax_in_groups(scores, *self.groups())

    def formulate(self, program: Program, member: int) -> None:
        start, end = (edges[member] for edges in self.groups())
        program.require(program.sum(program.choice(part) for part in range(start, end)) == 1)
