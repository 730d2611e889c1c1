"""Calibration error and precision curves of confidence scores."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nlpstruct.document import Sentence, Span
from nlpstruct.semantics.head_words import has_head_words, with_heads

Judged = list[tuple[float, bool]]
"""Each decision's confidence, and whether it is right."""

_BINS = 10
_SHARES = (0.5, 0.8, 0.9, 1.0)


def judge_arcs(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Judged:
    """Judge each arc by its head and full label. Both sides must have the same words."""
    return [
        (confidence, (predicted.heads[i], predicted.deprels[i]) == (expected.heads[i], expected.deprels[i]))
        for expected, predicted in zip(gold, system, strict=True)
        for i, confidence in enumerate(predicted.confidences or ())
        if expected.heads[i] is not None and expected.deprels[i] is not None
    ]


def judge_trees(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Judged:
    """Judge each whole tree by all its heads and labels."""
    return [
        (predicted.confidence, (predicted.heads, predicted.deprels) == (expected.heads, expected.deprels))
        for expected, predicted in zip(gold, system, strict=True)
        if predicted.confidence is not None
    ]


def judge_spans(gold: Sequence[Span] | None, system: Iterable[Span] | None) -> Judged:
    if gold is None:
        return []
    return [(span.confidence, span in gold) for span in system or () if span.confidence is not None]


def judge_frames(gold: Sequence[Sentence], system: Sequence[Sentence]) -> tuple[Judged, Judged]:
    """Judge the predicates by word and roleset, and the arguments by predicate, span and label."""
    predicates: Judged = []
    arguments: Judged = []
    if has_head_words(gold) or has_head_words(system):
        gold, system = list(map(with_heads, gold)), list(map(with_heads, system))
    for expected, predicted in zip(gold, system, strict=True):
        if expected.frames is None or expected.partial_roles:
            continue
        known = {frame.predicate: frame for frame in expected.frames}
        for frame in predicted.frames or ():
            gold_frame = known.get(frame.predicate)
            if frame.confidence is not None:
                predicates.append(
                    (frame.confidence, gold_frame is not None and gold_frame.roleset in (None, frame.roleset))
                )
            arguments += judge_spans(gold_frame.arguments if gold_frame else [], frame.arguments)
    return predicates, arguments


def calibration_error(judged: Judged) -> float:
    """Return the expected calibration error, over ten bins of equal width."""
    confidences, correct = np.array(judged, np.float64).T
    bins = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - correct)).sum() / len(judged))


def precision_curve(judged: Judged) -> list[float]:
    """Return the precision, in percent, of the k most confident decisions for each k."""
    correct = np.array([correct for _, correct in sorted(judged, key=lambda decision: -decision[0])])
    curve: list[float] = (100 * np.cumsum(correct) / np.arange(1, len(correct) + 1)).tolist()
    return curve


def summarise_confidence(judged: Judged) -> dict[str, Any]:
    """Return `count`, `calibration_error` (0 to 1), and `precision` by the percentage kept."""
    curve = precision_curve(judged)
    kept = {f"{100 * share:.0f}": curve[max(round(share * len(curve)), 1) - 1] for share in _SHARES}
    return {"count": len(judged), "calibration_error": calibration_error(judged), "precision": kept}
