"""How well confidences tell right decisions from wrong ones."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nlpstruct.document import Sentence, Span

Judged = list[tuple[float, bool]]
"""Each decision's confidence, and whether it is right."""

_BINS = 10
_SHARES = (0.5, 0.8, 0.9, 1.0)


def judge_arcs(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Judged:
    """Right means the head and the whole label. Here and below, the words are the same on both sides."""
    return [
        (confidence, (ours.heads[i], ours.deprels[i]) == (truth.heads[i], truth.deprels[i]))
        for truth, ours in zip(gold, system, strict=True)
        for i, confidence in enumerate(ours.confidences or ())
        if truth.heads[i] is not None and truth.deprels[i] is not None
    ]


def judge_spans(gold: Sequence[Span] | None, system: Iterable[Span] | None) -> Judged:
    if gold is None:
        return []
    return [(span.confidence, span in gold) for span in system or () if span.confidence is not None]


def judge_frames(gold: Sequence[Sentence], system: Sequence[Sentence]) -> tuple[Judged, Judged]:
    """The predicates, by word and roleset; and the arguments, by their predicate's word, span and label."""
    predicates: Judged = []
    arguments: Judged = []
    for truth, ours in zip(gold, system, strict=True):
        if truth.frames is None or truth.partial_roles:
            continue
        known = {frame.predicate: frame for frame in truth.frames}
        for frame in ours.frames or ():
            partner = known.get(frame.predicate)
            if frame.confidence is not None:
                predicates.append(
                    (frame.confidence, partner is not None and partner.roleset in (None, frame.roleset))
                )
            arguments += judge_spans(partner.arguments if partner else [], frame.arguments)
    return predicates, arguments


def calibration_error(judged: Judged) -> float:
    """Over ten bins of equal width: the mean gap between confidence and precision, weighted by count."""
    confidences, right = np.array(judged, np.float64).T
    bins = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(judged))


def precision_curve(judged: Judged) -> list[float]:
    """The precision, in percent, of the one, two, ... most confident decisions."""
    right = np.array([right for _, right in sorted(judged, key=lambda decision: -decision[0])])
    curve: list[float] = (100 * np.cumsum(right) / np.arange(1, len(right) + 1)).tolist()
    return curve


def summarise_confidence(judged: Judged) -> dict[str, Any]:
    """`count`, `calibration_error` from 0 to 1, and `precision` by the percentage kept."""
    curve = precision_curve(judged)
    kept = {f"{100 * share:.0f}": curve[max(round(share * len(curve)), 1) - 1] for share in _SHARES}
    return {"count": len(judged), "calibration_error": calibration_error(judged), "precision": kept}
