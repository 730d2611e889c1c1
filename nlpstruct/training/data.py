"""The sentences that training holds in memory, and the key by which a run knows its checkpoints."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nlpstruct.document import Sentence, Span
from nlpstruct.formats.masked_words import required
from nlpstruct.task import task_class
from nlpstruct.training.conditions import Training


def own_copies(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Copies that training may change. They share equal strings and offsets, which halves their size."""
    shared: dict[Any, Any] = {}
    copies = []
    for sentence in required(sentences):
        if sentence.words:
            copies.append(twin := sentence.copy())
            for name, column in vars(twin).items():
                if name == "offsets":
                    twin.offsets = [shared.setdefault(pair, pair) for pair in map(tuple, column)]
                elif type(column) in (list, tuple):
                    cells = [shared.setdefault(cell, cell) if type(cell) is str else cell for cell in column]
                    setattr(twin, name, type(column)(cells))
    return copies


def annotated_for(name: str, examples: Iterable[Sentence]) -> list[Sentence]:
    return list(filter(task_class(name).is_annotated, examples))


def fingerprint(training: Training, order: Sequence[str], base: str | None, *corpora: Sequence[Any]) -> str:
    """Changes with whatever decides the weights, and not with the files' names or the device."""
    encoder = training.encoder
    if encoder:
        name = Path(encoder.name).resolve().name if Path(encoder.name).is_dir() else encoder.name
        encoder = replace(encoder, name=name, device="")
    facts = (
        *(version("nlpstruct"), order, base, training.init is None, encoder, training.settings),
        *(sorted(training.keep), training.folds, training.options),
        *(list(training.features), training.prune, list(training.copy)),
    )
    digest = hashlib.sha256(ascii(facts).encode())
    for sentences in corpora:
        for sentence in sentences:
            digest.update(
                ascii(_content(sentence) if isinstance(sentence, Sentence) else sentence.digest()).encode()
            )
        digest.update(b"end")
    return digest.hexdigest()


def _content(s: Sentence) -> tuple[object, ...]:
    frames = [
        (f.predicate, f.predicate_tokens, f.roleset, _cells(f.arguments), f.complete) for f in s.frames or ()
    ]
    spans = {name: _cells(layer) for name, layer in s.spans.items()}
    return (
        *(s.words, s.text, s.new_document, s.new_paragraph, s.extra_rows, s.comments, s.deps, s.misc),
        *(s.lemmas, s.upos, s.xpos, s.feats, s.heads, s.deprels),
        *(s.chunks is None, _cells(s.chunks or ()), s.partial_chunks, spans),
        *(s.frames is None, frames, s.partial_roles),
    )


def _cells(spans: Iterable[Span]) -> list[tuple[int, int, str]]:
    return [(span.start, span.end, span.label) for span in spans]
