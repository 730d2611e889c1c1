"""Training all tasks together on one encoder, through the shared structures and objectives."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.document import Sentence
from nlpstruct.learning import Checkpoint, Settings, Track
from nlpstruct.learning.objectives import Hinge, Likelihood, Objective
from nlpstruct.scoring.encoder.wordpieces import Layout
from nlpstruct.task import Run, Step, Task
from nlpstruct.training.encoder.batches import BATCH_PIECES, by_length, plan_epochs
from nlpstruct.training.encoder.dropout import set_dropout
from nlpstruct.training.encoder.network import Batch, Reader, StepNetwork
from nlpstruct.training.encoder.pretrained import Pretrained
from nlpstruct.training.encoder.state import Progress, restore, state_of

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 240.0
"""The time between checkpoints within an epoch."""
_HEAD_RATE, _VECTOR_RATE = 2e-3, 1e-2
_WARM_UP = 0.04
_MASKED, _LOWERED = 0.06, 0.04
"""The shares of pieces that are hidden in training, and of sentences that lose their capitals."""


def default_rate(size: int) -> float:
    """Larger encoders need smaller steps: 3e-4 at MiniLM's 384 dimensions, and 5e-5 at BERT's 768."""
    return float(min(1e-3, 3e-4 * (384 / size) ** 2.5))


class Trainer:
    """Each task learns from what the earlier ones, as they stand, predict for the batch.

    Args:
        tasks: all that run, in order.
        steps: those of their steps that are to learn, which are given a network as their scorer.
        keep: the tasks whose annotation later ones learn from as it is.
        bfloat16, frozen_layers, dropout: see `EncoderOptions`.
    """

    def __init__(
        self,
        pretrained: Pretrained,
        tasks: Sequence[Task[Any]],
        steps: Sequence[Step[Any]],
        settings: Settings,
        keep: frozenset[str],
        device: torch.device,
        bfloat16: bool = False,
        frozen_layers: int = 0,
        dropout: float | None = None,
    ) -> None:
        torch.manual_seed(settings.seed)
        self._pretrained, self._tasks, self._settings, self._keep = pretrained, tasks, settings, keep
        self._batch = Batch(bfloat16)
        self.reader = Reader(pretrained.encoder, bfloat16)
        self.reader.freeze(frozen_layers)
        self.size: int = pretrained.encoder.config.hidden_size
        self.networks = {
            step: StepNetwork(step.heads(), step.blocks(), self.size, self._batch) for step in steps
        }
        for step, network in self.networks.items():
            step.scorer = network
        self._all = nn.ModuleList([self.reader, *self.networks.values()]).to(device)
        if dropout is not None:
            set_dropout(self._all, dropout)

    def fit(
        self,
        train: Sequence[Sentence],
        auxiliary: Sequence[Sentence],
        dev: Sequence[Sentence],
        rate: float,
        checkpoint: Checkpoint | None,
        track: Track,
    ) -> Progress:
        """AdamW, with a linear warm-up and a linear decay to 0. Keeps the best epoch on `dev`."""
        learned, seed = dict(self._learned()), self._settings.seed
        optimiser, progress = _optimiser(learned, rate), Progress()
        sentences = [*train, *auxiliary]
        plan = plan_epochs(self._lengths(sentences), len(train), self._settings.epochs, seed)
        first_updates = offsets_of(map(len, plan)).tolist()
        if checkpoint and (state := checkpoint.load()):
            progress = restore(state, learned, optimiser)
            if progress.batches:
                logger.info("encoder: resuming in epoch %d, at batch %d", progress.done + 1, progress.batches)
            else:
                logger.info("encoder: resuming after epoch %d", progress.done)
            del state
        while progress.done < len(plan) and progress.done - progress.kept < self._settings.patience:
            self._all.train()
            title, batches = f"encoder, epoch {progress.done + 1}", plan[progress.done]
            saved_at = time.monotonic()
            for batch in track(batches[progress.batches :], title):
                update = first_updates[progress.done] + progress.batches
                elapsed = (update + 0.5) / first_updates[-1]
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * min(elapsed / _WARM_UP, (1 - elapsed) / (1 - _WARM_UP))
                # Each update has its own seed, so that a resumed run draws what an unbroken one would.
                random = np.random.default_rng([seed, update])
                torch.manual_seed(int(random.integers(1 << 31)))
                if terms := self._gain([sentences[i] for i in batch], random):
                    optimiser.zero_grad()
                    torch.autograd.backward(-torch.stack(terms).sum() / BATCH_PIECES)
                    nn.utils.clip_grad_norm_(learned.values(), 2.0, foreach=True)
                    optimiser.step()
                progress.batches += 1
                if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                    checkpoint.save(state_of(progress, learned, optimiser))
                    logger.info("%s: saved at batch %d of %d", title, progress.batches, len(batches))
                    saved_at = time.monotonic()
            scores = self.measure(dev, self.predict(dev))
            listed = ", ".join(f"{name} {score:.2f}" for name, score in scores.items())
            logger.info("%s: %s", title, f"on dev, {listed}" if scores else "done")
            progress.done, progress.batches = progress.done + 1, 0
            if not scores or fmean(scores.values()) >= fmean(progress.scores.values() or [0]):
                progress.kept, progress.scores = progress.done, scores
                progress.weights = {name: weights.detach().clone() for name, weights in learned.items()}
            if checkpoint:
                checkpoint.save(state_of(progress, learned, optimiser))
        self._all.load_state_dict(progress.weights, strict=False)
        return progress

    def _learned(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, weights) for name, weights in self._all.named_parameters() if weights.requires_grad)

    def _lengths(self, sentences: Sequence[Sentence]) -> Indices:
        """In word pieces."""
        layouts = (self._pretrained.pieces.lay_out([sentence.words]) for sentence in sentences)
        return np.array([sum(window.shape[1] for window in layout.windows) for layout in layouts], np.int64)

    def _objective(self) -> Objective:
        """A new one for each problem, since an objective remembers problems by their identity."""
        local = self._settings.trainer == "local"
        if self._settings.family == "likelihood":
            # Small amounts are mostly rivals'. Without them all scores drift up, and Adam makes that a rush.
            return Likelihood(local, least=0.0)
        # Without a margin, a network would shrink its scores towards 0.
        return Hinge(local, self._settings.margin or 1)

    def _disturbed(self, sentences: Sequence[Sentence], random: np.random.Generator) -> Layout:
        words = [list(map(str.lower, s.words)) if random.random() < _LOWERED else s.words for s in sentences]
        layout = self._pretrained.pieces.lay_out(words)
        for pieces, shapes in layout.windows:
            pieces[(shapes > 0) & (random.random(len(pieces)) < _MASKED)] = self._pretrained.mask
        return layout

    def _gain(self, gold: Sequence[Sentence], random: np.random.Generator) -> list[Tensor]:
        """Terms whose sum has the slope that the objective wants."""
        self._batch.hold([s.words for s in gold], self.reader.words(self._disturbed(gold, random)))
        sentences, terms = [sentence.copy() for sentence in gold], []
        for task in self._tasks:
            annotated = list(filter(task.is_annotated, sentences))
            for step in task.steps:
                if step in self.networks and (lessons := step.lessons(annotated)):
                    problem, objective = step.problem(lessons, Run()), self._objective()
                    if problem.compatible is None or not problem.structure.size:
                        continue
                    objective.prepare(problem)
                    if direction := objective.direction(problem, step.scorer.score(problem)):
                        terms += self.networks[step].gain(problem, *direction.thinned(random))
            if any(task.name in later.requires for later in self._tasks):
                task.redo(sentences, Run(self._keep))
        return terms

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Copies in which every layer is predicted."""
        self._all.eval()
        system = [sentence.copy() for sentence in sentences]
        with torch.no_grad():
            for chosen in by_length(self._lengths(sentences)):
                words = [system[i].words for i in chosen]
                self._batch.hold(words, self.reader.words(self._pretrained.pieces.lay_out(words)))
                for task in self._tasks:
                    task.redo([system[i] for i in chosen], Run())
        return system

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float]:
        """The score of each step that learns, on the sentences that have its layer."""
        scores = {}
        for task in self._tasks:
            known = [i for i, sentence in enumerate(gold) if task.is_annotated(sentence)]
            for step in (step for step in task.steps if known and step in self.networks):
                scores[f"{task.name} {step.name}"] = step.measure(
                    *([s[i] for i in known] for s in (gold, system))
                )
        return scores


def _optimiser(learned: Mapping[str, Tensor], encoder_rate: float) -> torch.optim.AdamW:
    """Each group of weights has its highest learning rate under the key "peak"."""
    groups: dict[float, list[Tensor]] = defaultdict(list)
    for name, weights in learned.items():
        if name.startswith("0.encoder"):
            groups[encoder_rate].append(weights)
        else:
            groups[_VECTOR_RATE if "vectors" in name else _HEAD_RATE].append(weights)
    listed = [{"params": groups[peak], "peak": peak} for peak in sorted(groups)]
    return torch.optim.AdamW(listed, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
