"""Bootstrap confidence intervals and randomisation tests, from counts per sentence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpstruct.metrics.counts import Counts

_RESAMPLES = 1000
_BATCH = 100  # draws made at once, which bounds the memory for a large corpus
_TOLERANCE = 1e-9


class Comparison(NamedTuple):
    """The first system's F1 minus the second's, its 95% interval, and the two-sided p-value."""

    difference: float
    interval: tuple[float, float]
    p: float


def confidence_interval(counts: Counts, *, seed: int = 0) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of F1, in percent."""
    return _interval(_f1(_resampled_totals(counts, seed)))


def paired_test(first: Counts, second: Counts, *, trials: int = 10_000, seed: int = 0) -> Comparison:
    """Compare two systems on the same sentences by randomisation.

    Under the null hypothesis, the two outputs for a sentence can be swapped at will. The
    p-value is the share of such swaps that leave the scores at least as far apart. It is exact where
    there are no more than `trials` ways to swap, and estimated from `trials` random ones otherwise.
    """
    if first.shape != second.shape:
        raise ValueError(f"the systems were scored on {len(first)} and {len(second)} sentences")
    first_totals, second_totals = first.sum(axis=0, dtype=np.float64), second.sum(axis=0, dtype=np.float64)
    difference = float(_f1(first_totals) - _f1(second_totals))
    changes = (second - first)[(first != second).any(axis=1)].astype(np.float64)

    def count_as_extreme(swaps: NDArray[np.int64]) -> int:
        moved = swaps @ changes
        return int(
            (
                abs(_f1(first_totals + moved) - _f1(second_totals - moved)) >= abs(difference) - _TOLERANCE
            ).sum()
        )

    size = len(changes)
    if 2**size <= trials:
        p = count_as_extreme(np.arange(2**size)[:, None] >> np.arange(size) & 1) / 2**size
    else:
        rng = np.random.default_rng(seed)
        extreme = sum(count_as_extreme(rng.integers(2, size=(n, size))) for n in _batches(trials))
        # The observed outputs are one of the arrangements, so the estimate is never 0.
        p = (extreme + 1) / (trials + 1)
    totals = _resampled_totals(np.hstack([first, second]), seed)
    return Comparison(difference, _interval(_f1(totals[:, :3]) - _f1(totals[:, 3:])), p)


def _resampled_totals(counts: Counts, seed: int) -> NDArray[np.float64]:
    """Return the column sums of each bootstrap sample. Sentences without items are not drawn."""
    rows = counts[counts.any(axis=1)].astype(np.float64)
    if not len(rows):
        return np.zeros((1, counts.shape[1]))
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(rows), size=len(rows)) for _ in range(_RESAMPLES))
    return np.array([np.bincount(drawn, minlength=len(rows)) @ rows for drawn in draws])


def _batches(total: int) -> Iterator[int]:
    return (min(_BATCH, total - done) for done in range(0, total, _BATCH))


def _f1(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(200 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1))


def _interval(values: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
