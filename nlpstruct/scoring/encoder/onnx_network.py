"""A fine-tuned transformer that a model file holds as an ONNX graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices
from nlpstruct.scoring.encoder.graph import check_graph
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.pretrained import MAX_LENGTH, MAX_MAGNITUDE, by_length
from nlpstruct.scoring.encoder.wordpieces import SHAPES

_ARENA_BYTES = 1 << 30
"""Bytes for the activations of all threads."""


class GraphNetwork(ABC):
    """A `Network` whose layers are an ONNX graph. It has no mask, so only equally long windows run together.

    Args:
        arrays: `graph`, an ONNX model from embedded pieces (windows, pieces, size) to their vectors;
            `pieces`, the int8 embeddings of the word pieces, and `scales` for their rows; and `shapes`, the
            embeddings of word shapes.
    """

    batch_pieces: int

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        _check_embeddings(arrays)
        self._pieces, self._scales, self._shapes = arrays["pieces"], arrays["scales"], arrays["shapes"]
        graph = arrays["graph"].tobytes()
        check_graph(graph)
        self._takes_batches = self._open(graph)
        self.size = self._states(np.zeros((2, 1, 2), np.int64)).shape[1]

    @abstractmethod
    def _open(self, graph: bytes) -> bool:
        """Load the graph, and return whether to give it several windows at once."""

    @abstractmethod
    def _run(self, embedded: Floats) -> Any:
        """Return the graph's output."""

    def __call__(self, windows: Sequence[Indices]) -> Floats:
        pieces = np.hstack(windows)
        states: list[Floats] = []
        for start, count, length in by_length(windows):
            run = pieces[:, start : start + count * length].reshape(2, count, length)
            states += map(self._states, [run] if self._takes_batches else np.split(run, count, 1))
        if any(array.shape[1] != self.size for array in states):
            raise ValueError("the encoder's vectors differ in length")
        return np.concatenate(states)

    def embeddings(self, pieces: list[int] | Indices) -> Floats:
        vectors: Floats = self._pieces[pieces] * self._scales[pieces]
        return vectors

    def _states(self, windows: Indices) -> Floats:
        """Return a vector for each piece, given the piece numbers and shapes (2, windows, pieces)."""
        pieces, shapes = windows
        states: Floats = self._run(self.embeddings(pieces) + self._shapes[shapes])
        if states.dtype != np.float32 or states.shape[:-1] != pieces.shape or states.shape[2] > MAX_LENGTH:
            raise ValueError("the encoder does not give one vector for each piece")
        return states.reshape(pieces.size, -1)


class OnnxNetwork(GraphNetwork):
    """Runs the graph with ONNX Runtime, on one core.

    Each window is run alone unless the network is `batched`, which reads the weights from memory far less
    often. The graph quantises its activations with one scale for its whole input, so in a batch a sentence's
    analysis depends slightly on its neighbours.
    """

    batch_pieces = 600

    def __init__(self, arrays: Mapping[str, NDArray[Any]], batched: bool) -> None:
        self._batched = batched
        super().__init__(arrays)

    def _open(self, graph: bytes) -> bool:
        self._session = _session(graph)
        return self._batched and self._session.get_inputs()[0].shape[0] != 1

    def _run(self, embedded: Floats) -> Any:
        [states] = self._session.run(None, {"embedded": embedded})
        return states


def _check_embeddings(arrays: Mapping[str, NDArray[Any]]) -> None:
    count, size = arrays["pieces"].shape
    expected = {
        "pieces": ((count, size), np.int8),
        "scales": ((count, 1), np.float32),
        "shapes": ((SHAPES, size), np.float32),
    }
    for key, (shape, dtype) in expected.items():
        if arrays[key].shape != shape or arrays[key].dtype != dtype:
            raise ValueError(f"the encoder's {key} have the wrong shape or type")
    finite = all(np.abs(arrays[key]).max() < MAX_MAGNITUDE for key in ("scales", "shapes"))
    if not (finite and size <= MAX_LENGTH and 0 <= arrays["limits"][1] < count):
        raise ValueError("the encoder's embeddings or limits are out of range")


def _session(graph: bytes) -> Any:
    """Open an ONNX Runtime session whose tensors come from an arena of bounded size."""
    import onnxruntime as runtime

    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.use_env_allocators", "1")
    memory = runtime.OrtMemoryInfo(
        "Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT
    )
    with suppress(RuntimeError):  # Older versions keep the first arena of the process.
        runtime.create_and_register_allocator(
            memory, runtime.OrtArenaCfg({"max_mem": _ARENA_BYTES + 4 * len(graph)})
        )
    # Constants would be folded outside the arena. The exporter has folded them already.
    return runtime.InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["ConstantFolding"],
        enable_fallback=False,
    )
