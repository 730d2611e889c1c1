"""A structure under declared constraints."""

from itertools import pairwise

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, apply_mask, offsets_of
from nlpstruct.errors import OutOfTime
from nlpstruct.structures.base import Structure, join_parts
from nlpstruct.structures.ilp import TIME_LIMIT, Program
from nlpstruct.structures.rules import Rules


class Constrained(Structure):
    """The outputs of `base` in which each member's labels obey `rules`, and that use only `legal` parts.

    The labels are the chosen columns of the base's first array, in the order of its rows.

    Decoding is exact. The base decodes first, and a member that obeys the rules is done. Otherwise
    the violated rules are added to the base's dynamic program, round by round, as far as it supports
    them, and the integer linear program decides the rest, within `seconds`.
    """

    def __init__(
        self, base: Structure, rules: Rules, legal: Mask | None = None, seconds: float = TIME_LIMIT
    ) -> None:
        super().__init__(base.offsets, base.shapes)
        self.base = base
        self.rules = rules
        self.legal = legal
        self.seconds = seconds
        self.local = base.local
        self._label_array = next(iter(base.shapes))
        if self._label_array not in base.local:
            raise TypeError(f"{type(base).__name__} has no sequence of labels to constrain")

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        scores = apply_mask(self.legal, scores)
        parts, bounds, unchecked = self.base.decode_under(scores, self.rules)
        solved = {}
        for member in unchecked:
            _, labels = self.cells(np.sort(parts[bounds[member] : bounds[member + 1]]), self._label_array)
            if self.rules.broken(labels.tolist()):
                solved[member] = self._solve_member(scores, member)
        if not solved:
            return parts, bounds
        pieces = [solved[m] if m in solved else parts[bounds[m] : bounds[m + 1]] for m in range(self.members)]
        return join_parts(pieces), offsets_of(map(len, pieces))

    def is_legal(self, decisions: Indices) -> bool:
        labels = self.labels(decisions, self._label_array).tolist()
        if any(self.rules.broken(labels[first:end]) for first, end in pairwise(self.offsets.tolist())):
            return False
        if self.legal is None:
            return self.base.is_legal(decisions)
        # Whether the decisions imply a forbidden part that is not local, only the decoder can tell.
        if not self.legal[self.groups()[1].max(initial=0) :].all():
            return super().is_legal(decisions)
        return bool(self.legal[decisions].all()) and self.base.is_legal(decisions)

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        return self.base.sum_under(apply_mask(self.legal, scores), self.rules.rules)

    def _solve_member(self, scores: Scores, member: int) -> Indices:
        try:
            return self.solve(scores, member, self.seconds)
        except OutOfTime:
            raise OutOfTime from None  # Drop its parts, which cover only one member of the batch.

    def formulate(self, program: Program, member: int) -> None:
        self.base.formulate(program, member)
        rows = self.rows(member)
        if rows:
            for rule in self.rules.rules:
                columns = (
                    [program.variables[self.part(self._label_array, row, label)] for row in rows]
                    for label in rule.labels
                )
                rule.formulate(program, *columns)
        if self.legal is not None:
            program.require(program.sum(v for p, v in program.variables.items() if not self.legal[p]) <= 0)
