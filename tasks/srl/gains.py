"""The expected gain of each argument, by which roles are decoded for the minimum Bayes risk."""

from typing import Any

import numpy as np

from nlpstruct.arrays import Mask, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures import Constrained, SpanSet

_NEGLIGIBLE_ODDS = 1e-4
_LEAST_LOG_ODDS = -40.0
"""Lower odds are no different in single precision, and would underflow."""


def argument_marginals(structure: Constrained, scores: Scores, inverse_temperature: float) -> Scores:
    """Return the marginals (candidates, labels), summing only over the plausible labels.

    A label's odds against "none" bound its marginal, and stand in for it where they are negligible.
    """
    spans = structure.base
    assert isinstance(spans, SpanSet) and structure.legal is not None
    table, legal = structure.view(scores, "labels"), structure.view(structure.legal, "labels")
    odds, factor = np.empty_like(table), np.float32(inverse_temperature)
    rows = _log_odds(table, legal, factor, odds).nonzero()[0]
    np.exp(odds, out=odds)
    kept = odds[rows] >= _NEGLIGIBLE_ODDS
    plausible = spans.subset(rows)
    reduced = Constrained(plausible, structure.rules, kept.ravel())
    _, marginals = reduced.marginals(factor * table[rows].ravel())
    odds[rows] = np.where(kept, plausible.view(marginals, "labels"), odds[rows])
    return odds


@kernel
def _log_odds(scores: Scores, legal: Mask, factor: Any, out: Scores) -> Mask:
    """Fill `out` with the log odds against label 0, capped at 0. Return which rows have a plausible label."""
    least, bar = np.float32(_LEAST_LOG_ODDS), np.float32(np.log(_NEGLIGIBLE_ODDS))
    plausible = np.empty(len(scores), np.bool_)
    for row in range(len(scores)):
        none, count = scores[row, 0], np.int32(0)
        for label in range(scores.shape[1]):
            log_odds = factor * (scores[row, label] - none)
            # The comparison also fails where both scores are minus infinity.
            log_odds = min(log_odds, np.float32(0)) if legal[row, label] & (log_odds > least) else least
            out[row, label] = log_odds
            count += np.int32(log_odds >= bar)
        plausible[row] = count > 1 or none == -np.inf
    return plausible


@kernel
def to_gains(marginals: Scores, scores: Scores, threshold: Any, credit: Any, factor: Any) -> None:
    """Replace each marginal by `factor` times its gain, or by minus infinity where that is its score.

    An argument gains its marginal, less the threshold, plus the share `credit` of the probability of the
    span's other labels. So a phrase that is surely an argument gets its likeliest role, even if no role is
    likely by itself.
    """
    forbidden = np.float32(-np.inf)
    for row in range(len(scores)):
        argument = np.float32(1) - marginals[row, 0]
        for label in range(scores.shape[1]):
            marginal = marginals[row, label]
            gain = factor * (marginal + credit * (argument - marginal) - threshold)
            marginals[row, label] = gain if scores[row, label] > forbidden else forbidden
        marginals[row, 0] = 0 if scores[row, 0] > forbidden else forbidden
