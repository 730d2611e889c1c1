"""The interface between an estimator's outputs and the engine's structures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from nlpstruct.arrays import Indices, Mask, Reals
from nlpstruct.scoring.linear.sparse import WeightTable
from nlpstruct.structures import Structure


class OutputSpace(ABC):
    """The outputs of a fitted estimator. A subclass is a dataclass of JSON values, which model files store.

    An output makes one *choice* in each local decision of the structure, counted within that decision.
    A `layout` is what the structure needs to know about an example, such as its length.
    """

    @abstractmethod
    def structure(self, layouts: Sequence[Any], constrained: bool) -> tuple[Structure, Mask | None]:
        """Return a batch's structure and its allowed parts, which express constraints only if asked to."""

    @abstractmethod
    def tables(self, features: int) -> dict[str, WeightTable]:
        """Return the shape of the weights for each array that is scored."""

    @abstractmethod
    def columns(self) -> dict[str, list[Any]]:
        """Return the name of each column of those weights."""

    @abstractmethod
    def decisions(self, layout: Any) -> int:
        """Return an example's number of local decisions."""

    @abstractmethod
    def choices(self, layout: Any, labels: list[Any]) -> Indices:
        """Return the choices that an example's labels make. None, or a label without a part, is `UNKNOWN`."""

    @abstractmethod
    def labels(self, layout: Any, choices: Indices) -> list[Any]:
        """Return the labels that stand for an example's choices."""

    @abstractmethod
    def marginals(self, layout: Any, probabilities: Reals) -> Any:
        """Arrange the probabilities of all choices in an example's decisions for the user."""
