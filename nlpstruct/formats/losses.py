"""Find the annotation that an output format cannot hold."""

from collections.abc import Callable, Sequence

from nlpstruct.document import Sentence
from nlpstruct.formats.conllu import confidence, layers, mentions, ranks, spans
from nlpstruct.formats.conllu.text import NO_SPACE
from nlpstruct.formats.masked_words import is_masked
from nlpstruct.formats.scores import has_confidence
from nlpstruct.semantics.head_words import has_head_words

_UNIVERSAL_TAGS = "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def _has_other_misc_items(sentence: Sentence) -> bool:
    items = (item for field in sentence.misc or () for item in field.split("|"))
    return not all(_is_interpreted(item, sentence) for item in items if item not in ("_", NO_SPACE))


def _is_interpreted(item: str, sentence: Sentence) -> bool:
    if confidence.ITEM.match(item):
        return sentence.confidences is not None or not item.startswith("Confidence=")
    if item.startswith(mentions.KEY):
        return sentence.mentions is not None
    return item.startswith(layers.KEYS) or spans.ITEM.match(item) is not None


def _has_other_lemmas(sentence: Sentence) -> bool:
    predicates = {frame.predicate for frame in sentence.frames or ()}
    return any(lemma and i not in predicates for i, lemma in enumerate(sentence.lemmas))


def _has_arc_or_chunk_confidence(sentence: Sentence) -> bool:
    return bool(sentence.confidences) or any(chunk.confidence is not None for chunk in sentence.chunks or ())


def _has_other_comments(sentence: Sentence) -> bool:
    _, _, comments = ranks.split(sentence.comments)
    keys = (comment.lstrip("# ").partition("=")[0].strip() for comment in comments)
    return any(
        key not in ("sent_id", "text", "roles", "meta", "mentions", "global.Entity")
        and not key.startswith("meta::")
        for key in keys
    )


