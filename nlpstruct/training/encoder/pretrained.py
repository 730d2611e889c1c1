"""Opening a Hugging Face encoder, by its name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from nlpstruct.errors import ModelError, UsageError
from nlpstruct.model.file import bundled_models
from nlpstruct.scoring.encoder.wordpieces import WordPieceTokeniser

_WINDOW = 192
"""The most pieces read at once. Treebanks have too few longer sentences to train later positions."""


class Pretrained(NamedTuple):
    encoder: Any
    pieces: WordPieceTokeniser
    mask: int
    """The id of the mask token."""


def read_config(name: str, layers: int | None = None, revision: str | None = None) -> Any:
    """Return the configuration of an encoder, or of its lowest `layers` layers."""
    if not Path(name).is_dir():
        if name in bundled_models() or Path(name).is_file():
            example = "sentence-transformers/all-MiniLM-L6-v2"
            raise UsageError(
                f"--encoder takes small, a folder or a Hugging Face name, such as {example}, not {name}"
            )
        if name.startswith((".", "~")) or Path(name).is_absolute():
            raise ModelError(f"{name}: no such folder")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _opening(name):
        config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
        if getattr(config, "is_encoder_decoder", False):
            raise ValueError("it has a decoder too; give an encoder such as BERT")
        depth = config.num_hidden_layers
    if layers is not None:
        if layers > depth:
            raise UsageError(f"cannot keep {layers} layers: this encoder has {depth}")
        config.num_hidden_layers = layers
    # Dropout on attention rules out the fused kernel, and costs more time than it is worth.
    for key in ("attention_probs_dropout_prob", "attention_dropout"):
        if hasattr(config, key):
            setattr(config, key, 0.0)
    return config


def open_pretrained(name: str, layers: int | None = None, revision: str | None = None) -> Pretrained:
    """Load an encoder and its tokeniser. Code that comes with a model is never run."""
    config = read_config(name, layers, revision)
    with _opening(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
        encoder = transformers.AutoModel.from_pretrained(
            name, revision=revision, config=config, dtype=torch.float32, trust_remote_code=False
        )
        source = tokenizer.backend_tokenizer.to_str()
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    # RoBERTa and similar models count positions from 2.
    positions = getattr(config, "max_position_embeddings", -1)
    window = min(_WINDOW, positions - 2) if positions > 0 else _WINDOW
    unknown = tokenizer.unk_token_id or 0
    mask = unknown if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    try:
        return Pretrained(encoder, WordPieceTokeniser(source, window, unknown), mask)
    except ValueError as error:
        raise ModelError(f"{name}: a model file cannot hold this encoder's tokenizer ({error})") from None


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, AttributeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{name}: cannot open this encoder; check its name ({cause})") from None
