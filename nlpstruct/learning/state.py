"""The state of a trainer, as it is saved in a checkpoint."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

State = dict[str, Any]
"""NumPy arrays and JSON values, by name."""


class Checkpoint(Protocol):
    """The place where one stage of training keeps its latest state."""

    def load(self) -> State | None: ...

    def save(self, state: State) -> None: ...


def nested(prefix: str, state: Mapping[str, Any]) -> State:
    """Prefix every name, so that several states can be merged."""
    return {f"{prefix}/{name}": value for name, value in state.items()}


def unnested(prefix: str, state: State) -> State:
    """Return the state that `nested` put under a prefix."""
    prefix += "/"
    return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}


def pack_ragged(name: str, arrays: Sequence[NDArray[Any]]) -> State:
    """Store arrays of different lengths as their concatenation and their ends."""
    ends = np.cumsum([len(array) for array in arrays], dtype=np.int64)
    return {name: np.concatenate(arrays) if arrays else np.zeros(0), f"{name} ends": ends}


def unpack_ragged(name: str, state: State) -> list[NDArray[Any]]:
    """Undo `pack_ragged`. Each array is a copy, so that its memory is freed when it is replaced."""
    return [part.copy() for part in np.split(state[name], state[f"{name} ends"])[:-1]]
