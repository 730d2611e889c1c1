"""Beta calibration (Kull, Silva Filho and Flach, 2017): from a model's probability to an honest one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Reals

_EDGE = 1e-9
_IDENTITY = np.array([1.0, 1.0, 0.0])


class Curve(NamedTuple):
    """logit(q) = a·log(p) - b·log(1 - p) + c. The default changes nothing."""

    a: float = 1.0
    b: float = 1.0
    c: float = 0.0

    def __call__(self, chances: ArrayLike) -> Reals:
        """What is given, and so has the probability 1, keeps it."""
        return np.where(np.equal(chances, 1), 1.0, _sigmoid(_inputs(chances) @ self))

    @classmethod
    def fit(cls, chances: ArrayLike, right: ArrayLike) -> "Curve":
        """Logistic regression by damped Newton steps, with a unit Gaussian prior around the default."""
        inputs, targets, weights = _inputs(chances), np.asarray(right, np.float64), _IDENTITY

        def loss(weights: Reals) -> float:
            logits = inputs @ weights
            return float(
                np.sum(np.logaddexp(0, logits) - targets * logits) + np.sum((weights - _IDENTITY) ** 2) / 2
            )

        for _ in range(50):
            fitted = _sigmoid(inputs @ weights)
            slope = inputs.T @ (fitted - targets) + weights - _IDENTITY
            step = np.linalg.solve((inputs.T * fitted * (1 - fitted)) @ inputs + np.eye(3), slope)
            # With a and b at least 0, a surer decision never comes out less sure.
            weights = min((np.maximum(weights - step / 4**n, [0, 0, -np.inf]) for n in range(8)), key=loss)
        return cls(*weights.round(4).tolist())


def _inputs(chances: ArrayLike) -> Reals:
    clipped = np.clip(np.asarray(chances, np.float64), _EDGE, 1 - _EDGE)
    return np.stack([np.log(clipped), -np.log1p(-clipped), np.ones_like(clipped)], -1)


def _sigmoid(logits: Reals) -> Reals:
    chances: Reals = np.exp(-np.logaddexp(0, -logits))
    return chances
