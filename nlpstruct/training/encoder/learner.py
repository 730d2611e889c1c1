"""Optimising a network of PyTorch weights in the shared epoch loop."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nlpstruct.arrays import offsets_of
from nlpstruct.batching import gc_paused
from nlpstruct.document import Sentence
from nlpstruct.learning import State
from nlpstruct.learning.state import nested, unnested
from nlpstruct.training.encoder.batches import Schedule, Shard

_HEAD_RATE, _FEATURE_RATE, _EMBEDDING_RATE = 2e-3, 1e-2, 6e-3
_WARM_UP = 0.04


class NetworkLearner:
    """A `Learner` by Adam, with a linear warm-up and a linear decay to 0.

    Args:
        module: the encoder, followed by the heads.
        backpropagate: computes the gradient of a batch, and returns whether there is one.
        evaluate: returns the dev scores.
        pace: a factor for the learning rates of all but the encoder's layers.
    """

    def __init__(
        self,
        module: nn.Module,
        schedule: Schedule,
        *,
        backpropagate: Callable[[Sequence[Sentence], np.random.Generator], bool],
        evaluate: Callable[[], dict[str, float]],
        encoder_rate: float,
        pace: float,
        seed: int,
    ) -> None:
        self._module, self._schedule, self._seed = module, schedule, seed
        self._backpropagate, self._evaluate = backpropagate, evaluate
        self._first_shards = offsets_of(map(len, schedule)).tolist()
        self._weights = {name: w for name, w in module.named_parameters() if w.requires_grad}
        sparse = {name: w for name, w in self._weights.items() if name == "0.embeddings.weight"}
        self._dense = {name: w for name, w in self._weights.items() if name not in sparse}
        self._optimisers: list[torch.optim.Optimizer] = [_adamw(self._dense, encoder_rate, pace)]
        if sparse:
            group = {"params": list(sparse.values()), "peak": pace * _EMBEDDING_RATE}
            self._optimisers.append(torch.optim.SparseAdam([group], betas=(0.9, 0.98)))

    def batches(self, epoch: int) -> list[tuple[int, Shard]]:
        """Return each shard with its number in the whole run."""
        self._module.train()
        return list(enumerate(self._schedule[epoch], self._first_shards[epoch]))

    def start_epoch(self, epoch: int) -> None:
        pass

    def update(self, batch: tuple[int, Shard]) -> None:
        with gc_paused():
            self._learn(*batch)

    def _learn(self, number: int, shard: Shard) -> None:
        # Each shard has its own seed, so that a resumed run draws what an uninterrupted one would.
        random = np.random.default_rng([self._seed, number])
        torch.manual_seed(int(random.integers(1 << 31)))
        batches = shard()
        for position, sentences in enumerate(batches):
            elapsed = (number + (position + 0.5) / len(batches)) / self._first_shards[-1]
            self._module.zero_grad()
            if self._backpropagate(sentences, random):
                nn.utils.clip_grad_norm_(self._dense.values(), 2.0)
                for optimiser in self._optimisers:
                    for group in optimiser.param_groups:
                        group["lr"] = group["peak"] * min(elapsed / _WARM_UP, (1 - elapsed) / (1 - _WARM_UP))
                    optimiser.step()

    def evaluate(self) -> dict[str, float]:
        return self._evaluate()

    def weights(self) -> State:
        return {name: array.copy() for name, array in _to_arrays(self._weights).items()}

    def state(self) -> State:
        state = nested("weights", _to_arrays(self._weights))
        for name, optimiser, weights in self._optimised():
            state |= nested(f"moments/{name}", _to_arrays(optimiser.state.get(weights, {})))
        return state

    def restore(self, state: State) -> None:
        self.load_weights(unnested("weights", state))
        for name, optimiser, weights in self._optimised():
            if moments := unnested(f"moments/{name}", state):
                optimiser.state[weights] = _to_tensors(moments, weights.device)

    def load_weights(self, weights: State) -> None:
        self._module.load_state_dict(_to_tensors(weights, "cpu"), strict=False)

    def _optimised(self) -> list[tuple[str, torch.optim.Optimizer, Tensor]]:
        return [
            (name, self._optimisers[0 if name in self._dense else 1], weights)
            for name, weights in self._weights.items()
        ]


def _to_arrays(values: Mapping[str, Any]) -> State:
    return {k: v.detach().cpu().numpy() if isinstance(v, Tensor) else v for k, v in values.items()}


def _to_tensors(values: State, device: torch.device | str) -> dict[str, Any]:
    return {k: torch.tensor(v, device=device) if isinstance(v, np.ndarray) else v for k, v in values.items()}


def _adamw(learned: Mapping[str, Tensor], encoder_rate: float, pace: float) -> torch.optim.AdamW:
    """Return AdamW, with each parameter group's highest learning rate under the key "peak"."""
    groups: dict[float, list[Tensor]] = defaultdict(list)
    for name, weights in learned.items():
        if name.startswith("0.encoder"):
            groups[encoder_rate].append(weights)
        else:
            groups[pace * (_FEATURE_RATE if "vectors" in name else _HEAD_RATE)].append(weights)
    listed = [{"params": groups[peak], "peak": peak} for peak in sorted(groups)]
    return torch.optim.AdamW(listed, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
