"""Bracketed segments, decoded by the semi-Markov dynamic program (Sarawagi and Cohen, 2004)."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures import sums
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program


class Segmentation(Structure):
    """Labelled segments that do not overlap. Label 0 is "none": a single position outside them all.

    Arrays, for K labels:
        `open`, `close` (positions, K): the bracket that opens or closes at a position, or none.
        `inside` (positions, K): the label of the segment around a position.
        `spans` (positions·W, K): a whole segment, in row start·W + min(length, W) - 1.
        `transitions` (1, K·K): the labels of two neighbouring segments.
    """

    local = ("open", "close")

    def __init__(self, offsets: Indices, labels: int, widths: int) -> None:
        if widths < 1:
            raise ValueError("a segmentation needs at least one width")
        positions = int(offsets[-1])
        shapes = dict.fromkeys(("open", "close", "inside"), (positions, labels))
        shapes |= {"spans": (positions * widths, labels), "transitions": (1, labels * labels)}
        super().__init__(offsets, shapes)
        self.widths = widths

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        positions, labels = self.shapes["open"]
        parts = np.empty(5 * positions, np.int64)
        bounds = np.zeros(self.members + 1, np.int64)
        table = np.empty((positions, labels))
        back = np.empty((positions, labels), np.int64)
        raise_if_failed(_semi_markov(scores, self.offsets, self.widths, table, back, parts, bounds))
        return parts[: bounds[-1]], bounds

    def segments(self, parts: Indices) -> Iterator[list[tuple[int, int, int]]]:
        """Yield each member's list of (start, end, label). Unmatched brackets are dropped."""
        rows, bounds = np.empty((self.offsets[-1], 3), np.int64), np.zeros(self.members + 1, np.int64)
        _match_brackets(parts, self.shapes["open"][1], self.offsets, rows, bounds)
        segments = list(zip(*rows[: bounds[-1]].T.tolist(), strict=True))
        return (segments[start:end] for start, end in pairwise(bounds.tolist()))

    def is_legal(self, decisions: Indices) -> bool:
        matched = sum(map(len, self.segments(decisions)))
        return all(np.count_nonzero(self.cells(decisions, name)[1]) == matched for name in self.local)

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        totals, out = np.zeros(self.members), np.zeros(self.size)
        work = np.zeros((3, *self.shapes["open"]))
        work[:2] = -np.inf
        raise_if_failed(
            sums.segment_sums(scores, self.offsets, self.widths, work, np.empty(work.shape[1]), totals, out)
        )
        return totals, out

    def formulate(self, program: Program, member: int) -> None:
        rows, labels = self.rows(member), range(self.shapes["open"][1])
        uses: dict[tuple[str, int, int], list[Any]] = defaultdict(list)
        for label in labels:
            running: Any = 0  # A segment that has reached `widths` positions may close anywhere from there.
            for i in rows:
                for length in range(1, min(self.widths if label else 1, rows.stop - i) + 1):
                    segment = program.choice(self.part("spans", i * self.widths + length - 1, label))
                    uses["open", i, label].append(segment)
                    ending = "long" if label and length == self.widths else "close"
                    uses[ending, i + length - 1, label].append(segment)
                closing, left = program.amount(1), program.amount(int(i + 1 < rows.stop))
                program.require(running + program.sum(uses["long", i, label]) == closing + left)
                uses["close", i, label].append(closing)
                running = left
        carried: list[Any] = [0] * len(labels)
        for i in rows:
            opens, closes, inside = (self.pick_one(program, name, i) for name in ("open", "close", "inside"))
            for label in labels:
                opened, closed = (program.sum(uses[name, i, label]) for name in ("open", "close"))
                program.require(inside[label] == carried[label] + opened)
                carried[label] = inside[label] - closed
                if label:  # A bracket is "none" whenever it is nothing else.
                    program.require(opens[label] == opened)
                    program.require(closes[label] == closed)
        for i in rows[1:]:
            steps = [program.choice(self.part("transitions", 0, pair)) for pair in range(len(labels) ** 2)]
            for label in labels:
                leaving = program.sum(steps[label * len(labels) + b] for b in labels)
                entering = program.sum(steps[a * len(labels) + label] for a in labels)
                program.require(leaving == program.sum(uses["close", i - 1, label]))
                program.require(entering == program.sum(uses["open", i, label]))


