"""Calibration: how a step's scores become probabilities."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Reals

_EPSILON = 1e-9
_IDENTITY = np.array([1.0, 1.0, 0.0])


class Curve(NamedTuple):
    """Beta calibration (Kull, Silva Filho and Flach, 2017): logit(q) = a·log(p) - b·log(1 - p) + c.

    The default curve is the identity.
    """

    a: float = 1.0
    b: float = 1.0
    c: float = 0.0

    def __call__(self, probabilities: ArrayLike) -> Reals:
        """Calibrate probabilities. Given annotation has the probability 1, and keeps it."""
        return np.where(np.equal(probabilities, 1), 1.0, _sigmoid(_features(probabilities) @ self))

    @classmethod
    def fit(cls, probabilities: ArrayLike, correct: ArrayLike) -> "Curve":
        """Fit a logistic regression by damped Newton steps, with a Gaussian prior around the identity."""
        features, targets, weights = _features(probabilities), np.asarray(correct, np.float64), _IDENTITY

        def loss(weights: Reals) -> float:
            logits = features @ weights
            return float(
                np.sum(np.logaddexp(0, logits) - targets * logits) + np.sum((weights - _IDENTITY) ** 2) / 2
            )

        for _ in range(50):
            fitted = _sigmoid(features @ weights)
            gradient = features.T @ (fitted - targets) + weights - _IDENTITY
            step = np.linalg.solve((features.T * fitted * (1 - fitted)) @ features + np.eye(3), gradient)
            # The curve is monotonic as long as a and b are at least 0.
            weights = min((np.maximum(weights - step / 4**n, [0, 0, -np.inf]) for n in range(8)), key=loss)
        return cls(*weights.round(4).tolist())


class Calibration(NamedTuple):
    """The parameters that turn a step's scores into calibrated probabilities.

    Attributes:
        inverse_temperature: the factor that turns scores into log-potentials.
        decoding_inverse_temperature: that factor as training left it. A decoder that uses marginals takes
            this one, so that recalibrating a model never changes its predictions.
        curve: the calibration of the resulting marginals.
        threshold: the confidence from which decisions reach the step's `target_precision`.
    """

    inverse_temperature: float = 1.0
    decoding_inverse_temperature: float = 1.0
    curve: Curve = Curve()
    threshold: float = 0.0

    def to_json(self) -> dict[str, Any]:
        """Return the calibration under the keys of the model format."""
        saved = {"sharpness": self.inverse_temperature, "curve": list(self.curve)}
        if self.decoding_inverse_temperature != self.inverse_temperature:
            saved["trained"] = self.decoding_inverse_temperature
        if self.threshold:
            saved["threshold"] = self.threshold
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Calibration":
        trained = saved.get("trained", saved["sharpness"])
        return cls(saved["sharpness"], trained, Curve(*saved["curve"]), saved.get("threshold", 0.0))


def _features(probabilities: ArrayLike) -> Reals:
    clipped = np.clip(np.asarray(probabilities, np.float64), _EPSILON, 1 - _EPSILON)
    return np.stack([np.log(clipped), -np.log1p(-clipped), np.ones_like(clipped)], -1)


def _sigmoid(logits: Reals) -> Reals:
    probabilities: Reals = np.exp(-np.logaddexp(0, -logits))
    return probabilities
