"""Pruning the candidate arguments with a small linear model (Punyakanok, Roth and Yih, 2008)."""

from collections.abc import Sequence

import numpy as np

from nlpstruct.arrays import Indices, Mask, owners_of
from nlpstruct.document import Sentence, Span
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Items, Problem
from nlpstruct.step import Run, Step
from nlpstruct.structures import Choice

from . import candidates, features
from .frames import BatchFrames, frames_of

LEAST_ODDS = 0.01
"""A candidate is dropped if its odds of being an argument are lower. Tuned on dev data."""


class Shortlist(Step[Sentence]):
    """Decides for each candidate, by itself, whether it is an argument of any kind."""

    name = "shortlist"
    metric = "unlabelled F1"
    prunes = True

    def __init__(self, wide: bool) -> None:
        self._wide = wide

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.SHORTLIST, [[], ["argument"]], bits=18)}

    def heads(self) -> dict[str, Head]:
        return {}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in examples if sentence.frames and None not in sentence.heads]

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        batch = BatchFrames(examples)
        offsets, starts, ends = candidates.of_batch(batch, batch.given[:0], True, self._wide)
        owners = owners_of(offsets)
        problem = _problem(candidates.items(batch, owners, starts, ends))
        problem.notes = owners, starts - batch.bases[owners], ends - batch.bases[owners]
        is_given = are_given(batch, owners, starts, ends)
        problem.compatible = np.stack([~is_given, is_given | ~are_complete(batch)[owners]], 1).ravel()
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        frames = frames_of(examples)
        for number, start, end in np.array(problem.notes).T[parts[parts % 2 == 1] // 2].tolist():
            sentence, frame = frames[number]
            frame.arguments.append(Span(sentence, start, end, ""))

    def erase(self, example: Sentence) -> None:
        for frame in example.frames or ():
            frame.arguments, frame.complete = [], False
        example.partial_roles = example.frames is not None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        expected, found = (set(map(tuple, BatchFrames(own).given.tolist())) for own in (gold, system))
        return 200 * len(expected & found) / max(len(expected) + len(found), 1)


def are_plausible(shortlist: Predictor[Sentence], items: Items, least_odds: float) -> Mask:
    plausible: Mask = shortlist.scorer.score(_problem(items))[1::2] >= np.log(least_odds)
    return plausible


def are_complete(batch: BatchFrames) -> Mask:
    """Mark the frames that have all their arguments."""
    return np.array([frame.complete or not s.partial_roles for s, frame in batch.frames], np.bool_)


def are_given(batch: BatchFrames, owners: Indices, starts: Indices, ends: Indices) -> Mask:
    """Mark the candidates that are among their frame's arguments."""
    frames, given_starts, given_ends = batch.given.T
    return np.isin(owners << 42 | starts << 21 | ends, frames << 42 | given_starts << 21 | given_ends)


def _problem(items: Items) -> Problem:
    return Problem(Choice(np.arange(len(items) + 1), 2), {"options": items})
