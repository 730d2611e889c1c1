"""Word clusters from the word embeddings of RoBERTa (Liu et al., 2019), which are tied to its output layer.

The first principal components mostly encode part of speech, and give 64 coarse clusters. A larger number
of components then splits each cluster by meaning.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import safe_open

from nlpstruct.arrays import Indices, Scores
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import atomic_text_file

_MODEL, _REVISION = "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
_TENSOR = "roberta.embeddings.word_embeddings.weight"
_LEVELS = ((6, 24), (3, 128))
"""For each level of clustering, the bits in a cluster's name and the number of principal components used."""


def build(output: Path) -> list[str]:
    """Download the model (500 MB) unless it is in the hub's cache, and write clusters.txt into a folder."""
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise UsageError("building clusters downloads a model: pip install huggingface_hub") from None
    try:
        files = [
            hf_hub_download(_MODEL, name, revision=_REVISION)
            for name in ("tokenizer.json", "model.safetensors")
        ]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot download the model ({str(error).partition(chr(10))[0]})", _MODEL) from None
    rows = list(cluster(*embeddings(Path(files[0]).parent)))
    output.mkdir(parents=True, exist_ok=True)
    with atomic_text_file(output / "clusters.txt") as file:
        file.writelines(f"{path}\t{word}\n" for path, word in rows)
    return [f"{len(rows):,} words in {len(dict(rows))} clusters, from {_MODEL} (MIT licence)"]


def embeddings(folder: Path) -> tuple[list[str], Scores]:
    """Return the word pieces that can be whole words (those that start with a space), and their vectors."""
    vocabulary = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    rows = {piece[1:]: row for piece, row in vocabulary.items() if piece[0] == "Ġ"}
    words = sorted(word for word in rows if word.isascii() and word.isalpha())
    with safe_open(folder / "model.safetensors", "numpy") as file:
        return words, file.get_tensor(_TENSOR)[[rows[word] for word in words]]


def cluster(words: list[str], vectors: Scores) -> Iterator[tuple[str, str]]:
    """Yield (cluster, word) pairs. A cluster is a string of bits, as in Brown clustering."""
    vectors = _normalise(vectors - vectors.mean(0))
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]
    rng = np.random.default_rng(0)
    paths = np.zeros(len(words), np.int64)
    for bits, components in _LEVELS:
        for rows in [np.flatnonzero(paths == path) for path in np.unique(paths)]:
            paths[rows] = paths[rows] << bits | _k_means(
                _normalise(vectors[rows, :components]), 1 << bits, rng
            )
    width = sum(bits for bits, _ in _LEVELS)
    return ((f"{path:0{width}b}", word) for path, word in sorted(zip(paths.tolist(), words, strict=True)))


def _normalise(vectors: Scores) -> Scores:
    scaled: Scores = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled


def _k_means(vectors: Scores, count: int, rng: np.random.Generator) -> Indices:
    """Return each vector's cluster, by Lloyd's algorithm on the unit sphere."""
    centres = rng.permutation(vectors)[:count]
    for _ in range(30):
        nearest: Indices = (vectors @ centres.T).argmax(1)
        centres = _normalise(np.eye(len(centres), dtype=np.float32)[nearest].T @ vectors)
    return nearest
