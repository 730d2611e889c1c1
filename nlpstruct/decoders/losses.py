"""The losses of a structure's members, with their gradients, for scores that the caller computes."""

import math
import warnings
from typing import Any

import numpy as np

from nlpstruct.arrays import Mask, Reals, owners_of
from nlpstruct.errors import Infeasible, UsageError
from nlpstruct.structures import Structure

TRAINERS = ("crf", "m3n", "ibt", "local")


def check_trainer(trainer: str, margin: float) -> None:
    if trainer not in TRAINERS:
        raise UsageError(f"unknown trainer {trainer!r}: choose from {', '.join(TRAINERS)}")
    if not 0 <= margin < math.inf:
        raise UsageError(f"the margin must be at least 0, not {margin}")


def loss(
    structure: Structure, scores: Any, compatible: Mask, trainer: str, margin: float
) -> tuple[Reals, Reals]:
    """Return each member's loss and each part's gradient: free inference less compatible inference."""
    is_hinge = trainer in ("m3n", "ibt")
    try:
        gold = _clamped(structure, scores, compatible, is_hinge)
    except Infeasible:
        compatible = compatible.copy()
        compatible[structure.best(np.where(scores > -np.inf, compatible - 1.0, -np.inf))] = True
        gold = _clamped(structure, scores, compatible, is_hinge)
        warnings.warn("an annotation breaks the constraints; the nearest legal one is used", stacklevel=2)
    if is_hinge:
        free = _maximum(structure, scores + (margin if trainer == "m3n" else 0) * ~compatible)
    else:
        free = structure.marginals(scores)
    return free[0] - gold[0], free[1] - gold[1]


def _clamped(structure: Structure, scores: Any, compatible: Mask, is_hinge: bool) -> tuple[Reals, Reals]:
    clamped: Any = np.where(compatible, scores, -np.inf)
    if is_hinge or _has_one_output(structure, compatible):
        return _maximum(structure, clamped)
    return structure.marginals(clamped)


def _has_one_output(structure: Structure, compatible: Mask) -> bool:
    """Return whether the annotation decides everything, so that a maximum can stand for the slower sum."""
    starts, ends = structure.groups()
    counts = np.append(0, compatible[: ends.max(initial=0)].cumsum())
    return bool((counts[ends] - counts[starts] <= 1).all())


def _maximum(structure: Structure, scores: Any) -> tuple[Reals, Reals]:
    """Return the score of each member's best output, and how often those use each part."""
    parts, bounds = structure.decode(scores)
    totals = np.bincount(owners_of(bounds), scores[parts], structure.members)
    return totals.astype(np.float64), np.bincount(parts, minlength=structure.size).astype(np.float64)
