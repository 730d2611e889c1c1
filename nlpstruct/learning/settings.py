"""The trainers by name: each is an objective, an optimiser and a prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

from nlpstruct.errors import UsageError
from nlpstruct.learning.dual import MaxEnDNet, MaxMargin
from nlpstruct.learning.objectives import Hinge, Likelihood
from nlpstruct.learning.optimisers import AdaGrad, Optimiser, Perceptron
from nlpstruct.learning.pomen import PoMEN
from nlpstruct.options import Option
from nlpstruct.scoring import Problem, Trainable

TRAINERS = ("local", "ibt", "crf", "m3n", "maxendnet", "pomen")
MAX_HIDDEN = 16
CONVERGING_EPOCHS = 300
"""The default limit on the epochs of a dual solver that has a tolerance."""
DEFAULT_MARGIN = 1.5
"""The margin of `train` when no trainer is named. `--trainer ibt` is the plain structured perceptron."""
_MOST_PRIOR_EPOCHS = 32
_LARGEST = 1e12
_CHOICES = {
    "trainer": TRAINERS,
    "prior": ("laplace", "gaussian"),
    "scores": ("perceptron", "softmax"),
    "state_prior": ("input", "uniform"),
}


@dataclass(frozen=True)
class Settings:
    """The trainer and its hyperparameters."""

    trainer: Annotated[
        str,
        Option("ibt, local, crf, m3n, maxendnet or pomen. Default: ibt; crf with --encoder and for records."),
    ] = "ibt"
    epochs: Annotated[
        int,
        Option(
            f"The maximum number of passes over the data; {CONVERGING_EPOCHS} with --tolerance.", "N", int
        ),
    ] = 10
    patience: Annotated[int, Option("Stop after this many epochs without a better dev score.", "N", int)] = 3
    margin: Annotated[
        float,
        Option(
            "The perceptrons' margin for each wrong part, in units of one update. "
            f"Default: {DEFAULT_MARGIN}, or 0 with --trainer.",
            "X",
            float,
        ),
    ] = 0.0
    seed: Annotated[int, Option("The random seed, which decides the order of the examples.", "N", int)] = 0
    c: Annotated[
        float | None,
        Option("Inverse regularisation strength, for all trainers but the perceptrons.", "X", float),
    ] = None
    prior: Annotated[str, Option("The prior of maxendnet and pomen: laplace or gaussian.")] = "laplace"
    laplace: Annotated[float, Option("The parameter of the Laplace prior.", "X", float)] = 4.0
    scores: Annotated[str, Option("The classifier of the local trainer: perceptron or softmax.")] = (
        "perceptron"
    )
    hidden: Annotated[
        int, Option("The number of hidden sub-states of each tag, chunk type or node label.", "K", int)
    ] = 1
    state_prior: Annotated[
        str, Option("The prior of pomen over hidden states: input (learned from the input) or uniform.")
    ] = "input"
    batch: Annotated[
        int,
        Option(
            "The number of sentences in each update. Default: 1, or on a large corpus 4 unless you set "
            "--trainer or --margin.",
            "N",
            int,
        ),
    ] = 1
    tolerance: Annotated[
        float | None,
        Option(
            "Train m3n, maxendnet or pomen until the duality gap is this share of the objective.",
            "SHARE",
            float,
        ),
    ] = None

    @classmethod
    def from_conditions(cls, conditions: Mapping[str, Any]) -> "Settings":
        """Read the settings from the training conditions in a model file."""
        return cls(
            **{field.name: conditions[field.name] for field in fields(cls) if field.name in conditions}
        )

    def __post_init__(self) -> None:
        for name, known in _CHOICES.items():
            if getattr(self, name) not in known:
                raise UsageError(f"unknown {name} {getattr(self, name)!r}: choose from {', '.join(known)}")
        if min(self.epochs, self.patience, self.batch) < 1 or self.seed < 0 or not self.margin >= 0:
            raise UsageError("epochs, patience and batch must be at least 1, and margin and seed at least 0")
        if not (self.effective_c > 0 and self.laplace > 0):
            raise UsageError("c and the Laplace prior's λ must be above 0")
        if self.tolerance is not None and not 0 < self.tolerance < 1:
            raise UsageError("the tolerance is a share of the objective, above 0 and below 1, such as 0.05")
        if not 1 <= self.hidden <= MAX_HIDDEN:
            raise UsageError(f"a label can have from 1 to {MAX_HIDDEN} hidden states")

    def check_range(self) -> None:
        """Refuse values with which 32-bit weights overflow. A saved model may record any."""
        for name, value in (("margin", max(self.margin, 1)), ("c", self.effective_c), ("λ", self.laplace)):
            if not 1 / _LARGEST <= value <= _LARGEST:
                cause = f"keep it within a factor of {_LARGEST:g} of 1, or the weights overflow"
                raise UsageError(f"{name} is {value:g}; {cause}")

    @property
    def uses_inference(self) -> bool:
        """Whether training may call a decoder. Local training never does, not even to select an epoch."""
        return self.trainer != "local"

    @property
    def family(self) -> str:
        """The kind of objective: "perceptron", "likelihood", "margin", or "laplace" for that prior."""
        if self.trainer == "local":
            return "perceptron" if self.scores == "perceptron" else "likelihood"
        if self.trainer in ("maxendnet", "pomen") and self.prior == "laplace":
            return "laplace"
        return {"ibt": "perceptron", "crf": "likelihood"}.get(self.trainer, "margin")

    @property
    def averages_states(self) -> bool:
        """Whether prediction takes the expected score over hidden states, and not that of the best ones."""
        return self.trainer == "pomen" and self.hidden > 1

    @property
    def prior_epochs(self) -> int | None:
        """The epochs in which PoMEN learns its prior over hidden states, or None if it learns none."""
        if not self.averages_states or self.state_prior == "uniform":
            return None
        epochs = max(self.epochs * 7 // 10, 1)
        return epochs if self.tolerance is None else min(epochs, _MOST_PRIOR_EPOCHS)

    @property
    def is_dual(self) -> bool:
        """Whether the trainer solves its problem in the dual, and so has a duality gap."""
        return self.family in ("margin", "laplace")

    @property
    def effective_c(self) -> float:
        """The value of `c`, or else this trainer's default."""
        return {"likelihood": 4.0, "laplace": 0.2}.get(self.family, 0.05) if self.c is None else self.c

    def unused(self) -> list[str]:
        """Return the settings that differ from their defaults although this trainer ignores them."""
        used = {
            "margin": self.family == "perceptron",
            "c": self.family != "perceptron",
            "prior": self.trainer in ("maxendnet", "pomen"),
            "laplace": self.family == "laplace",
            "scores": self.trainer == "local",
            "tolerance": self.is_dual,
            "hidden": self.trainer != "local",
            "state_prior": self.trainer == "pomen" and self.hidden > 1,
        }
        return [name for name in used if not used[name] and getattr(self, name) != getattr(Settings, name)]

    def scale(self, unit: float) -> float:
        """Estimate a trained model's margin between a correct and a wrong part."""
        return {"perceptron": unit * (1 + self.margin), "likelihood": 4.0}.get(self.family, 1.0)

    def optimiser(
        self, scorer: Trainable, problems: Sequence[Problem], rate: float = AdaGrad.RATE
    ) -> Optimiser:
        self.check_range()
        local = self.trainer == "local"
        if self.family == "perceptron":
            return Perceptron(scorer, Hinge(local, self.margin * scorer.unit, self.seed), problems)
        if self.family == "likelihood":
            return AdaGrad(scorer, Likelihood(local, self.seed), problems, self.effective_c, rate)
        laplace = self.laplace if self.family == "laplace" else None
        if self.trainer == "pomen":
            return PoMEN(scorer, problems, self.effective_c, laplace, self.seed, self.prior_epochs)
        if self.trainer == "maxendnet":
            return MaxEnDNet(scorer, problems, self.effective_c, laplace, self.seed)
        return MaxMargin(scorer, problems, self.effective_c, self.seed)