_LAYERS: dict[str, Callable[[Sentence], object]] = {
    "words": lambda s: not is_masked(s),
    "spacing": lambda s: s.text != " ".join(s.words),
    "sentence ids": lambda s: s.id and not s.id.isdecimal(),
    "lemmas": lambda s: any(s.lemmas),
    "lemmas of words other than predicates": _has_other_lemmas,
    "UPOS": lambda s: any(s.upos),
    "UPOS tags outside the universal set": lambda s: set(s.upos) - {None, *_UNIVERSAL_TAGS.split()},
    "labels without heads": lambda s: any(r and h is None for h, r in zip(s.heads, s.deprels, strict=True)),
    "unspelt tokens": lambda s: [s.text[start:end] for start, end in s.offsets] != s.words,
    "XPOS": lambda s: any(s.xpos),
    "features": lambda s: any(s.feats),
    "dependency trees": lambda s: any(head is not None for head in s.heads) or any(s.deprels),
    "constituent trees": lambda s: s.constituency,
    "chunks": lambda s: s.chunks,
    "partial chunks": lambda s: s.chunks is None and any(s.partial_chunks or ()),
    "span layers": lambda s: s.spans or s.partial_spans,
    "partial span layers": lambda s: s.partial_spans,
    "span layers other than names": lambda s: s.partial_spans or s.spans.keys() - {"entities"},
    "mentions": lambda s: s.mentions,
    "referents": lambda s: any(mention.referent for mention in s.mentions or ()),
    "the mark of partial mentions": lambda s: s.partial_mentions,
    "roles": lambda s: s.frames,
    "the marks of head words": lambda s: has_head_words([s]),
    "the arguments' spans": lambda s: any(a.end - a.start > 1 for f in s.frames or () for a in f.arguments),
    "the further words of predicates": lambda s: any(len(f.predicate_tokens) > 1 for f in s.frames or ()),
    "confidences of roles": lambda s: any(frame.confidence is not None for frame in s.frames or ()),
    "UPOS beside XPOS": lambda s: any(s.upos) and any(s.xpos),
    "sentences without a frame": lambda s: not s.frames,
    "rolesets": lambda s: any(frame.roleset for frame in s.frames or ()),
    "the mark of unknown or partial roles": lambda s: s.frames is None or s.partial_roles,
    "the mark of partial roles": lambda s: s.partial_roles,
    "the marks of complete frames": lambda s: any(frame.complete for frame in s.frames or ()),
    "confidences": has_confidence,
    "confidences of arcs and chunks": _has_arc_or_chunk_confidence,
    "ranks and scores": lambda s: s.rank is not None,
    "character offsets": lambda s: s.start_char,
    "metadata": lambda s: s.meta,
    "comments": _has_other_comments,
    "ranges and empty nodes": lambda s: s.extra_rows,
    "enhanced dependencies": lambda s: set(s.deps or ()) - {"_"},
    "other MISC items": _has_other_misc_items,
}
_CONLLU_ONLY = {"comments", "ranges and empty nodes", "enhanced dependencies", "other MISC items"}
_NOT_IN_ROWS = {"spacing", "sentence ids", "UPOS", "features", "dependency trees", "character offsets"}
_NOT_IN_ROWS |= {"span layers", "mentions", "confidences", "ranks and scores", "metadata"}
_NOT_IN_BRACKETS = {"lemmas of words other than predicates", "the mark of unknown or partial roles"}
_NOT_IN_BRACKETS |= {"chunks", "partial chunks", "the marks of head words"}
_NOT_IN_PROPOSITIONS = {"character offsets", "confidences of roles", "the marks of complete frames"}
_LOST = {
    "conllu": {"character offsets"},
    "conllup": _NOT_IN_PROPOSITIONS,
    "up1": _NOT_IN_PROPOSITIONS | {"the arguments' spans"},
    "up2": _NOT_IN_PROPOSITIONS
    | {"words", "lemmas", "UPOS", "XPOS", "features", "dependency trees", "enhanced dependencies"}
    | {
        "chunks",
        "partial chunks",
        "span layers",
        "mentions",
        "confidences of arcs and chunks",
        "other MISC items",
    },
    "conll2009": _CONLLU_ONLY
    | (_NOT_IN_ROWS - {"UPOS", "features", "dependency trees"})
    | {"UPOS beside XPOS", "chunks", "partial chunks", "the mark of unknown or partial roles"}
    | {"the arguments' spans", "the further words of predicates"},
    "jsonl": _CONLLU_ONLY,
    "spacy": _CONLLU_ONLY
    | {"UPOS tags outside the universal set", "labels without heads", "unspelt tokens"}
    | {"partial chunks", "partial span layers"}
    | {"ranks and scores", "the marks of complete frames", "the marks of head words"},
    "csv": _CONLLU_ONLY
    | {"lemmas", "XPOS", "features", "dependency trees", "chunks", "sentences without a frame"}
    | {
        "partial chunks",
        "span layers",
        "mentions",
        "confidences of arcs and chunks",
        "the mark of partial roles",
    },
    "conll2000": _CONLLU_ONLY | _NOT_IN_ROWS | {"lemmas", "roles"},
    "conll2012": _CONLLU_ONLY
    | (_NOT_IN_ROWS - {"span layers", "mentions"})
    | _NOT_IN_BRACKETS
    | {"span layers other than names", "referents", "the mark of partial mentions"},
    "props": _CONLLU_ONLY | _NOT_IN_ROWS | _NOT_IN_BRACKETS | {"words", "XPOS", "rolesets"},
}


def _lost_in(format: str) -> set[str]:
    if format == "conll2012" or format not in _LOST:
        return _LOST.get(format, set())
    return _LOST[format] | {"constituent trees"}


def losses(sentences: Sequence[Sentence], format: str) -> list[str]:
    """Return the layers of these sentences that writing them in `format` would lose."""
    lost = [name for name, has in _LAYERS.items() if name in _lost_in(format) and any(map(has, sentences))]
    if format in ("conll2000", "props", "conll2009") and any(
        sentence.new_document for sentence in sentences[1:]
    ):
        lost.append("document boundaries")
    return lost
