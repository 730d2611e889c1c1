"""What `train --encoder` takes."""

import math
from dataclasses import dataclass
from pathlib import Path

from nlpstruct.errors import UsageError


@dataclass(frozen=True)
class EncoderOptions:
    """The encoder to train.

    Attributes:
        name: a Hugging Face model, or a folder that holds one.
        device: where PyTorch trains it.
        rate: the encoder's highest learning rate; None to choose it by the encoder's size.
        bfloat16: whether to multiply matrices in bfloat16 while training. The weights stay 32-bit floats.
        frozen_layers: how many of the lowest layers keep their pretrained weights.
        dropout: the rate in the encoder and its heads; None for the encoder's own, and 0.15 in the heads.
    """

    name: str
    device: str = "cpu"
    rate: float | None = None
    bfloat16: bool = False
    frozen_layers: int = 0
    dropout: float | None = None

    @classmethod
    def of(
        cls,
        name: str | Path | None,
        device: str | None,
        rate: float | None,
        bfloat16: bool = False,
        frozen_layers: int = 0,
        dropout: float | None = None,
    ) -> "EncoderOptions | None":
        """From the command's options; None for linear features."""
        if name is None:
            if device is not None or rate is not None:
                raise UsageError("--device and --learning-rate are for --encoder")
            if bfloat16 or frozen_layers or dropout is not None:
                raise UsageError("--bfloat16, --frozen-layers and --dropout are for --encoder")
            return None
        if rate is not None and not 0 <= rate < math.inf:
            raise UsageError("the learning rate must be at least 0")
        if frozen_layers < 0:
            raise UsageError("the number of frozen layers must be at least 0")
        if dropout is not None and not 0 <= dropout < 1:
            raise UsageError("the dropout rate must be at least 0 and below 1")
        return cls(str(name), device or "cpu", rate, bfloat16, frozen_layers, dropout)


def default_trainer(encoder: EncoderOptions | None) -> str:
    return "crf" if encoder else "ibt"
