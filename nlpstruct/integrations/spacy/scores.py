"""The scores for `nlp.evaluate`, as fractions. A layer that the gold lacks gets None."""

from collections.abc import Sequence
from typing import Any

from spacy.pipeline.dep_parser import parser_score
from spacy.scorer import Scorer
from spacy.training import Example

from nlpstruct import metrics
from nlpstruct.formats.spacy.doc_spans import CHUNKS, FRAMES
from nlpstruct.formats.spacy.doc_words import sentences_of


def score(examples: list[Example], tasks: Sequence[str]) -> dict[str, Any]:
    """Score each layer. Tags and trees use spaCy's own scorers, since they share its score names."""
    scores: dict[str, Any] = {}
    for attribute in ("tag", "pos", "lemma"):
        scores |= Scorer.score_token_attr(examples, attribute)
    if "parsing" in tasks:
        scores |= parser_score(examples)
    if "chunking" in tasks:
        scores |= _span_scores(examples, CHUNKS, "chunks")
    if "srl" in tasks:
        scores |= _span_scores(examples, FRAMES, "roles")
    return scores


def _span_scores(examples: list[Example], key: str, name: str) -> dict[str, Any]:
    annotated = [example for example in examples if key in example.reference.spans]
    gold = [sentence for example in annotated for sentence in sentences_of(example.reference)]
    if not gold:
        return dict.fromkeys(f"{name}_{part}" for part in ("p", "r", "f", "per_type"))
    system = [sentence for example in annotated for sentence in sentences_of(example.predicted)]
    scores = (metrics.score_chunking if key == CHUNKS else metrics.score_roles)(gold, system)
    per_type = {label: _fractions(part) for label, part in scores["labels"].items()}
    return {f"{name}_{part}": value for part, value in (_fractions(scores) | {"per_type": per_type}).items()}


def _fractions(percentages: dict[str, Any]) -> dict[str, Any]:
    return {name[0]: percentages[name] / 100 for name in ("precision", "recall", "f1")}
