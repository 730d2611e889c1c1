"""Generalisation bounds, with natural logarithms.

The two of Punyakanok, Roth, Yih and Zimak (2005) hold with probability 1 - δ for an empirical risk minimiser
on m examples. Their growth functions need at least as many examples as weights; with fewer, the bounds are
vacuous and are returned as infinity. MaxEnDNet's PAC-Bayes bound is known only up to a constant, so only its
two inputs are computed.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import e, inf, log, sqrt

import numpy as np

from nlpstruct.arrays import Scores, apply_mask
from nlpstruct.learning.objectives import gold_mask
from nlpstruct.scoring import Problem, Scorer
from nlpstruct.structures.search import k_best

DELTA = 0.05
_MAX_EXAMPLES = 10**15


def local_bound(m: int, d: int, optimal_error: float = 0.0, delta: float = DELTA) -> float:
    """Corollary 6.3, on the error of one label: ε_opt + √(32(d·log(em/d) + log(4/δ)) / m)."""
    if m < d:
        return inf
    return optimal_error + sqrt(32 * (d * log(e * m / d) + log(4 / delta)) / m)


def global_bound(m: int, d: int, c: int, delta: float = DELTA) -> float:
    """Corollary 6.4, on the error of whole outputs: √(32(cd·log(em/cd) + c²d + log(4/δ)) / m)."""
    if m < c * d:
        return inf
    return sqrt(32 * (c * d * log(e * m / (c * d)) + c * c * d + log(4 / delta)) / m)


def min_informative_size(bound: Callable[[int], float]) -> int:
    """Return the smallest number of examples at which a decreasing bound is below 1."""
    return bisect_left(range(_MAX_EXAMPLES), True, key=lambda m: bound(m) < 1)


def kl_divergence(mean: Scores, laplace: float | None) -> float:
    """Return KL(p ‖ p₀) for the distribution p with this mean that is nearest to the prior.

    The prior is Laplace with the parameter λ (Zhu and Xing, 2009), or without one standard normal.
    """
    squares = np.square(mean[mean != 0], dtype=np.float64)
    if laplace is None:
        return float(squares.sum() / 2)
    roots = np.sqrt(laplace * squares + 1)
    return float(np.sum(roots - 1 - np.log((roots + 1) / 2)))


def margin_error(scorer: Scorer, problems: Sequence[Problem], margin: float) -> float:
    """Return the share of fully annotated examples whose gold output leads some other by at most `margin`."""
    errors = 0
    for problem in problems:
        (best, top), *others = k_best(
            problem.structure, apply_mask(problem.allowed, scorer.score(problem)), 2
        )
        if not gold_mask(problem)[best].all() or any(top - score <= margin for _, score in others):
            errors += 1
    return errors / len(problems)
