"""Running an exported encoder, with ONNX Runtime."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.runtime.extras import from_extra
from nlpstruct.scoring.blame import blamed
from nlpstruct.scoring.encoder.graph import check_graph
from nlpstruct.scoring.encoder.heads import Floats
from nlpstruct.scoring.encoder.wordpieces import SHAPES, Pieces
from nlpstruct.scoring.items import Table

_REMEMBERED = 32_000
"""Words. A batch is far smaller, so all its steps share one pass."""
_LONGEST = 8192
"""Of a vector, and of a window."""
_BATCH_PIECES = 600
_LARGEST = 1e12
_ARENA = 1 << 30
"""Bytes for the activations of all threads."""


class _Recent(threading.local):
    def __init__(self) -> None:
        self.vectors: OrderedDict[tuple[str, ...], Floats] = OrderedDict()
        self.words = 0


class Encoder:
    """Gives words their vectors, on one core.

    Each window is run alone unless the encoder is `batched`. The graph scales its activations to bytes over
    all of its input, so in a batch a sentence's analysis depends slightly on its neighbours.

    Args:
        arrays: `graph`, an ONNX model from embedded pieces (windows, pieces, size) to their vectors;
            `tokenizer`, as JSON; `pieces`, a byte for each number of each piece's embedding, and `scales` for
            their rows; `shapes`, the embeddings of word shapes; `limits`, the window and the unknown piece.
        name: the model that it belongs to, for messages.
        batched: whether to run windows of equal length together, if the graph can. A large encoder then
            reads its weights from memory far less often.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]], name: str, batched: bool = False) -> None:
        runtime, _ = (from_extra(module, "accurate", name) for module in ("onnxruntime", "tokenizers"))
        self.arrays = {key: array for key, array in arrays.items() if key not in ("graph", "tokenizer")}
        self._name, self._recent = name, _Recent()
        with blamed(name):
            _check_embeddings(self.arrays)
            self._pieces = Pieces(arrays["tokenizer"].tobytes().decode(), *arrays["limits"].tolist())
            self._session = _session(runtime, arrays["graph"].tobytes())
            self._batched = batched and self._session.get_inputs()[0].shape[0] != 1
            self.size = self._states([np.zeros((2, 2), np.int64)]).shape[2]
            """The length of a word's vector."""

    def __call__(self, table: Table) -> Floats:
        """A row for each word of the table."""
        sentences = [tuple(words) for words in table.words if words]
        encoded: dict[tuple[str, ...], Floats] = {}
        if self._batched and (new := [words for words in sentences if words not in self._recent.vectors]):
            vectors = np.split(self._encode_all(new), offsets_of(map(len, new))[1:-1])
            encoded = dict(zip(new, vectors, strict=True))
        return np.concatenate([self._remembered(words, encoded) for words in sentences])

    def _remembered(self, words: tuple[str, ...], encoded: Mapping[tuple[str, ...], Floats]) -> Floats:
        recent = self._recent
        if words not in recent.vectors:
            recent.vectors[words] = encoded[words] if words in encoded else self.encode(words)
            recent.words += _weight(words)
        recent.vectors.move_to_end(words)
        while recent.words > _REMEMBERED and len(recent.vectors) > 1:
            recent.words -= _weight(recent.vectors.popitem(last=False)[0])
        return recent.vectors[words]

    def encode(self, words: Sequence[str]) -> Floats:
        """Each word's vector: the mean of its first and last piece's."""
        return self._encode_all([words])

    def _encode_all(self, sentences: Sequence[Sequence[str]]) -> Floats:
        with blamed(self._name):
            layout = self._pieces.lay_out(sentences)
            states: dict[int, Floats] = {}
            for batch in self._batches(layout.windows):
                states.update(zip(batch, self._states([layout.windows[i] for i in batch]), strict=True))
            if any(window.shape[1] != self.size for window in states.values()):
                raise ValueError("the encoder's vectors differ in length")
        vectors: Floats = np.concatenate([states[i] for i in sorted(states)])[layout.ends].mean(0)
        return vectors

    def _batches(self, windows: Sequence[Indices]) -> Iterator[list[int]]:
        """The numbers of the windows that run together."""
        by_length = defaultdict(list)
        for number, window in enumerate(windows):
            by_length[window.shape[1]].append(number)
        for length, numbers in by_length.items():
            size = _BATCH_PIECES // length + 1 if self._batched else 1
            for start in range(0, len(numbers), size):
                yield numbers[start : start + size]

    def _states(self, windows: Sequence[Indices]) -> Floats:
        """(windows, pieces, size), for windows of one length."""
        (pieces, shapes), arrays = np.stack(windows, 1), self.arrays
        embedded = arrays["pieces"][pieces] * arrays["scales"][pieces] + arrays["shapes"][shapes]
        [states] = self._session.run(None, {"embedded": embedded})
        if states.dtype != np.float32 or states.shape[:-1] != pieces.shape or states.shape[2] > _LONGEST:
            raise ValueError("the encoder does not give one vector for each piece")
        if not np.abs(states).max() < _LARGEST:
            raise ValueError("the encoder's vectors are out of range")
        found: Floats = states
        return found


def _weight(words: tuple[str, ...]) -> int:
    """In vectors. The words themselves are kept too, and may be far longer."""
    return len(words) + sum(map(len, words)) // 256


def _check_embeddings(arrays: Mapping[str, NDArray[Any]]) -> None:
    count, size = arrays["pieces"].shape
    wanted = {
        "pieces": ((count, size), np.int8),
        "scales": ((count, 1), np.float32),
        "shapes": ((SHAPES, size), np.float32),
        "limits": ((2,), np.int64),
    }
    for key, (shape, kind) in wanted.items():
        if arrays[key].shape != shape or arrays[key].dtype != kind:
            raise ValueError(f"the encoder's {key} have the wrong shape or type")
    window, unknown = arrays["limits"]
    finite = all(np.abs(arrays[key]).max() < _LARGEST for key in ("scales", "shapes"))
    if not (finite and size <= _LONGEST and window <= _LONGEST and 0 <= unknown < count):
        raise ValueError("the encoder's embeddings or limits are out of range")


def _session(runtime: Any, graph: bytes) -> Any:
    """A session whose tensors come from an arena of bounded size."""
    check_graph(graph)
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
            memory, runtime.OrtArenaCfg({"max_mem": _ARENA + 4 * len(graph)})
        )
    # Constants would be folded outside the arena. The exporter has folded them already.
    return runtime.InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["ConstantFolding"],
        enable_fallback=False,
    )
