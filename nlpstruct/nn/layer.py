"""Running a distribution of `nlpstruct.decoders` on tensors, with gradients."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from nlpstruct.arrays import Reals
from nlpstruct.decoders.distribution import Distribution
from nlpstruct.decoders.losses import check_trainer
from nlpstruct.errors import UsageError

_REDUCTIONS = ("none", "sum", "mean", "token_mean")


def to_arrays(value: Any) -> Any:
    """Return a value with arrays in place of any tensors."""
    if isinstance(value, Tensor):
        return (value.detach().double() if value.is_floating_point() else value).cpu().numpy()
    return type(value)(map(to_arrays, value)) if type(value) in (tuple, list) else value


def to_tensors(value: Any, like: Tensor) -> Any:
    """Return an array, or a pair of them, on the device of `like`. Real numbers also get its type."""
    if isinstance(value, tuple):
        return tuple(to_tensors(array, like) for array in value)
    return torch.as_tensor(value, dtype=like.dtype if value.dtype.kind == "f" else None).to(like.device)


class _KnownGradient(torch.autograd.Function):
    """Values for each example, whose gradients by the inputs have been computed with them."""

    @staticmethod
    def forward(context: Any, values: Reals, gradients: Sequence[Reals], *inputs: Tensor) -> Tensor:
        context.save_for_backward(*map(to_tensors, gradients, inputs))
        # In half precision, a long sentence's log-partition would lose its last whole digits.
        dtype = torch.promote_types(inputs[0].dtype, torch.float32)
        return torch.as_tensor(values, dtype=dtype).to(inputs[0].device)

    @staticmethod
    @once_differentiable
    def backward(context: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        weighted = (g * weights.to(g).view(-1, *[1] * (g.ndim - 1)) for g in context.saved_tensors)
        return None, None, *weighted


def with_gradients(values: Reals, gradients: Sequence[Reals], inputs: Sequence[Tensor]) -> Tensor:
    apply: Callable[..., Tensor] = _KnownGradient.apply
    return apply(values, gradients, *inputs)


class StructuredLayer(nn.Module):
    """A layer whose loss is that of a distribution."""

    def __init__(self, trainer: str, margin: float) -> None:
        super().__init__()
        check_trainer(trainer, margin)
        self.trainer, self.margin = trainer, margin

    def _loss(
        self, distribution: Distribution, gold: Any, inputs: Sequence[Tensor], reduction: str, tokens: int
    ) -> Tensor:
        """`inputs` are the tensors of the distribution's scores and transitions, each with a batch axis."""
        if reduction not in _REDUCTIONS:
            raise UsageError(f"invalid reduction {reduction!r}: choose from {', '.join(_REDUCTIONS)}")
        losses = with_gradients(*distribution.loss(to_arrays(gold), self.trainer, self.margin), inputs)
        if reduction == "none":
            return losses
        return losses.sum() / max({"sum": 1, "mean": len(losses), "token_mean": tokens}[reduction], 1)


def require_batch(scores: Tensor, name: str, axes: Sequence[str]) -> None:
    if scores.ndim != len(axes):
        raise UsageError(f"{name} must have the shape ({', '.join(axes)}), not {tuple(scores.shape)}")


def count_tokens(scores: Tensor, mask: Tensor | None) -> int:
    return scores.shape[0] * scores.shape[1] if mask is None else int(mask.count_nonzero())
