"""Validating the arrays that users give to the decoders."""

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Mask, Reals
from nlpstruct.errors import InputError, UsageError

LARGEST = 1e12
"""Beside a score of this size, sums lose the digits of ordinary scores."""


def real_array(values: ArrayLike, name: str) -> Reals:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length; pad them, and give `lengths`") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array.astype(np.float64, copy=False)


def checked_scores(scores: Reals, name: str) -> Reals:
    """Refuse NaN and +inf. A mask such as the lowest float becomes -inf."""
    if not scores.size or np.abs(scores).max() < LARGEST:
        return scores
    if not scores.max() < LARGEST:
        value = scores[~(scores < LARGEST)][0]
        raise InputError(f"{name} holds {value}; a score must be below {LARGEST:g}, and -inf forbids a part")
    return np.where(scores > -LARGEST, scores, -np.inf)


def checked_mask(lengths: ArrayLike | None, mask: ArrayLike | None, examples: int, longest: int) -> Mask:
    """Return which positions each example has."""
    if mask is not None:
        if lengths is not None:
            raise UsageError("give `lengths` or `mask`, not both")
        present = np.atleast_2d(mask)
        if present.shape != (examples, longest):
            raise InputError(f"mask must have the shape {(examples, longest)}, not {present.shape}")
        return present.astype(np.bool_)
    if lengths is None:
        return np.ones((examples, longest), np.bool_)
    array = np.atleast_1d(lengths)
    if array.shape != (examples,) or (examples and array.dtype.kind not in "iu"):
        found = f"an array of {array.dtype} with the shape {array.shape}"
        raise InputError(f"lengths must be one whole number for each of {examples} examples, not {found}")
    for example, length in enumerate(array.tolist()):
        if not 0 <= length <= longest:
            raise InputError(f"lengths[{example}] is {length}, but must be from 0 to {longest}")
    return np.arange(longest) < array[:, None]
