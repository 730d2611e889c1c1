"""Searches that call a structure's own decoder under masks: linear limits on the parts, and the k best."""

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
"""About as many calls of a dynamic program as cost one small integer linear program."""


class Limit(NamedTuple):
    """An output uses at most `most` more parts of `plus` than of `minus`. All are local decisions' parts."""

    plus: Indices
    minus: Indices
    most: int


Check = Callable[[Indices], list[Limit]]
"""Some of the limits that an output breaks, and none only if it obeys all."""


class Search:
    """The best outputs of one structure that obey `check`.

    Attributes:
        seconds: the time for each answer.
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
        """Branch and bound over the decoder settles a few broken limits, and the ILP the rest.

        Raises `Infeasible` if nothing obeys them, and `OutOfTime` if nothing was found in time.
        """
        deadline, first = monotonic() + self.seconds, next(self._order)
        queue = list(self._decoded([scores]))
        limits: list[Limit] = []
        while queue and next(self._order) - first < MOST_BRANCHES and monotonic() < deadline:
            _, _, parts, masked = heapq.heappop(queue)
            if not (broken := self._check(parts)):
                return parts
            limits += broken
            for node in self._decoded(self._branches(masked, parts, broken[0])):
                heapq.heappush(queue, node)
        if not queue:
            raise Infeasible("no output obeys all the constraints")
        try:
            return self._solve(scores, limits, deadline)
        except OutOfTime as stop:
            found = [p for p in (stop.parts, self._dive(scores)) if p is not None and not self._check(p)]
            if not found:
                raise
            self.proven = False
            return max(found, key=lambda parts: _total(scores, parts))

    def k_best(self, scores: Scores) -> Iterator[tuple[Indices, float]]:
        """All outputs that differ in their local decisions, with their scores, best first (Lawler, 1972).

        Each answer splits what is left of its region into those that first depart from it at each decision.
        """
        queue = [(*node, -1, node[2]) for node in self._decoded([scores])]
        while queue:
            _, _, parts, masked, departure, decisions = heapq.heappop(queue)
            if departure >= 0:  # Regions are kept as a recipe, since there are many.
                masked = self._departing(masked, decisions, departure)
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
                    for loss, order, found, _ in self._decoded([self._departing(masked, decisions, i)]):
                        heapq.heappush(queue, (loss, order, found, masked, i, decisions))

    def _departing(self, scores: Scores, decisions: Indices, at: int) -> Scores:
        """The scores with the earlier decisions fixed, and this one forbidden."""
        masked = scores.copy()
        for start, end in zip(self._starts[:at].tolist(), self._ends[:at].tolist(), strict=True):
            masked[start:end] = -np.inf
        masked[decisions[:at]] = scores[decisions[:at]]
        masked[decisions[at]] = -np.inf
        return masked

    def _decoded(self, regions: Iterable[Scores]) -> Iterator[tuple[float, int, Indices, Scores]]:
        for masked in regions:
            try:
                parts = self._structure.best(masked)
            except Infeasible:
                continue
            yield -_total(masked, parts), next(self._order), parts, masked

    def _branches(self, scores: Scores, parts: Indices, limit: Limit) -> Iterator[Scores]:
        """Disjoint regions that hold every output which obeys the limit, and not this one.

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

    def _dive(self, scores: Scores) -> Indices | None:
        """Some legal output, quickly: always follow the best branch."""
        stack = list(self._decoded([scores]))
        for _ in range(MOST_BRANCHES):
            if not stack:
                break
            _, _, parts, masked = stack.pop()
            if not (broken := self._check(parts)):
                return parts
            stack += sorted(self._decoded(self._branches(masked, parts, broken[0])), reverse=True)
        return None

    def _solve(self, scores: Scores, limits: list[Limit], deadline: float) -> Indices:
        """Cutting planes: the program gains each limit when an answer first breaks it."""
        program = Program(scores, deadline - monotonic())
        for member in range(self._structure.members):
            self._structure.formulate(program, member)
        while True:
            for limit in {(x.plus.tobytes(), x.minus.tobytes(), x.most): x for x in limits}.values():
                plus, minus = (program.sum(program.variables[p] for p in side.tolist()) for side in limit[:2])
                program.require(plus - minus <= limit.most)
            parts = program.solve()
            if not (limits := self._check(parts)):
                return parts


def _total(scores: Scores, parts: Indices) -> float:
    return float(scores[parts].sum(dtype=np.float64))
