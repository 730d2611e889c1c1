"""The interface of a structure, and helpers for its independent local decisions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.errors import Infeasible, UsageError
from nlpstruct.structures import sums
from nlpstruct.structures.ilp import TIME_LIMIT, Program
from nlpstruct.structures.rules import Rule, Rules

_Value = TypeVar("_Value", bound=np.generic)


class Structure(ABC):
    """The legal outputs for a batch of independent members, such as sentences.

    A part is a position in one flat score vector, which is the named two-dimensional arrays of
    `shapes` concatenated. An output is a list of parts, and its score is the sum of theirs. A part that the
    batch shares, such as a transition, is listed as often as it is used. A score of -inf forbids a part.

    Attributes:
        offsets: the rows of the first array that belong to each member.
        local: the arrays in which every row is one decision that a local trainer can learn.
        exact: whether `best` always finds the best legal output.
        precision: the type to which scores are converted. Chains, segmentations and first-order trees can
            also be set to `np.float64`.
    """

    local: tuple[str, ...] = ()
    exact = True
    precision: type[np.floating[Any]] = np.float32

    def __init__(self, offsets: Indices, shapes: Mapping[str, tuple[int, int]]) -> None:
        self.offsets = checked_offsets(offsets)
        self.shapes = dict(shapes)
        self.starts: dict[str, int] = {}
        self.size = 0
        for name, (rows, columns) in shapes.items():
            if columns < 1:
                raise ValueError(f"the array {name!r} needs at least one label")
            self.starts[name] = self.size
            self.size += rows * columns

    @property
    def members(self) -> int:
        return len(self.offsets) - 1

    @abstractmethod
    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        """Return the best output's parts, member by member, and the offsets of each member's parts."""

    @abstractmethod
    def formulate(self, program: Program, member: int) -> None:
        """Add the variables and constraints of one member's outputs to an integer linear program."""

    def decode_under(self, scores: Scores, rules: Rules) -> tuple[Indices, Indices, Iterable[int]]:
        """Decode under the rules that the dynamic program supports; also list members that may break any."""
        return *self.decode(scores), range(self.members)

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        """Compute `marginals` for validated scores. A subclass need not implement this."""
        raise UsageError(f"{type(self).__name__} has no marginals, which this trainer needs")

    def sum_under(self, scores: Scores, rules: Sequence[Rule]) -> tuple[Reals, Reals]:
        """Compute `marginals` under declared rules. A subclass documents which rules it supports."""
        if rules:
            raise UsageError(f"{type(self).__name__} has no marginals under declared constraints")
        return self.sum_over(scores)

    def marginals(self, scores: Scores) -> tuple[Reals, Reals]:
        """Return each member's log-partition and each part's expected count, for p(y) ∝ exp(score(y))."""
        return self.sum_over(self._validate_scores(scores))

    def local_marginals(self, scores: Scores) -> Reals:
        """Return the softmax of each local decision, ignoring the constraints."""
        return softmax_in_groups(self._validate_scores(scores), *self.groups())[1]

    def best(self, scores: Scores) -> Indices:
        """Return the parts of the best legal output. Raise `Infeasible` if a member has none."""
        return self.decode(self._validate_scores(scores))[0]

    def best_by_ilp(self, scores: Scores) -> Indices:
        """Compute `best` with the ILP solver, which is slow but independent of the dynamic program."""
        scores = self._validate_scores(scores)
        return join_parts([self.solve(scores, member) for member in range(self.members)])

    def solve(self, scores: Scores, member: int, seconds: float = TIME_LIMIT) -> Indices:
        """Return one member's best parts, by integer linear programming."""
        program = Program(scores, seconds)
        self.formulate(program, member)
        return program.solve()

    def groups(self) -> tuple[Indices, Indices]:
        """Return the starts and ends of the local decisions. Each picks one part from its range."""
        edges = [
            self.starts[name] + self.shapes[name][1] * np.arange(self.shapes[name][0] + 1)
            for name in self.local
        ]
        return join_parts([e[:-1] for e in edges]), join_parts([e[1:] for e in edges])

    def best_locally(self, scores: Scores) -> Indices:
        """Return the best part of each local decision, ignoring the constraints. This may be illegal."""
        return best_in_groups(self._validate_scores(scores), *self.groups())

    def is_legal(self, decisions: Indices) -> bool:
        """Return whether some legal output makes exactly these local decisions.

        This calls the decoder. The built-in structures check directly, so that LO needs no decoder at all.
        """
        scores = np.zeros(self.size, np.float32)
        for start, end in zip(*self.groups(), strict=True):
            scores[start:end] = -np.inf
        scores[decisions] = 0
        try:
            self.best(scores)
        except Infeasible:
            return False
        return True

    def view(self, values: NDArray[_Value], name: str) -> NDArray[_Value]:
        """Return a view of the named array within a flat vector of scores or a mask."""
        rows, columns = self.shapes[name]
        start = self.starts[name]
        return values[start : start + rows * columns].reshape(rows, columns)

    def cells(self, parts: Indices, name: str) -> tuple[Indices, Indices]:
        """Return the rows and the columns of those parts that lie in the named array."""
        rows, columns = self.shapes[name]
        inside = parts - self.starts[name]
        return np.divmod(inside[(inside >= 0) & (inside < rows * columns)], columns)

    def labels(self, parts: Indices, name: str) -> Indices:
        """Return the chosen column of each row of the named array, or -1."""
        labels = np.full(self.shapes[name][0], -1)
        rows, columns = self.cells(parts, name)
        labels[rows] = columns
        return labels

    def part(self, name: str, row: int, column: int = 0) -> int:
        return self.starts[name] + row * self.shapes[name][1] + column

    def rows(self, member: int) -> range:
        return range(self.offsets[member], self.offsets[member + 1])

    def pick_one(self, program: Program, name: str, row: int) -> list[Any]:
        """Give each column of a row a variable, and have the program choose exactly one."""
        variables = [program.choice(self.part(name, row, c)) for c in range(self.shapes[name][1])]
        program.require(program.sum(variables) == 1)
        return variables

    def _validate_scores(self, scores: Scores) -> Scores:
        scores = np.ascontiguousarray(scores, self.precision)
        if scores.shape != (self.size,):
            raise ValueError(f"expected {self.size} scores, got an array of shape {scores.shape}")
        if self.size and not scores[scores.argmax()] < np.inf:
            raise ValueError("scores must be finite or minus infinity")
        return scores


