"""The generalisation bounds of Punyakanok, Roth, Yih and Zimak (2005), with natural logarithms.

Both hold with probability 1 - δ for an empirical risk minimiser on m examples. Their growth functions
need at least as many examples as weights; with fewer, the bounds are vacuous and are returned as infinity.
"""

from bisect import bisect_left
from collections.abc import Callable
from math import e, inf, log, sqrt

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
