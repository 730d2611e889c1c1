"""The devices on which PyTorch runs an encoder."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nlpstruct.errors import ModelError, UsageError


def check_device(name: str) -> None:
    """Raise `UsageError` if PyTorch cannot use the device."""
    try:
        torch.zeros(1, device=torch.device(name)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"the device {name!r} cannot be used: {cause}") from None


def batch_pieces(device: str) -> int:
    """Return how many word pieces to encode at once. A GPU needs large batches to be busy."""
    return 1000 if torch.device(device).type == "cpu" else 8000


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """Compute without gradients, and report a device that is full."""
    try:
        with torch.inference_mode():
            yield
    except torch.OutOfMemoryError:
        raise ModelError(f"the device {device!r} has too little free memory for the encoder") from None
