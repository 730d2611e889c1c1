"""Fine-tuning an encoder, and exporting it so that it runs without PyTorch."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from nlpstruct.document import Sentence
from nlpstruct.errors import ModelError
from nlpstruct.learning import Outcome
from nlpstruct.model.packing import Tensors
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import NeuralScorer
from nlpstruct.scoring.encoder.onnx_encoder import Encoder
from nlpstruct.task import Task
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder.export import export, onnx_graph
from nlpstruct.training.encoder.network import WordEncoder
from nlpstruct.training.encoder.pretrained import check_device, open_encoder
from nlpstruct.training.encoder.trainer import Trainer
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)

_AGREEMENT = 0.98
"""The least mean cosine between a word's vectors before and after export."""


class FineTuned(NamedTuple):
    """The result of fine-tuning.

    Attributes:
        encoder: the exported encoder.
        outcomes: each step's heads on that encoder, with their epoch and dev score.
        scale: an estimate of the margin between a correct and a wrong part.
        conditions: how the encoder was trained, for the model file.
    """

    encoder: Tensors
    outcomes: dict[Predictor[Any], Outcome[NeuralScorer]]
    scale: float
    conditions: dict[str, Any]


class FineTuner:
    """Tries the device, the encoder and its export when it is made, so that none fails after hours."""

    def __init__(self, config: EncoderConfig) -> None:
        self._config = config
        check_device(config.device)
        self._pretrained = open_encoder(config.name)
        word_encoder = WordEncoder(self._pretrained.encoder)
        word_encoder.freeze(config.frozen_layers)
        onnx_graph(word_encoder, config.name)

    def fit(
        self,
        session: TrainingSession,
        tasks: Sequence[Task[Any]],
        predictors: Sequence[Predictor[Any]],
        train: Sequence[Sentence],
        auxiliary: Sequence[Sentence],
        dev: Sequence[Sentence],
    ) -> FineTuned:
        """Train the encoder with heads for `predictors`, which belong to `tasks`."""
        config, settings = self._config, session.config.settings
        trainer = Trainer(
            self._pretrained, tasks, predictors, settings=settings, config=config, keep=session.run.keep
        )
        progress = trainer.fit(train, auxiliary, dev, session.checkpoint("encoder"), session.track)
        logger.info("encoder: kept epoch %d", progress.best_epoch)
        arrays, encoder, agreement = self._export(trainer.word_encoder, dev or train)
        outcomes = {}
        for task in tasks:
            for predictor in task.predictors:
                if predictor in trainer.networks:
                    weights = {
                        name: head.weights() for name, head in trainer.networks[predictor].arrays.items()
                    }
                    scorer = NeuralScorer(predictor.step.heads(), weights, encoder)
                    dev_score = progress.best_scores.get(f"{task.name} {predictor.step.name}")
                    outcomes[predictor] = Outcome(scorer, progress.best_epoch, dev_score)
        conditions = {
            "name": config.short_name,
            "learning_rate": trainer.learning_rate,
            "frozen_layers": config.frozen_layers,
            "dropout": config.dropout,
            "auxiliary_words": sum(map(len, auxiliary)),
            "agreement": round(agreement, 4),
        }
        scale = settings.scale(1.0) if settings.family == "likelihood" else 2 * (settings.margin or 1)
        return FineTuned(arrays, outcomes, scale, conditions)

    def _export(
        self, word_encoder: WordEncoder, sentences: Sequence[Sentence]
    ) -> tuple[Tensors, Encoder, float]:
        """Export with int8 weights if the result agrees with the trained encoder, and else with floats."""
        pieces, name = self._pretrained.pieces, self._config.name
        sample = [sentence.words for sentence in sentences[:: len(sentences) // 100 + 1]]
        word_encoder.cpu().eval()
        word_encoder.mixed_precision = False
        with torch.no_grad():
            trained = np.concatenate(
                [word_encoder.word_vectors(pieces.lay_out([words])).numpy() for words in sample]
            )
        for arrays in export(word_encoder, pieces, name):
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
