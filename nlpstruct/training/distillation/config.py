"""The options of distillation, declared once for `nlpstruct.distill` and `nlpstruct distill`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from nlpstruct.learning import Settings
from nlpstruct.options import Option, parse_names
from nlpstruct.task import with_requirements
from nlpstruct.training.config import SMALL_ENCODER, EncoderConfig, TrainingConfig


@dataclass(frozen=True, kw_only=True)
class DistillationConfig:
    """All that decides a student, besides its teacher and its data."""

    tasks: Annotated[
        Sequence[str],
        Option(
            "The tasks to learn, with all that they need. Default: the teacher's.", "TASKS", parse=parse_names
        ),
    ] = ()
    init: Annotated[
        str | Path | None,
        Option("An earlier student to start from, such as en-standard. Default: random weights.", "MODEL"),
    ] = None
    epochs: Annotated[int, Option("The number of passes over the labelled text.", "N", int)] = 4
    dropout: Annotated[
        float, Option("The dropout rate. Raise it for less than a million words.", "RATE", float)
    ] = 0.05
    seed: Annotated[
        int, Option("The seed of the initial weights and of the order of the text.", "N", int)
    ] = 0
    device: Annotated[str, Option("The PyTorch device to train on, such as cuda.")] = "cpu"
    bfloat16: Annotated[
        bool,
        Option("Train in mixed precision, which is faster only on hardware that supports it.", type=bool),
    ] = False

    def training_config(self, teacher_tasks: Sequence[str]) -> TrainingConfig:
        encoder = EncoderConfig(
            name=SMALL_ENCODER, device=self.device, bfloat16=self.bfloat16, dropout=self.dropout
        )
        # The learning rate decays to 0 over all epochs, so none is skipped.
        settings = Settings("crf", self.epochs, seed=self.seed, patience=self.epochs)
        return TrainingConfig(
            tasks=with_requirements(self.tasks or teacher_tasks),
            settings=settings,
            encoder=encoder,
        )
