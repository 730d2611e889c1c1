"""From surveyed tasks to a trained encoder that runs without PyTorch."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from nlpstruct.document import Sentence
from nlpstruct.errors import ModelError
from nlpstruct.learning import Checkpoint, Settings, Track
from nlpstruct.model.packing import Tensors
from nlpstruct.scoring import NeuralScorer
from nlpstruct.scoring.encoder.onnx_encoder import Encoder
from nlpstruct.task import Step, Task
from nlpstruct.training.encoder.export import export, graph_of
from nlpstruct.training.encoder.network import Reader
from nlpstruct.training.encoder.pretrained import device_named, open_encoder
from nlpstruct.training.encoder.trainer import Trainer, default_rate
from nlpstruct.training.encoder_options import EncoderOptions

logger = logging.getLogger(__name__)

_AGREEMENT = 0.98
"""The least mean cosine between a word's vectors before and after export."""


class Fitted(NamedTuple):
    """What training gave.

    Attributes:
        scale: roughly by how much a right part beats a wrong one.
        epochs, scores: the epoch that was kept, and each step's dev score then.
    """

    encoder: Tensors
    scorers: dict[Step[Any], NeuralScorer]
    scale: float
    epochs: int
    scores: dict[Step[Any], float | None]
    conditions: dict[str, Any]


class Fitting:
    """Tries the device, the encoder and its export at once, so that none fails after hours of work."""

    def __init__(self, options: EncoderOptions) -> None:
        self._options, self._device = options, device_named(options.device)
        self._pretrained = open_encoder(options.name)
        reader = Reader(self._pretrained.encoder)
        reader.freeze(options.frozen_layers)
        graph_of(reader, options.name)

    def fit(
        self,
        tasks: Sequence[Task[Any]],
        steps: Sequence[Step[Any]],
        train: Sequence[Sentence],
        auxiliary: Sequence[Sentence],
        dev: Sequence[Sentence],
        settings: Settings,
        keep: frozenset[str],
        checkpoint: Checkpoint | None,
        track: Track,
    ) -> Fitted:
        """See `Trainer` for the arguments."""
        options = self._options
        tuning = options.bfloat16, options.frozen_layers, options.dropout
        trainer = Trainer(self._pretrained, tasks, steps, settings, keep, self._device, *tuning)
        name = (
            Path(self._options.name).resolve().name
            if Path(self._options.name).is_dir()
            else self._options.name
        )
        rate = default_rate(trainer.size) if self._options.rate is None else self._options.rate
        progress = trainer.fit(train, auxiliary, dev, rate, checkpoint, track)
        logger.info("encoder: kept epoch %d", progress.kept)
        arrays, encoder, agreement = self._exported(trainer.reader, dev or train)
        scorers = {
            step: NeuralScorer(
                step.heads(), {a: head.weights() for a, head in network.arrays.items()}, encoder
            )
            for step, network in trainer.networks.items()
        }
        scores = {
            step: progress.scores.get(f"{task.name} {step.name}") for task in tasks for step in task.steps
        }
        conditions = {
            "name": name,
            "learning_rate": rate,
            "frozen_layers": options.frozen_layers,
            "dropout": options.dropout,
            "auxiliary_words": sum(map(len, auxiliary)),
            "agreement": round(agreement, 4),
        }
        scale = settings.scale(1.0) if settings.family == "likelihood" else 2 * (settings.margin or 1)
        return Fitted(arrays, scorers, scale, progress.kept, scores, conditions)

    def _exported(self, reader: Reader, sentences: Sequence[Sentence]) -> tuple[Tensors, Encoder, float]:
        """In bytes if that agrees with the trained encoder, and else in floats."""
        pieces, name = self._pretrained.pieces, self._options.name
        sample = [sentence.words for sentence in sentences[:: len(sentences) // 100 + 1]]
        reader.cpu().eval()
        reader.mixed_precision = False
        with torch.no_grad():
            trained = np.concatenate([reader.words(pieces.lay_out([words])).numpy() for words in sample])
        for arrays in export(reader, pieces, name):
            encoder = Encoder(arrays, name)
            exported = np.concatenate([encoder.encode(words) for words in sample])
            lengths = np.linalg.norm(trained, axis=1) * np.linalg.norm(exported, axis=1)
            if (agreement := float(np.mean((trained * exported).sum(1) / lengths))) >= _AGREEMENT:
                logger.info("encoder: exported; its vectors agree with the trained ones at %.4f", agreement)
                return arrays, encoder, agreement
            logger.warning(
                "encoder: as exported, its vectors agree with the trained ones at only %.4f", agreement
            )
        raise ModelError(f"{name}: the exported encoder does not agree with the trained one")
