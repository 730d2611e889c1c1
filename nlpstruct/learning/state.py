"""What a trainer saves after an epoch, in order to go on from there."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

State = dict[str, Any]
"""NumPy arrays and JSON values, by name."""


class Checkpoint(Protocol):
    """Where one stage of training keeps its latest state."""

    def load(self) -> State | None: ...

    def save(self, state: State) -> None: ...


def places(problems: Sequence[object], identities: Iterable[int]) -> NDArray[np.int64]:
    """Where the problems with these `id`s stand. Their order is kept, since it decides how sums round."""
    numbers = {id(problem): number for number, problem in enumerate(problems)}
    return np.array([numbers[identity] for identity in identities], np.int64)


def joined(name: str, arrays: Sequence[NDArray[Any]]) -> State:
    """An array for each example, laid end to end."""
    ends = np.cumsum([len(array) for array in arrays], dtype=np.int64)
    return {name: np.concatenate(arrays) if arrays else np.zeros(0), f"{name} ends": ends}


def parted(name: str, state: State) -> list[NDArray[Any]]:
    """The arrays that were `joined`. Each is a copy, so that it is freed when it is replaced."""
    return [part.copy() for part in np.split(state[name], state[f"{name} ends"])[:-1]]
