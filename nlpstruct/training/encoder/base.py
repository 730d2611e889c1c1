"""What the trainer needs of an encoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor, nn

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.scoring import Head
from nlpstruct.tensor_files import Tensors


class TrainableEncoder(nn.Module, ABC):
    """An encoder in training. Its layers are the submodule `encoder`, which has a learning rate of its own.

    Attributes:
        size: the length of a word's vector.
        default_rate: the peak learning rate of its layers, unless the user names another.
        batch_size: the most that a batch's `lengths` may sum to, including padding.
        mixed_precision: whether it computes in bfloat16.
    """

    size: int
    default_rate: float
    batch_size: int
    mixed_precision: bool

    @abstractmethod
    def lengths(self, sentences: Sequence[Sentence]) -> Indices:
        """Return each sentence's length, in the units that the encoder reads."""

    @abstractmethod
    def word_vectors(self, sentences: Sequence[Sentence], noise: np.random.Generator | None = None) -> Tensor:
        """Return the vectors of all words. With `noise`, the input is corrupted as it is for training."""

    @abstractmethod
    def export(self, sample: Sequence[Sentence]) -> Iterator[Tensors]:
        """Yield the arrays for a model file, and then any that are more exact but larger.

        `sample` is typical text, to which quantisation may be fitted.
        """

    def augment(self, sentences: Sequence[Sentence], random: np.random.Generator) -> Sequence[Sentence]:
        """Return the batch to train on, in which some sentences may be altered copies."""
        return sentences

    def adapt_head(self, head: Head) -> Head:
        """Return the head to train in place of the one that a step declares."""
        return head
