"""Opening a Hugging Face encoder, by its name or from a folder."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import torch
import transformers

from nlpstruct.errors import ModelError, UsageError
from nlpstruct.model.file import bundled_models
from nlpstruct.scoring.encoder.adapters import Adapters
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
                f"`encoder=` takes small, a folder or a Hugging Face name, such as {example}, not {name}"
            )
        if name.startswith((".", "~")) or Path(name).is_absolute():
            raise ModelError(f"{name}: no such folder")
    transformers.logging.set_verbosity_error()
    with _opening(name):
        config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
        if getattr(config, "is_encoder_decoder", False):
            raise ValueError("it has a decoder too; give an encoder such as BERT")
        depth = config.num_hidden_layers
    if layers is not None:
        if layers > depth:
            raise UsageError(f"cannot keep {layers} layers: this encoder has {depth}")
        config.num_hidden_layers = layers
    return config


def open_pretrained(
    name: str, layers: int | None = None, revision: str | None = None, opening_stop: bool = False
) -> Pretrained:
    """Load an encoder and its tokeniser. Code that comes with a model is never run.

    With `opening_stop`, each window has a full stop before its first word.
    """
    config = read_config(name, layers, revision)
    with _opening(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
        # Without its files, transformers makes a tokenizer that knows only the special tokens.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ModelError(f"{name}: the files of this encoder's tokenizer are missing")
        backend = tokenizer.backend_tokenizer
        source = _with_opening_stop(backend) if opening_stop else backend.to_str()
    encoder = _load_weights(name, config, revision)
    # RoBERTa and similar models count positions from 2.
    positions = getattr(config, "max_position_embeddings", -1)
    window = min(_WINDOW, positions - 2) if positions > 0 else _WINDOW
    unknown = tokenizer.unk_token_id or 0
    mask = unknown if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    try:
        return Pretrained(encoder, WordPieceTokeniser(source, window, unknown), mask)
    except ValueError as error:
        raise ModelError(f"{name}: a model file cannot hold this encoder's tokenizer ({error})") from None


def _with_opening_stop(tokenizer: Any) -> str:
    """Return a tokenizer's JSON, changed to put a full stop after the special pieces that open a text."""
    config = json.loads(tokenizer.to_str())
    stop = tokenizer.token_to_id(".")
    if stop is not None:
        *before, after = tokenizer.encode("").ids
        text = {"Sequence": {"id": "A", "type_id": 0}}
        pieces = {"opening": [*before, stop], "closing": [after]}
        opening, closing = ({"SpecialToken": {"id": key, "type_id": 0}} for key in pieces)
        config["post_processor"] = {
            "type": "TemplateProcessing",
            "single": [opening, text, closing],
            "pair": [text, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {
                key: {"id": key, "ids": ids, "tokens": list(map(tokenizer.id_to_token, ids))}
                for key, ids in pieces.items()
            },
        }
    return json.dumps(config)


def reopen_pretrained(adapters: Adapters, weights: Path) -> Pretrained:
    """Load the encoder under a saved model's adapters. All but its weights come from the model file."""
    architecture, arrays = adapters.architecture, adapters.arrays
    with safetensors.safe_open(weights, "numpy") as file:
        rows = {key.split(".")[-2]: file.get_slice(key).get_shape()[0] for key in file.keys() if "." in key}  # noqa: SIM118
    config = transformers.AutoConfig.for_model(
        architecture["family"],
        vocab_size=architecture["vocabulary"],
        num_hidden_layers=architecture["layers"],
        hidden_size=architecture["size"],
        num_attention_heads=architecture["heads"],
        max_position_embeddings=rows["position_embeddings"],
        type_vocab_size=rows.get("token_type_embeddings", 0),
        pad_token_id=max(architecture["first_position"] - 1, 0),
        layer_norm_eps=architecture["epsilon"],
        # DistilBERT has the second name for this.
        intermediate_size=architecture["inner_size"],
        hidden_dim=architecture["inner_size"],
    )
    return Pretrained(_load_weights(str(weights.parent), config), *saved_pieces(arrays))


def saved_pieces(arrays: Mapping[str, Any]) -> tuple[WordPieceTokeniser, int]:
    """Return a saved encoder's tokeniser, and the id of its mask token."""
    pieces = WordPieceTokeniser(arrays["tokenizer"].tobytes().decode(), *arrays["limits"].tolist())
    special = {token["content"]: token["id"] for token in json.loads(pieces.source)["added_tokens"]}
    return pieces, special.get("[MASK]", special.get("<mask>", pieces.unknown))


def _load_weights(name: str, config: Any, revision: str | None = None) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Dropout on attention rules out the fused kernel, and costs more time than it is worth.
    for key in ("attention_probs_dropout_prob", "attention_dropout"):
        if hasattr(config, key):
            setattr(config, key, 0.0)
    with _opening(name):
        encoder = transformers.AutoModel.from_pretrained(
            name, revision=revision, config=config, dtype=torch.float32, trust_remote_code=False
        )
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, AttributeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{name}: cannot open this encoder; check its name ({cause})") from None
