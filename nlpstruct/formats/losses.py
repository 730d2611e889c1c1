"""What each output format cannot hold."""

from collections.abc import Callable, Sequence

from nlpstruct.document import Sentence
from nlpstruct.formats.words import is_masked

_UNIVERSAL_TAGS = "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
_KEPT_NOTES = ("Chunk=", "Roles=", "Roleset=", "SpaceAfter=No")


def _has_other_notes(sentence: Sentence) -> bool:
    items = (item for field in sentence.misc or () for item in field.split("|"))
    return any(item != "_" and not item.startswith(_KEPT_NOTES) for item in items)


def _has_other_lemmas(sentence: Sentence) -> bool:
    predicates = {frame.predicate for frame in sentence.frames or ()}
    return any(lemma and i not in predicates for i, lemma in enumerate(sentence.lemmas))


def _has_remarks(sentence: Sentence) -> bool:
    keys = (comment.lstrip("# ").partition("=")[0].strip() for comment in sentence.comments)
    return any(key not in ("sent_id", "text", "roles") for key in keys)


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
    "chunks": lambda s: s.chunks,
    "roles": lambda s: s.frames,
    "sentences without a frame": lambda s: not s.frames,
    "rolesets": lambda s: any(frame.roleset for frame in s.frames or ()),
    "the mark of unknown or partial roles": lambda s: s.frames is None or s.partial_roles,
    "character offsets": lambda s: s.start_char,
    "comments": _has_remarks,
    "ranges and empty nodes": lambda s: s.extra_rows,
    "enhanced dependencies": lambda s: set(s.deps or ()) - {"_"},
    "other MISC items": _has_other_notes,
}
_CONLLU_ONLY = {"comments", "ranges and empty nodes", "enhanced dependencies", "other MISC items"}
_NOT_IN_ROWS = {"spacing", "sentence ids", "UPOS", "features", "dependency trees", "character offsets"}
_NOT_IN_BRACKETS = {"lemmas of words other than predicates", "chunks", "the mark of unknown or partial roles"}
_LOST = {
    "conllu": {"character offsets"},
    "jsonl": _CONLLU_ONLY,
    "spacy": _CONLLU_ONLY | {"UPOS tags outside the universal set", "labels without heads", "unspelt tokens"},
    "csv": _CONLLU_ONLY
    | {"lemmas", "XPOS", "features", "dependency trees", "chunks", "sentences without a frame"},
    "conll2000": _CONLLU_ONLY | _NOT_IN_ROWS | {"lemmas", "roles"},
    "conll2012": _CONLLU_ONLY | _NOT_IN_ROWS | _NOT_IN_BRACKETS,
    "props": _CONLLU_ONLY | _NOT_IN_ROWS | _NOT_IN_BRACKETS | {"words", "XPOS", "rolesets"},
}


def losses(sentences: Sequence[Sentence], format: str) -> list[str]:
    """The layers that these sentences have and that writing them in `format` would lose."""
    lost = [
        name for name, has in _LAYERS.items() if name in _LOST.get(format, ()) and any(map(has, sentences))
    ]
    if format in ("conll2000", "props") and any(sentence.new_document for sentence in sentences[1:]):
        lost.append("document boundaries")
    return lost
