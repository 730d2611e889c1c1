"""Training all tasks together on one encoder, through the shared structures, objectives and epoch loop."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.document import Sentence
from nlpstruct.learning import Checkpoint, Progress, Settings, State, Track, run_epochs
from nlpstruct.learning.objectives import Hinge, Likelihood, Objective
from nlpstruct.learning.state import nested, unnested
from nlpstruct.predictor import Predictor
from nlpstruct.scoring.encoder.wordpieces import Layout
from nlpstruct.task import Run, Task
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder.batches import BATCH_PIECES, batch_by_length, plan_epochs
from nlpstruct.training.encoder.dropout import set_dropout
from nlpstruct.training.encoder.network import BatchVectors, StepNetwork, WordEncoder
from nlpstruct.training.encoder.pretrained import Pretrained

_HEAD_RATE, _EMBEDDING_RATE = 2e-3, 1e-2
_WARM_UP = 0.04
_MASKED_SHARE = 0.06
"""The share of word pieces that are masked in training."""
_LOWERCASED_SHARE = 0.04
"""The share of training sentences that lose their capitals."""


def default_rate(size: int) -> float:
    """Return a learning rate for an encoder's width: 3e-4 at MiniLM's 384, and 5e-5 at BERT's 768."""
    return float(min(1e-3, 3e-4 * (384 / size) ** 2.5))


