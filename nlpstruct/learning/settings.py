"""The trainers by name: each is an objective, an optimiser and a prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from nlpstruct.errors import UsageError
from nlpstruct.learning.dual import MaxEnDNet, MaxMargin
from nlpstruct.learning.objectives import Hinge, Likelihood
from nlpstruct.learning.optimisers import AdaGrad, Optimiser, Perceptron
from nlpstruct.learning.pomen import PoMEN
from nlpstruct.scoring import Trainable

TRAINERS = ("local", "ibt", "crf", "m3n", "maxendnet", "pomen")
MOST_HIDDEN = 16
_CHOICES = {
    "trainer": TRAINERS,
    "prior": ("laplace", "gaussian"),
    "scores": ("perceptron", "softmax"),
    "state_prior": ("input", "uniform"),
}


@dataclass(frozen=True)
class Settings:
    """How to train.

    Attributes:
        trainer: one of `TRAINERS`.
        epochs: the most passes over the data.
        patience: stop after this many passes without a better dev score.
        margin: for the perceptrons, how far the truth must win for each wrong part, in units of one
            update (the number of templates). 0 is the plain perceptron.
        seed: decides the order of the examples.
        c: for the other trainers, the weight of the data against the prior; None for their default.
        prior, laplace: for `maxendnet` and `pomen`, the prior and the Laplace prior's λ.
        scores: for `local`, whether each decision is a perceptron or a softmax.
        hidden: the number of hidden sub-states of each tag or chunk type; 1 hides nothing.
        state_prior: for `pomen`, whether p₀(z) is learned from the input or stays uniform.
        batch: how many examples make one update. They are grouped once, at random.
    """

    trainer: str = "ibt"
    epochs: int = 10
    patience: int = 3
    margin: float = 0.0
    seed: int = 0
    c: float | None = None
    prior: str = "laplace"
    laplace: float = 4.0
    scores: str = "perceptron"
    hidden: int = 1
    state_prior: str = "input"
    batch: int = 1

    @classmethod
    def recorded(cls, conditions: Mapping[str, Any]) -> "Settings":
        """From the training conditions in a model file."""
        return cls(
            **{field.name: conditions[field.name] for field in fields(cls) if field.name in conditions}
        )

    def __post_init__(self) -> None:
        for name, known in _CHOICES.items():
            if getattr(self, name) not in known:
                raise UsageError(f"unknown {name} {getattr(self, name)!r}: choose from {', '.join(known)}")
        if (
            min(self.epochs, self.patience, self.batch) < 1
            or self.seed < 0
            or not 0 <= self.margin < math.inf
        ):
            raise UsageError("epochs, patience and batch must be at least 1, and margin and seed at least 0")
        if not (0 < self.cost < math.inf and 0 < self.laplace < math.inf):
            raise UsageError("c and the Laplace prior's λ must be above 0")
        if not 1 <= self.hidden <= MOST_HIDDEN:
            raise UsageError(f"a label can have from 1 to {MOST_HIDDEN} hidden states")

    @property
    def family(self) -> str:
        """What is minimised: "perceptron", "likelihood", "margin" or "laplace" (margins, with that prior)."""
        if self.trainer == "local":
            return "perceptron" if self.scores == "perceptron" else "likelihood"
        if self.trainer in ("maxendnet", "pomen") and self.prior == "laplace":
            return "laplace"
        return {"ibt": "perceptron", "crf": "likelihood"}.get(self.trainer, "margin")

    @property
    def cost(self) -> float:
        """The value of `c` in force."""
        return {"likelihood": 4.0, "laplace": 0.2}.get(self.family, 0.05) if self.c is None else self.c

    def unused(self) -> list[str]:
        """The settings that differ from their defaults, though this trainer has no use for them."""
        used = {
            "margin": self.family == "perceptron",
            "c": self.family != "perceptron",
            "prior": self.trainer in ("maxendnet", "pomen"),
            "laplace": self.family == "laplace",
            "scores": self.trainer == "local",
            "hidden": self.trainer != "local",
            "state_prior": self.trainer == "pomen" and self.hidden > 1,
        }
        return [name for name in used if not used[name] and getattr(self, name) != getattr(Settings, name)]

    def scale(self, unit: float) -> float:
        """Roughly by how much a trained model's right part beats a wrong one."""
        return {"perceptron": unit * (1 + self.margin), "likelihood": 4.0}.get(self.family, 1.0)

    def optimiser(self, scorer: Trainable) -> Optimiser:
        local = self.trainer == "local"
        if self.family == "perceptron":
            return Perceptron(scorer, Hinge(local, self.margin * scorer.unit, self.seed))
        if self.family == "likelihood":
            return AdaGrad(scorer, Likelihood(local, self.seed), self.cost)
        laplace = self.laplace if self.family == "laplace" else None
        if self.trainer == "pomen":
            return PoMEN(scorer, self.cost, laplace, self.seed, self.state_prior == "input")
        if self.trainer == "maxendnet":
            return MaxEnDNet(scorer, self.cost, laplace, self.seed)
        return MaxMargin(scorer, self.cost, self.seed)
