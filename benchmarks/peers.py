"""Load nlpstruct, spaCy and UDPipe behind one interface, so that they can be timed on raw text."""

import os
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from common import ewt
from timing import CACHE

from nlpstruct.files import atomic_path
from nlpstruct.pretrained import DEFAULT_MODEL

Annotate = Callable[[Iterable[str]], int]
"""Annotates texts, and returns the number of words that it found."""

SPACY_MODEL = os.environ.get("SPACY_MODEL") or "en_core_web_sm"
SYNTAX_AND_ROLES = "chunking,parsing,srl"
"""The tasks that are timed against spaCy without its names."""
UDPIPE_MODEL = CACHE / "brief.udpipe"
UDPIPE_PUBLISHED_LAS = 77.0
"""The score from raw text of the fully trained English EWT model of UD 2.5."""
_UDPIPE_SENTENCES = 500


def missing(peer: str) -> str | None:
    """Return how to install a peer system or a library, or None if it is installed."""
    if peer == "spacy":
        if Path(SPACY_MODEL, "config.cfg").exists() or (
            SPACY_MODEL.isidentifier() and find_spec(SPACY_MODEL)
        ):
            return None
        return (
            f"spaCy's model {SPACY_MODEL} is missing: run `python -m spacy download en_core_web_sm`,"
            " or set SPACY_MODEL to its folder"
        )
    if find_spec(peer.partition(".")[0]) and find_spec(peer):
        return None
    return f'the module {peer} is missing: run `pip install ".[bench]"`'


def load_spacy(with_names: bool = False) -> Any:
    import spacy

    return spacy.load(SPACY_MODEL, exclude=[] if with_names else ["ner"])


def spacy_model(with_names: bool = False) -> Annotate:
    nlp = load_spacy(with_names)
    return lambda texts: sum(map(len, nlp.pipe(texts)))


def spacy_component(model: str) -> Annotate:
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct", config={"model": model, "tasks": SYNTAX_AND_ROLES.split(",")})
    return lambda texts: sum(map(len, nlp.pipe(texts)))


def library(model: str = DEFAULT_MODEL, tasks: str | None = SYNTAX_AND_ROLES) -> Annotate:
    import nlpstruct

    nlp = nlpstruct.load(model, tasks)
    return lambda texts: sum(len(sentence) for document in nlp.pipe(texts) for sentence in document.sentences)


def udpipe() -> Annotate:
    from ufal.udpipe import Model, Sentence

    model = Model.load(str(UDPIPE_MODEL))
    tokeniser = model.newTokenizer(Model.DEFAULT)

    def annotate(texts: Iterable[str]) -> int:
        words, sentence = 0, Sentence()
        for text in texts:
            tokeniser.setText(text)
            while tokeniser.nextSentence(sentence):
                model.tag(sentence, Model.DEFAULT)
                model.parse(sentence, Model.DEFAULT)
                words += len(sentence.words) - 1  # The first is the root.
        return words

    return annotate


def train_udpipe() -> None:
    """Train for one epoch on a few sentences. Only the networks' sizes, the defaults, affect the speed."""
    from ufal.udpipe import InputFormat, ProcessingError, Sentence, Sentences, Trainer

    blocks = ewt("train").read_text(encoding="utf-8").strip().split("\n\n")
    reader, train, error = InputFormat.newConlluInputFormat(), Sentences(), ProcessingError()
    # Take every nth sentence, since the file is sorted by genre.
    reader.setText("\n\n".join(islice(blocks, 0, None, max(1, len(blocks) // _UDPIPE_SENTENCES))) + "\n\n")
    while reader.nextSentence(sentence := Sentence(), error):
        train.push_back(sentence)
    if not error.occurred():
        options = ("epochs=1", "iterations=1", "iterations=1")  # The tokeniser, the tagger and the parser.
        model = Trainer.train("morphodita_parsito", train, Sentences(), *options, error)
    if error.occurred():
        raise RuntimeError(f"UDPipe could not be trained: {error.message}")
    with atomic_path(UDPIPE_MODEL) as temporary:
        temporary.write_bytes(model)
