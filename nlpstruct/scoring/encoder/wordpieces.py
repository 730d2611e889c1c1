"""Splitting sentences into an encoder's input: word pieces, in overlapping windows."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.scoring.words import Memo, flatten, normalise_with_placeholders

SHAPES = 13
"""The number of shape ids. 0 marks a special piece; the rest encode case, digits and the start of a word."""
_MAX_WORD_PIECES = 8
_MAX_RULES = 10


class Layout(NamedTuple):
    """Sentences, ready for the encoder.

    Attributes:
        windows: for each, an array (2, pieces) of piece numbers and shapes.
        ends: (2, words): each word's first and last piece, counted through the windows laid end to end.
    """

    windows: list[Indices]
    ends: Indices


class WordPieceTokeniser:
    """A subword tokeniser that splits each word alone, so that its pieces do not depend on its context.

    Args:
        source: a tokenizer, in the JSON of the `tokenizers` library.
        window: the most pieces that the encoder reads at once, its special ones included.
        unknown: the piece to use for a word that yields no pieces.
    """

    def __init__(self, source: str, window: int, unknown: int) -> None:
        import tokenizers

        self.source, self.window, self.unknown = source, window, unknown
        config = json.loads(source)
        for stage in ("normalizer", "pre_tokenizer", "post_processor"):
            _check_stage(config.get(stage))
        if config["model"].get("dropout"):
            raise ValueError("the tokenizer splits words at random")
        # "[SEP]" in a text is a word like any other.
        added = [token for token in config.get("added_tokens", ()) if not token["special"]]
        tokenizer = tokenizers.Tokenizer.from_str(
            json.dumps(config | {"padding": None, "truncation": None, "added_tokens": added})
        )
        # From version 1 on, only a compiled tokenizer encodes.
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        whole, inner = (
            list(self.tokenizer.encode("a", add_special_tokens=flag).ids) for flag in (True, False)
        )
        start = next(i for i in range(len(whole) + 1) if whole[i : i + len(inner)] == inner)
        self._before, self._after = (
            np.array([ids, [0] * len(ids)], np.int64) for ids in (whole[:start], whole[start + len(inner) :])
        )
        self._capacity = window - self._before.shape[1] - self._after.shape[1]
        if self._capacity < 2:
            raise ValueError(f"a window of {window} pieces has no room for words")
        self._split = Memo(self._pieces, 30_000)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the constructor's arguments, for a model file."""
        limits = np.array([self.window, self.unknown], np.int64)
        return {"tokenizer": np.frombuffer(self.source.encode(), np.uint8), "limits": limits}

    def _pieces(self, word: str) -> list[tuple[int, int]]:
        text = normalise_with_placeholders(word[:200]).encode("utf-8", "replace").decode()
        # Byte-level tokenizers know the start of a word by the space before it.
        ids = list(self.tokenizer.encode(" " + text, add_special_tokens=False).ids) or [self.unknown]
        ids[_MAX_WORD_PIECES - 1 : -1] = []
        shape = 2 * _shape(text) + 1
        return [(piece, shape + (i > 0)) for i, piece in enumerate(ids)]

    def piece_ids(self, word: str) -> list[int]:
        return [piece for piece, _ in self._split[word]]

    def lay_out(self, sentences: Sequence[Sequence[str]]) -> Layout:
        """Cut sentences into half-overlapping windows. A piece is read from the one where it is central."""
        windows, ends, total = [], [np.zeros((2, 0), np.int64)], 0
        for words in filter(None, sentences):
            split = list(map(self._split.__getitem__, words))
            pieces, edges = np.array(flatten(split), np.int64).T, offsets_of(map(len, split))
            width = min(self._capacity, edges[-1])
            starts = np.array([*range(0, edges[-1] - width, self._capacity // 2), edges[-1] - width])
            windows += [np.hstack([self._before, pieces[:, i : i + width], self._after]) for i in starts]
            word_ends = np.array([edges[:-1], edges[1:] - 1])
            window_of = np.searchsorted((starts[:-1] + starts[1:] + width - 1) / 2, word_ends)
            size = windows[-1].shape[1]
            ends.append(total + window_of * size + self._before.shape[1] + word_ends - starts[window_of])
            total += len(starts) * size
        return Layout(windows, np.hstack(ends))


def _check_stage(stage: Any) -> None:
    """Raise `ValueError` for tokeniser rules that could multiply a word's length, or backtrack forever."""
    parts, steps = [stage], 0
    while parts:
        part = parts.pop()
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict):
            parts += part.values()
            steps += "type" in part
            added = max(len(part.get(key) or "") for key in ("content", "prepend"))
            if steps > _MAX_RULES or added > 1 or not _is_simple(part.get("Regex", "")):
                raise ValueError("the tokenizer's rules are too involved")


def _is_simple(pattern: str) -> bool:
    return len(pattern) <= 200 and "(" not in pattern and sum(map(pattern.count, "*+?{")) <= 2


def _shape(word: str) -> int:
    if any(map(str.isdigit, word)):
        return 4
    if word.islower():
        return 0
    if word.istitle():
        return 1
    if word.isupper():
        return 2
    return 3 if word.lower() != word else 5
