"""The state of an encoder's training, as the arrays of a checkpoint."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from nlpstruct.learning import State
from nlpstruct.model.packing import under


@dataclass
class Progress:
    """How far training has come.

    Attributes:
        done: the number of finished epochs.
        batches: the number of finished batches of the next epoch.
        kept, scores, weights: the number, dev scores and weights of the best epoch.
    """

    done: int = 0
    batches: int = 0
    kept: int = 0
    scores: dict[str, float] = field(default_factory=dict)
    weights: dict[str, Tensor] = field(default_factory=dict)


def state_of(progress: Progress, weights: Mapping[str, Tensor], optimiser: torch.optim.Optimizer) -> State:
    groups = {"weights": weights, "kept": progress.weights}
    groups |= {f"moments/{number}": own for number, own in optimiser.state_dict()["state"].items()}
    return {"progress": [progress.done, progress.batches, progress.kept, progress.scores]} | {
        f"{group}/{name}": tensor.detach().cpu().numpy()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }


def restore(state: State, weights: Mapping[str, Tensor], optimiser: torch.optim.Optimizer) -> Progress:
    def tensors(group: str) -> dict[str, Tensor]:
        return {name: torch.tensor(array) for name, array in under(state, group).items()}

    with torch.no_grad():
        for name, tensor in tensors("weights").items():
            weights[name].copy_(tensor)
    moments = {number: own for number in range(len(weights)) if (own := tensors(f"moments/{number}"))}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    done, batches, kept, scores = state["progress"]
    return Progress(done, batches, kept, scores, tensors("kept"))