@kernel
def _match_brackets(parts: Indices, size: int, offsets: Indices, rows: Indices, bounds: Indices) -> None:
    brackets = np.zeros(2 * offsets[-1], np.int64)
    for part in parts:
        if 0 <= part < len(brackets) * size:
            brackets[part // size] = part % size
    opened, closed = brackets[: offsets[-1]], brackets[offsets[-1] :]
    for member in range(len(offsets) - 1):
        first, count, start, label = offsets[member], bounds[member], 0, 0
        for i in range(first, offsets[member + 1]):
            if opened[i]:
                start, label = i, opened[i]
            if label and closed[i] == label:
                rows[count, 0], rows[count, 1], rows[count, 2] = start - first, i + 1 - first, label
                count, label = count + 1, 0
        bounds[member + 1] = count


@kernel
def _semi_markov(
    scores: Scores, offsets: Indices, widths: int, table: Any, back: Indices, parts: Indices, bounds: Indices
) -> int:
    """table[j, k] = max over i ≤ j and a of table[i - 1, a] + transition(a, k) + segment(i, j, k).

    `table` is (positions, K). back[j, k] is the best i, and the best a is recomputed when backtracking.
    Segments of `widths` positions or more share a span part, so only the best of those that are still open
    goes on, in `running`. The cost is O(n·W·K + n·K²).
    """
    positions, size = table.shape
    close, inside, spans = positions * size, 2 * positions * size, 3 * positions * size
    transitions = spans + positions * widths * size
    entering = np.empty(size)
    running, began, count = np.empty((size, widths)), np.empty(size, np.int64), 0
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        running[:] = -np.inf
        for j in range(first, end):
            passing = np.float64(scores[j * size]) + scores[close + (j - 1) * size] if j > first else 0.0
            entering[:] = 0.0 if j == first else -np.inf
            if j > first:
                for a in range(size):
                    before, steps = table[j - 1, a], scores[transitions + a * size :]
                    for k in range(size):
                        value = before + steps[k]
                        entering[k] = value if value > entering[k] else entering[k]
            for k in range(size):
                total = entering[k]
                # running[k, w] began w positions ago; the longest have their span part already.
                row, step = running[k], (passing if k else -np.inf) + scores[inside + j * size + k]
                longest = row[widths - 1] + step
                for w in range(widths - 1, 0, -1):
                    row[w] = row[w - 1] + step
                row[0] = total + scores[j * size + k] + scores[inside + j * size + k]
                start = j - widths + 1
                if start >= first:
                    row[widths - 1] += scores[spans + (start * widths + widths - 1) * size + k]
                if longest >= row[widths - 1] and longest > -np.inf:
                    row[widths - 1] = longest
                else:
                    began[k] = start
                top, start = row[widths - 1], began[k]
                for w in range(min(widths - 2, j - first), -1, -1):
                    value = row[w] + scores[spans + ((j - w) * widths + w) * size + k]
                    if value > top:
                        top, start = value, j - w
                table[j, k], back[j, k] = top + scores[close + j * size + k], start
        j, k = end - 1, 0
        if j >= first:
            for label in range(size):
                if table[j, label] > table[j, k]:
                    k = label
            if table[j, k] == -np.inf:
                return member
        while j >= first:
            i = back[j, k]
            for position in range(i, j + 1):
                parts[count] = position * size + (k if position == i else 0)
                parts[count + 1] = close + position * size + (k if position == j else 0)
                parts[count + 2] = inside + position * size + k
                count += 3
            parts[count] = spans + (i * widths + min(j - i, widths - 1)) * size + k
            count += 1
            previous, top = 0, -np.inf
            if i > first:
                for a in range(size):
                    value = table[i - 1, a] + scores[transitions + a * size + k]
                    if value > top:
                        previous, top = a, value
                parts[count] = transitions + previous * size + k
                count += 1
            j, k = i - 1, previous
        bounds[member + 1] = count
    return -1
