"""A spaCy tokenizer that splits text as an nlpstruct model does."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces
from spacy.vocab import Vocab

from nlpstruct.integrations.spacy import Component


class ModelTokenizer:
    """Keeps a multiword token whole unless its words spell it, so that the Doc has the text unchanged."""

    def __init__(self, vocab: Vocab, model: str) -> None:
        self.vocab = vocab
        # The component knows how to load a model lazily, and how to save and pickle it.
        self._holder = Component("tokenizer", model, "tagging", overwrite=False)

    def __call__(self, text: str) -> Doc:
        (tokens,) = self._holder.pipeline.tokenise([text])
        return Doc(self.vocab, *get_words_and_spaces(_with_zero_width_spaces(tokens, text), text))

    def to_bytes(self, **_: Any) -> bytes:
        return self._holder.to_bytes()

    def from_bytes(self, data: bytes, **_: Any) -> "ModelTokenizer":
        self._holder.from_bytes(data)
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        self._holder.to_disk(path)

    def from_disk(self, path: str | Path, **_: Any) -> "ModelTokenizer":
        self._holder.from_disk(path)
        return self


def _with_zero_width_spaces(tokens: Iterable[str], text: str) -> list[str]:
    """Add the invisible characters that separate words for us, but are no white space for spaCy."""
    words, end = [], 0
    for token in tokens:
        start = text.index(token, end)
        words += [*text[end:start].split(), token]
        end = start + len(token)
    return words + text[end:].split()


def make_tokenizer(model: str) -> Callable[[Language], ModelTokenizer]:
    """The function behind `"@tokenizers": "nlpstruct.Tokenizer.v1"` in a pipeline's configuration."""
    return partial(_for_pipeline, model)


def _for_pipeline(model: str, nlp: Language) -> ModelTokenizer:
    return ModelTokenizer(nlp.vocab, model)