class Trainer:
    """The multi-task network. Each task trains on what the earlier ones currently predict for the batch.

    Args:
        tasks: all the tasks that run, in order.
        predictors: those of their predictors that are to be trained. Each gets a network as its scorer.
        keep: the tasks on whose gold annotation later tasks train.
    """

    def __init__(
        self,
        pretrained: Pretrained,
        tasks: Sequence[Task[Any]],
        predictors: Sequence[Predictor[Any]],
        *,
        settings: Settings,
        config: EncoderConfig,
        keep: frozenset[str] = frozenset(),
    ) -> None:
        torch.manual_seed(settings.seed)
        self._pretrained, self._tasks, self._settings, self._keep = pretrained, tasks, settings, keep
        self._batch = BatchVectors(config.bfloat16)
        self._objective = _objective(settings)
        self.word_encoder = WordEncoder(pretrained.encoder, config.bfloat16)
        self.word_encoder.freeze(config.frozen_layers)
        size = pretrained.encoder.config.hidden_size
        self.learning_rate = default_rate(size) if config.learning_rate is None else config.learning_rate
        self.networks: dict[Predictor[Any], StepNetwork] = {}
        for predictor in predictors:
            network = StepNetwork(predictor.step.heads(), predictor.step.blocks(), size, self._batch)
            predictor.scorer = self.networks[predictor] = network
        self.module = nn.ModuleList([self.word_encoder, *self.networks.values()]).to(config.device)
        if config.dropout is not None:
            set_dropout(self.module, config.dropout)

    def fit(
        self,
        train: Sequence[Sentence],
        auxiliary: Sequence[Sentence],
        dev: Sequence[Sentence],
        checkpoint: Checkpoint | None,
        track: Track,
    ) -> Progress:
        """Train, and leave the network with the weights of the best epoch on `dev`."""
        settings, sentences = self._settings, [*train, *auxiliary]
        plan = plan_epochs(self._lengths(sentences), len(train), settings.epochs, settings.seed)
        epochs = [[[sentences[i] for i in batch] for batch in epoch] for epoch in plan]
        learner = _EncoderLearner(self, epochs, dev, settings.seed)
        progress, best = run_epochs(
            learner,
            epochs=settings.epochs,
            patience=settings.patience,
            track=track,
            title="encoder",
            checkpoint=checkpoint,
        )
        self.module.load_state_dict(_to_tensors(best), strict=False)
        return progress

    def _lengths(self, sentences: Sequence[Sentence]) -> Indices:
        """Return each sentence's number of word pieces."""
        layouts = (self._pretrained.pieces.lay_out([sentence.words]) for sentence in sentences)
        return np.array([sum(window.shape[1] for window in layout.windows) for layout in layouts], np.int64)

    def _add_noise(self, sentences: Sequence[Sentence], random: np.random.Generator) -> Layout:
        words = [
            list(map(str.lower, s.words)) if random.random() < _LOWERCASED_SHARE else s.words
            for s in sentences
        ]
        layout = self._pretrained.pieces.lay_out(words)
        for pieces, shapes in layout.windows:
            pieces[(shapes > 0) & (random.random(len(pieces)) < _MASKED_SHARE)] = self._pretrained.mask
        return layout

    def surrogate_terms(self, gold: Sequence[Sentence], random: np.random.Generator) -> list[Tensor]:
        """Return terms whose sum has the negative gradient of the loss on this batch."""
        vectors = self.word_encoder.word_vectors(self._add_noise(gold, random))
        self._batch.set_vectors([s.words for s in gold], vectors)
        sentences, terms = [sentence.copy() for sentence in gold], []
        for task in self._tasks:
            annotated = list(filter(task.is_annotated, sentences))
            for predictor in task.predictors:
                if predictor in self.networks and (examples := predictor.step.training_examples(annotated)):
                    problem = predictor.build_problem(examples, Run())
                    if problem.compatible is None or not problem.structure.size:
                        continue
                    example = self._objective.prepare(problem)
                    if direction := self._objective.direction(example, predictor.scorer.score(problem)):
                        terms += self.networks[predictor].weighted_scores(
                            problem, *direction.sparsified(random)
                        )
            if any(task.name in later.requires for later in self._tasks):
                task.reannotate(sentences, Run(self._keep))
        return terms

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return copies in which every layer is predicted."""
        self.module.eval()
        system = [sentence.copy() for sentence in sentences]
        with torch.no_grad():
            for chosen in batch_by_length(self._lengths(sentences)):
                words = [system[i].words for i in chosen]
                vectors = self.word_encoder.word_vectors(self._pretrained.pieces.lay_out(words))
                self._batch.set_vectors(words, vectors)
                for task in self._tasks:
                    task.reannotate([system[i] for i in chosen], Run())
        return system

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float]:
        """Return the score of each step in training, on the sentences that have its layer."""
        scores = {}
        for task in self._tasks:
            known = [i for i, sentence in enumerate(gold) if task.is_annotated(sentence)]
            for predictor in task.predictors:
                if known and predictor in self.networks:
                    step = predictor.step
                    scores[f"{task.name} {step.name}"] = step.measure(
                        [gold[i] for i in known], [system[i] for i in known]
                    )
        return scores


class _EncoderLearner:
    """A `Learner` by AdamW, with a linear warm-up and a linear decay to 0."""

    def __init__(
        self, trainer: Trainer, epochs: list[list[list[Sentence]]], dev: Sequence[Sentence], seed: int
    ) -> None:
        self._trainer, self._epochs, self._dev, self._seed = trainer, epochs, dev, seed
        self._first_updates = offsets_of(map(len, epochs)).tolist()
        self._weights = {name: w for name, w in trainer.module.named_parameters() if w.requires_grad}
        self._optimiser = _optimiser(self._weights, trainer.learning_rate)

    def batches(self, epoch: int) -> list[tuple[int, list[Sentence]]]:
        """Return each batch with the number of its update."""
        self._trainer.module.train()
        return list(enumerate(self._epochs[epoch], self._first_updates[epoch]))

    def start_epoch(self, epoch: int) -> None:
        pass

    def update(self, batch: tuple[int, list[Sentence]]) -> None:
        number, sentences = batch
        elapsed = (number + 0.5) / self._first_updates[-1]
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * min(elapsed / _WARM_UP, (1 - elapsed) / (1 - _WARM_UP))
        # Each update has its own seed, so that a resumed run draws what an uninterrupted one would.
        random = np.random.default_rng([self._seed, number])
        torch.manual_seed(int(random.integers(1 << 31)))
        if terms := self._trainer.surrogate_terms(sentences, random):
            self._optimiser.zero_grad()
            torch.autograd.backward(-torch.stack(terms).sum() / BATCH_PIECES)
            nn.utils.clip_grad_norm_(self._weights.values(), 2.0, foreach=True)
            self._optimiser.step()

    def evaluate(self) -> dict[str, float]:
        return self._trainer.measure(self._dev, self._trainer.predict(self._dev))

    def weights(self) -> State:
        return {name: array.copy() for name, array in _to_arrays(self._weights).items()}

    def state(self) -> State:
        state = nested("weights", _to_arrays(self._weights))
        for number, moments in self._optimiser.state_dict()["state"].items():
            state |= nested(f"moments/{number}", _to_arrays(moments))
        return state

    def restore(self, state: State) -> None:
        self._trainer.module.load_state_dict(_to_tensors(unnested("weights", state)), strict=False)
        saved = {n: _to_tensors(unnested(f"moments/{n}", state)) for n in range(len(self._weights))}
        moments = {number: tensors for number, tensors in saved.items() if tensors}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


def _to_arrays(tensors: Mapping[str, Tensor]) -> State:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def _to_tensors(arrays: State) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _objective(settings: Settings) -> Objective:
    local = settings.trainer == "local"
    if settings.family == "likelihood":
        # Small amounts mostly push wrong parts down. Without them all scores drift up, which Adam amplifies.
        return Likelihood(local, threshold=0.0)
    # Without a margin, a network would shrink its scores towards 0.
    return Hinge(local, settings.margin or 1)


def _optimiser(learned: Mapping[str, Tensor], encoder_rate: float) -> torch.optim.AdamW:
    """Return AdamW, with each parameter group's highest learning rate under the key "peak"."""
    groups: dict[float, list[Tensor]] = defaultdict(list)
    for name, weights in learned.items():
        if name.startswith("0.encoder"):
            groups[encoder_rate].append(weights)
        else:
            groups[_EMBEDDING_RATE if "vectors" in name else _HEAD_RATE].append(weights)
    listed = [{"params": groups[peak], "peak": peak} for peak in sorted(groups)]
    return torch.optim.AdamW(listed, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
