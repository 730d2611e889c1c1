"""Headlines, derived by rules from annotated sentences.

Treebanks have few headlines, so models tend to analyse them as noun phrases.
"""

from collections.abc import Iterable, Iterator

from nlpstruct.document import ROOT, Sentence
from nlpstruct.editing import subsentence

_MAX_WORDS = 16
_ARTICLES = ("a", "an", "the")
_TITLE_CASE_EVERY = 4
_UNCAPITALISED_TAGS = ("ADP", "CCONJ", "PART")


def headlines(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Turn `The ferry was hit by a storm.` into `Ferry hit by storm`. Some headlines get title case."""
    for number, sentence in enumerate(filter(_is_statement, sentences), 1):
        kept = [not _is_omitted(sentence, i) for i in range(len(sentence))]
        copy = sentence.copy()
        copy.frames = [frame for frame in copy.frames or () if kept[frame.predicate]]
        needed = {*sentence.heads, *(i for frame in copy.frames for i in frame.predicate_tokens)}
        kept = [keep or i in needed for i, keep in enumerate(kept)]
        title_case = number % _TITLE_CASE_EVERY == 0
        for i, word in enumerate(copy.words):
            if i == kept.index(True) or (title_case and copy.upos[i] not in _UNCAPITALISED_TAGS):
                copy.words[i] = word[0].upper() + word[1:]
        copy.id = f"{sentence.id}-headline"
        headline = subsentence(copy, kept)
        headline.document, headline.new_document = headline.id, True
        yield headline


def _is_statement(sentence: Sentence) -> bool:
    """Whether a sentence is a short statement with a noun as subject, and no pronouns or quotations."""
    if (
        len(sentence) > _MAX_WORDS
        or sentence.words[-1] != "."
        or "PRON" in sentence.upos
        or '"' in sentence.words
    ):
        return False
    root = sentence.heads.index(ROOT)
    return sentence.upos[root] == "VERB" and any(
        head == root and label in ("nsubj", "nsubj:pass") and upos in ("NOUN", "PROPN")
        for head, label, upos in zip(sentence.heads, sentence.deprels, sentence.upos, strict=True)
    )


def _is_omitted(sentence: Sentence, i: int) -> bool:
    """Whether word `i` is an article, the full stop, or the auxiliary of a simple passive."""
    word, label = sentence.words[i].lower(), sentence.deprels[i]
    passive = label == "aux:pass" and word in ("is", "are", "was", "were") and "not" not in sentence.words
    return passive or i == len(sentence) - 1 or (label == "det" and word in _ARTICLES)