def checked_offsets(offsets: Indices) -> Indices:
    offsets = np.ascontiguousarray(offsets, np.int64)
    if (
        offsets.ndim != 1
        or not len(offsets)
        or offsets[0] != 0
        or np.count_nonzero(offsets[1:] < offsets[:-1])
    ):
        raise ValueError("offsets must start at 0 and never decrease")
    return offsets


def raise_if_failed(member: int) -> None:
    """Raise `Infeasible` unless a kernel returned -1. Kernels return the first member without an output."""
    if member >= 0:
        raise Infeasible(f"member {member} of the batch has no legal output")


def join_parts(pieces: Sequence[Indices]) -> Indices:
    return np.concatenate(pieces) if pieces else np.zeros(0, np.int64)


def groups_of(parts: Indices, starts: Indices, ends: Indices) -> Indices:
    """Return the local decision that each part belongs to, or -1."""
    if not len(starts):
        return np.full(len(parts), -1)
    groups = np.searchsorted(starts, parts, "right") - 1
    return np.where(parts < ends[groups], groups, -1)


def best_in_groups(scores: Scores, starts: Indices, ends: Indices) -> Indices:
    """Return the highest-scoring part of each group. The first wins a tie."""
    parts = np.empty(len(starts), np.int64)
    raise_if_failed(_argmax(scores, starts, ends, parts))
    return parts


def softmax_in_groups(scores: Scores, starts: Indices, ends: Indices) -> tuple[Reals, Reals]:
    totals, out = np.zeros(len(starts)), np.zeros(len(scores))
    raise_if_failed(sums.softmax(scores, starts, ends, totals, out))
    return totals, out


@kernel
def _argmax(scores: Scores, starts: Indices, ends: Indices, parts: Indices) -> int:
    for group in range(len(starts)):
        top = -np.inf
        for part in range(starts[group], ends[group]):
            if scores[part] > top:
                top = scores[part]
                parts[group] = part
        if top == -np.inf:
            return group
    return -1
