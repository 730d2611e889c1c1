"""The array types of the engine, and the offsets that pack a batch into one array."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from nlpstruct.compiling import kernel

Scores = NDArray[np.float32]
Reals = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.uint32]


def offsets_of(sizes: Iterable[int]) -> Indices:
    """Return the start of each of several concatenated sequences, followed by their total length."""
    return np.fromiter(accumulate(sizes, initial=0), np.int64)


def apply_mask(mask: Mask | None, scores: Scores) -> Scores:
    """Return the scores with minus infinity wherever the mask is false. None masks nothing."""
    if mask is None:
        return scores
    if mask.shape != scores.shape:
        raise ValueError(f"expected a mask of shape {scores.shape}, got {mask.shape}")
    masked = np.empty_like(scores)
    _mask(mask, scores, masked)
    return masked


@kernel
def _mask(mask: Mask, scores: Scores, masked: Scores) -> None:
    for part in range(len(scores)):
        score = scores[part]
        masked[part] = score if mask[part] else np.float32(-np.inf)


def owners_of(offsets: Indices) -> Indices:
    """Return, for each element of concatenated sequences, the index of its sequence."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])
