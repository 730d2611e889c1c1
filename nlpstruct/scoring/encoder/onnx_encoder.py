"""Running an exported encoder, with ONNX Runtime."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Codes, Indices, offsets_of
from nlpstruct.runtime.extras import import_extra
from nlpstruct.scoring.encoder.graph import check_graph
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.wordpieces import SHAPES, WordPieceTokeniser
from nlpstruct.scoring.items import Table
from nlpstruct.scoring.model_errors import reporting_damage

_CACHED_WORDS = 32_000
"""A batch has far fewer words than the cache, so all its steps share one pass of the encoder."""
_MAX_LENGTH = 8192
"""The limit on the size of a vector, and on the length of a window."""
_BATCH_PIECES = 600
_MAX_MAGNITUDE = 1e12
_ARENA_BYTES = 1 << 30
"""Bytes for the activations of all threads."""


class _SentenceCache(threading.local):
    def __init__(self) -> None:
        self.vectors: OrderedDict[tuple[str, ...], Floats] = OrderedDict()
        self.words = 0


class Encoder:
    """Computes contextual word vectors, on one core.

    Each window is run alone unless the encoder is `batched`. The graph quantises its activations with one
    scale for its whole input, so in a batch a sentence's analysis depends slightly on its neighbours.

    Args:
        arrays: `graph`, an ONNX model from embedded pieces (windows, pieces, size) to their vectors;
            `tokenizer`, as JSON; `pieces`, the int8 embeddings of the word pieces, and `scales` for
            their rows; `shapes`, the embeddings of word shapes; `limits`, the window and the unknown piece.
        name: the model that it belongs to, for messages.
        batched: whether to run windows of equal length together, if the graph can. A large encoder then
            reads its weights from memory far less often.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]], name: str, batched: bool = False) -> None:
        runtime, _ = (import_extra(module, "accurate", name) for module in ("onnxruntime", "tokenizers"))
        self.arrays = {key: array for key, array in arrays.items() if key not in ("graph", "tokenizer")}
        self._name, self._cache = name, _SentenceCache()
        with reporting_damage(name):
            _check_embeddings(self.arrays)
            self._pieces = WordPieceTokeniser(
                arrays["tokenizer"].tobytes().decode(), *arrays["limits"].tolist()
            )
            self._session = _session(runtime, arrays["graph"].tobytes())
            self._batched = batched and self._session.get_inputs()[0].shape[0] != 1
            self.size = self._states([np.zeros((2, 2), np.int64)]).shape[2]
            """The length of a word's vector."""

    def __call__(self, table: Table, given_tags: Codes | None = None) -> Floats:
        """Return a vector for each word of the table. A pretrained encoder does not read tags."""
        sentences = [tuple(words) for words in table.words if words]
        encoded: dict[tuple[str, ...], Floats] = {}
        new = [words for words in sentences if words not in self._cache.vectors]
        if self._batched and new:
            vectors = np.split(self._encode_all(new), offsets_of(map(len, new))[1:-1])
            encoded = dict(zip(new, vectors, strict=True))
        return np.concatenate([self._cached_vectors(words, encoded) for words in sentences])

    def _cached_vectors(self, words: tuple[str, ...], encoded: Mapping[tuple[str, ...], Floats]) -> Floats:
        cache = self._cache
        if words not in cache.vectors:
            cache.vectors[words] = encoded[words] if words in encoded else self.encode(words)
            cache.words += _cache_cost(words)
        cache.vectors.move_to_end(words)
        while cache.words > _CACHED_WORDS and len(cache.vectors) > 1:
            cache.words -= _cache_cost(cache.vectors.popitem(last=False)[0])
        return cache.vectors[words]

    def encode(self, words: Sequence[str]) -> Floats:
        """Return each word's vector, which is the mean of the vectors of its first and last piece."""
        return self._encode_all([words])

    def static_vectors(self, words: Sequence[str]) -> Floats:
        """Return a vector for each word out of context: the mean of its pieces' embeddings."""
        embeddings, scales = self.arrays["pieces"], self.arrays["scales"]
        split = map(self._pieces.piece_ids, words)
        return np.array([(embeddings[pieces] * scales[pieces]).mean(0) for pieces in split], np.float32)

    def _encode_all(self, sentences: Sequence[Sequence[str]]) -> Floats:
        with reporting_damage(self._name):
            layout = self._pieces.lay_out(sentences)
            states: dict[int, Floats] = {}
            for batch in self._batches(layout.windows):
                states.update(zip(batch, self._states([layout.windows[i] for i in batch]), strict=True))
            if any(window.shape[1] != self.size for window in states.values()):
                raise ValueError("the encoder's vectors differ in length")
        vectors: Floats = np.concatenate([states[i] for i in sorted(states)])[layout.ends].mean(0)
        return vectors

    def _batches(self, windows: Sequence[Indices]) -> Iterator[list[int]]:
        """Yield the indices of the windows that run together."""
        by_length = defaultdict(list)
        for number, window in enumerate(windows):
            by_length[window.shape[1]].append(number)
        for length, numbers in by_length.items():
            size = _BATCH_PIECES // length + 1 if self._batched else 1
            for start in range(0, len(numbers), size):
                yield numbers[start : start + size]

    def _states(self, windows: Sequence[Indices]) -> Floats:
        """Run the graph on windows of one length, and return their states (windows, pieces, size)."""
        pieces, shapes = np.stack(windows, 1)
        arrays = self.arrays
        embedded = arrays["pieces"][pieces] * arrays["scales"][pieces] + arrays["shapes"][shapes]
        [states] = self._session.run(None, {"embedded": embedded})
        if states.dtype != np.float32 or states.shape[:-1] != pieces.shape or states.shape[2] > _MAX_LENGTH:
            raise ValueError("the encoder does not give one vector for each piece")
        if not np.abs(states).max() < _MAX_MAGNITUDE:
            raise ValueError("the encoder's vectors are out of range")
        return cast(Floats, states)


def _cache_cost(words: tuple[str, ...]) -> int:
    """Return a sentence's size in the cache, counted in vectors. Very long words count extra."""
    return len(words) + sum(map(len, words)) // 256


def _check_embeddings(arrays: Mapping[str, NDArray[Any]]) -> None:
    count, size = arrays["pieces"].shape
    expected = {
        "pieces": ((count, size), np.int8),
        "scales": ((count, 1), np.float32),
        "shapes": ((SHAPES, size), np.float32),
        "limits": ((2,), np.int64),
    }
    for key, (shape, dtype) in expected.items():
        if arrays[key].shape != shape or arrays[key].dtype != dtype:
            raise ValueError(f"the encoder's {key} have the wrong shape or type")
    window, unknown = arrays["limits"]
    finite = all(np.abs(arrays[key]).max() < _MAX_MAGNITUDE for key in ("scales", "shapes"))
    if not (finite and size <= _MAX_LENGTH and window <= _MAX_LENGTH and 0 <= unknown < count):
        raise ValueError("the encoder's embeddings or limits are out of range")


def _session(runtime: Any, graph: bytes) -> Any:
    """Open an ONNX Runtime session whose tensors come from an arena of bounded size."""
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
