"""Decoding under linear constraints, and k-best decoding, by calling a structure's decoder with masks."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.errors import Infeasible, OutOfTime
from nlpstruct.structures.base import Structure, groups_of
from nlpstruct.structures.ilp import TIME_LIMIT, Program

MOST_BRANCHES = 200
"""This many calls of a dynamic program cost about as much as one small integer linear program."""
_FEW_DECISIONS = 8
"""Bounds on so few regions would cost more decodings than they save."""
_FIRST_PENALTY, _PENALTY_ROUNDS = 0.003, 8
"""The penalty starts at this share of a decision's mean score, and triples in each round."""


class Limit(NamedTuple):
    """The constraint (parts used of `plus`) - (parts used of `minus`) ≤ `most`, over local decisions."""

    plus: Indices
    minus: Indices
    most: int


Check = Callable[[Indices], list[Limit]]
"""A function that returns at least one of the limits that an output violates, if it violates any."""


class _Decoded(NamedTuple):
    """A region with its best output. `deviation` holds the arguments that mask `scores` further."""

    parts: Indices
    scores: Scores
    deviation: tuple[Indices, int] | None = None


class _Deviations(NamedTuple):
    """The outputs under the mask of `scores` that first differ from `decisions` at one of the `places`."""

    scores: Scores
    decisions: Indices
    places: Indices
    penalty: float
    rounds: int


_Entry = tuple[float, int, _Decoded | _Deviations]
"""A region's negated score, or a bound on that; a tie-breaker; and the region."""


class Search:
    """Finds the best outputs of a structure that pass `check`.

    Attributes:
        seconds: the time limit for one call of `best` or `k_best`.
        proven: false once the time limit has cut a search short, so that an answer may not be the best.
    """

    def __init__(self, structure: Structure, check: Check, seconds: float = TIME_LIMIT) -> None:
        self.seconds = seconds
        self.proven = True
        self._structure = structure
        self._check = check
        self._starts, self._ends = structure.groups()
        self._order = count()

    def best(self, scores: Scores, seconds: float | None = None) -> Indices:
        """Return the best output, by branch and bound over the decoder and then, if need be, by the ILP.

        Raise `Infeasible` if no output obeys the limits, and `OutOfTime` if none was found in time.
        """
        deadline, first = monotonic() + (self.seconds if seconds is None else seconds), next(self._order)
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

        Each output partitions the rest of its region by the first decision that differs from it. Those
        regions wait in the queue under a bound on their scores, and are decoded only if that comes first.
        After the time limit, only the outputs that have already been decoded are yielded.
        """
        deadline = monotonic() + self.seconds
        queue: list[_Entry] = [
            (loss, order, _Decoded(parts, masked))
            for loss, order, parts, masked in self._decode_regions([scores])
        ]
        has_output = False
        while queue:
            loss, _, region = heapq.heappop(queue)
            if isinstance(region, _Decoded) and not self._check(region.parts):
                yield region.parts, -loss
                has_output = True
                heapq.heappush(queue, (loss, next(self._order), self._deviations(region)))
            elif has_output and monotonic() > deadline:
                self.proven = False
            else:
                try:
                    for entry in self._refine(region, loss, deadline - monotonic()):
                        heapq.heappush(queue, entry)
                except OutOfTime:
                    if not has_output:
                        raise
                    self.proven = False

    def _scores_in(self, region: _Decoded) -> Scores:
        """There are many regions, so each one's mask is rebuilt on demand."""
        if region.deviation is None:
            return region.scores
        return self._mask_deviation(region.scores, *region.deviation)

    def _deviations(self, region: _Decoded) -> _Deviations:
        """Return the rest of a region, without its best output."""
        masked = self._scores_in(region)
        decisions = np.sort(region.parts[groups_of(region.parts, self._starts, self._ends) >= 0])
        possible = np.concatenate([[0], np.cumsum(masked > -np.inf)])
        is_open = possible[self._ends[: len(decisions)]] - possible[self._starts[: len(decisions)]] > 1
        penalty = _FIRST_PENALTY * float(np.abs(masked[decisions]).mean()) if len(decisions) else 0
        return _Deviations(masked, decisions, np.flatnonzero(is_open), penalty, _PENALTY_ROUNDS)

    def _refine(self, region: _Decoded | _Deviations, loss: float, seconds: float) -> Iterator[_Entry]:
        """Yield the entries that replace a region: its best legal output, or its subregions."""
        if isinstance(region, _Decoded):
            masked = self._scores_in(region)
            with suppress(Infeasible):
                parts = self.best(masked, seconds)
                yield -_total(masked, parts), next(self._order), region._replace(parts=parts)
        elif len(region.places) == 1:
            deviation = region.decisions, int(region.places[0])
            masked = self._mask_deviation(region.scores, *deviation)
            for exact_loss, order, parts, _ in self._decode_regions([masked]):
                yield exact_loss, order, _Decoded(parts, region.scores, deviation)
        else:
            firm = region.places[:0]
            if len(region.places) > _FEW_DECISIONS and region.penalty and region.rounds:
                firm, bound = self._firm_decisions(region)
                rest = region._replace(places=firm, penalty=3 * region.penalty, rounds=region.rounds - 1)
                yield max(loss, -bound), next(self._order), rest
            for place in np.setdiff1d(region.places, firm):
                yield loss, next(self._order), region._replace(places=np.array([place]))

    def _firm_decisions(self, region: _Deviations) -> tuple[Indices, float]:
        """Return the decisions that withstand a penalty on all of them, and a bound for changing any one.

        If the best output under the penalties has all the penalised decisions, then an output that lacks
        one of them scores at least one penalty less.
        """
        places = region.places
        while True:
            penalised = region.scores.copy()
            penalised[region.decisions[places]] -= region.penalty
            parts = self._structure.best(penalised)
            kept = np.isin(region.decisions[places], parts)
            if kept.all():
                return places, _total(region.scores, parts) - region.penalty
            places = places[kept]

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


def k_best(structure: Structure, scores: Scores, k: int) -> list[tuple[Indices, float]]:
    """Return a structure's k best outputs and their scores, without further constraints or a time limit."""
    outputs = list(islice(Search(structure, lambda _: [], inf).k_best(scores), k))
    if not outputs:
        raise Infeasible("no output obeys all the constraints")
    return outputs


def _total(scores: Scores, parts: Indices) -> float:
    return float(scores[parts].sum(dtype=np.float64))
