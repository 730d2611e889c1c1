"""Decoding under linear constraints, and k-best decoding, by calling a structure's decoder with masks."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from time import monotonic
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.errors import Infeasible, OutOfTime
from nlpstruct.structures.base import Structure, groups_of
from nlpstruct.structures.ilp import TIME_LIMIT, Program

MOST_BRANCHES = 200
"""This many calls of a dynamic program cost about as much as one small integer linear program."""


class Limit(NamedTuple):
    """The constraint (parts used of `plus`) - (parts used of `minus`) ≤ `most`, over local decisions."""

    plus: Indices
    minus: Indices
    most: int


Check = Callable[[Indices], list[Limit]]
"""A function that returns at least one of the limits that an output violates, if it violates any."""


class Search:
    """Finds the best outputs of a structure that pass `check`.

    Attributes:
        seconds: the time limit for each output.
        proven: false once the time limit has cut a search short, so that an answer may not be the best.
    """

    def __init__(self, structure: Structure, check: Check, seconds: float = TIME_LIMIT) -> None:
        self.seconds = seconds
        self.proven = True
        self._structure = structure
        self._check = check
        self._starts, self._ends = structure.groups()
        self._order = count()

    def best(self, scores: Scores) -> Indices:
        """Return the best output, by branch and bound over the decoder and then, if need be, by the ILP.

        Raise `Infeasible` if no output obeys the limits, and `OutOfTime` if none was found in time.
        """
        deadline, first = monotonic() + self.seconds, next(self._order)
        queue = list(self._decode_regions([scores]))
        limits: list[Limit] = []
        while queue and next(self._order) - first < MOST_BRANCHES and monotonic() < deadline:
            _, _, parts, masked = heapq.heappop(queue)
            if not (broken := self._check(parts)):
                return parts
            limits += broken
            for node in self._decode_regions(self._branches(masked, parts, broken[0])):
                heapq.heappush(queue, node)
        if not queue:
            raise Infeasible("no output obeys all the constraints")
        try:
            return self._solve(scores, limits, deadline)
        except OutOfTime as stop:
            candidates = [
                p for p in (stop.parts, self._depth_first(scores)) if p is not None and not self._check(p)
            ]
            if not candidates:
                raise
            self.proven = False
            return max(candidates, key=lambda parts: _total(scores, parts))

    def k_best(self, scores: Scores) -> Iterator[tuple[Indices, float]]:
        """Yield all outputs with distinct local decisions, and their scores, best first (Lawler, 1972).

        Each output partitions the rest of its region by the first decision that differs from it.
        """
        queue = [(*node, -1, node[2]) for node in self._decode_regions([scores])]
        while queue:
            _, _, parts, masked, deviation, decisions = heapq.heappop(queue)
            if deviation >= 0:  # There are many regions, so each is rebuilt on demand.
                masked = self._mask_deviation(masked, decisions, deviation)
            if self._check(parts):
                try:
                    parts = self.best(masked)
                except Infeasible:
                    continue
                heapq.heappush(queue, (-_total(scores, parts), next(self._order), parts, masked, -1, parts))
                continue
            yield parts, _total(scores, parts)
            decisions = np.sort(parts[groups_of(parts, self._starts, self._ends) >= 0])
            for i in range(len(decisions)):
                if np.count_nonzero(masked[self._starts[i] : self._ends[i]] > -np.inf) > 1:
                    for loss, order, output, _ in self._decode_regions(
                        [self._mask_deviation(masked, decisions, i)]
                    ):
                        heapq.heappush(queue, (loss, order, output, masked, i, decisions))

    def _mask_deviation(self, scores: Scores, decisions: Indices, at: int) -> Scores:
        """Return the scores with the decisions before `at` fixed, and the decision at `at` forbidden."""
        masked = scores.copy()
        for start, end in zip(self._starts[:at].tolist(), self._ends[:at].tolist(), strict=True):
            masked[start:end] = -np.inf
        masked[decisions[:at]] = scores[decisions[:at]]
        masked[decisions[at]] = -np.inf
        return masked

    def _decode_regions(self, regions: Iterable[Scores]) -> Iterator[tuple[float, int, Indices, Scores]]:
        """Yield a heap entry (negated score, tie-breaker, parts, scores) for each feasible region."""
        for masked in regions:
            try:
                parts = self._structure.best(masked)
            except Infeasible:
                continue
            yield -_total(masked, parts), next(self._order), parts, masked

    def _branches(self, scores: Scores, parts: Indices, limit: Limit) -> Iterator[Scores]:
        """Yield disjoint regions that exclude `parts` and cover every output that obeys the limit.

        Such an output leaves `plus` at one of the decisions where this one is in it, or else enters
        `minus` at a new one. Without `minus`, once `most` decisions stay in `plus`, all others must be out.
        """
        rest, staying = scores.copy(), np.zeros(0, np.int64)
        room = limit.most if not len(limit.minus) else -1
        for side, leaving in ((limit.plus, True), (limit.minus, False)):
            groups = groups_of(side, self._starts, self._ends)
            used = set(groups[np.isin(side, parts)].tolist())
            for group in dict.fromkeys(groups.tolist()):
                if (group in used) == leaving:
                    if room == 0:
                        rest[np.setdiff1d(side, staying)] = -np.inf
                        yield rest
                        return
                    decision = np.arange(self._starts[group], self._ends[group])
                    stays = np.isin(decision, side) == leaving
                    branch = rest.copy()
                    branch[decision[stays]] = rest[decision[~stays]] = -np.inf
                    room, staying = room - 1, np.append(staying, decision)
                    yield branch

    def _depth_first(self, scores: Scores) -> Indices | None:
        """Look for any legal output quickly, by depth-first search with the best branch first."""
        stack = list(self._decode_regions([scores]))
        for _ in range(MOST_BRANCHES):
            if not stack:
                break
            _, _, parts, masked = stack.pop()
            if not (broken := self._check(parts)):
                return parts
            stack += sorted(self._decode_regions(self._branches(masked, parts, broken[0])), reverse=True)
        return None

    def _solve(self, scores: Scores, limits: list[Limit], deadline: float) -> Indices:
        """Solve the ILP by cutting planes, adding each limit when a solution first violates it."""
        program = Program(scores, deadline - monotonic())
        for member in range(self._structure.members):
            self._structure.formulate(program, member)
        while True:
            distinct = {(limit.plus.tobytes(), limit.minus.tobytes(), limit.most): limit for limit in limits}
            for limit in distinct.values():
                plus, minus = (program.sum(program.variables[p] for p in side.tolist()) for side in limit[:2])
                program.require(plus - minus <= limit.most)
            parts = program.solve()
            if not (limits := self._check(parts)):
                return parts


def _total(scores: Scores, parts: Indices) -> float:
    return float(scores[parts].sum(dtype=np.float64))
