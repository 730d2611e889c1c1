"""The dependency trees of a batch, in the form that role labelling reads."""

from collections.abc import Sequence

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.scoring import word_table
from nlpstruct.scoring.words import Coder, flatten, pack_codes

# Each relation is one bit of `children`. The first seven make up a word's `frame`.
_RELATIONS = (
    *("nsubj", "obj", "iobj", "ccomp", "xcomp", "cop", "passive", "obl", "case", "mark", "punct", "aux"),
    *("csubj", "expl", "advcl", "advmod", "nmod", "appos", "nummod", "acl", "amod", "det", "conj", "cc"),
    *("compound", "compound:prt", "nmod:poss", "acl:relcl", "flat", "parataxis", "other"),
)
_SUBJECT, _OBJECT, _IOBJ, _CCOMP, _XCOMP, _COP, _PASSIVE, _OBLIQUE, _CASE, _MARK, _PUNCT = range(11)
_NMOD = _RELATIONS.index("nmod")
_OTHER = len(_RELATIONS) - 1
_MINOR = np.isin(_RELATIONS, ["case", "mark", "cc", "det", "amod", "compound", "flat", "aux", "passive"])


def _relation_id(label: str | None) -> int:
    for name in ("passive" if label == "aux:pass" else label, (label or "").partition(":")[0]):
        if name in _RELATIONS:
            return _RELATIONS.index(name)
    return _OTHER


_encode_relations: Coder[str | None] = Coder(lambda label: pack_codes(_relation_id(label)))


class Forest:
    """The trees of a batch as arrays. Word indices are batch-wide, and -1 means no word.

    Attributes:
        table: the words' attributes.
        shape: rows of each word's head, depth, first child, next sibling, the first and last word of its
            subtree, and whether it is punctuation.
        dependents: rows of each word's subject, object, clausal complement and first oblique.
        minor: whether a word is a function word or a modifier within a noun phrase.
    """

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        table = word_table(sentences, "lemma", "upos", "tag", "deprel")
        heads = np.array(
            [-1 if head is None else head for head in flatten([s.heads for s in sentences])], np.int64
        )
        relations = _encode_relations(flatten([sentence.deprels for sentence in sentences]))[:, 0].astype(
            np.int64
        )
        self.minor = _MINOR[relations]
        self.shape = np.full((7, len(table)), -1)
        self.shape[0] = np.where(heads < 0, -1, heads + table.offsets[table.owners])
        self.shape[6] = relations == _PUNCT
        self.dependents = np.full((4, len(table)), -1)
        markers, children = np.full(len(table), -1), np.zeros(len(table), np.int64)
        outside = np.flatnonzero(self.shape[0] >= table.offsets[table.owners + 1])
        if len(outside):
            invalid = outside[0]
        else:
            invalid = _index_trees(self.shape, relations, self.dependents, markers, children)
        if invalid >= 0:
            sentence = sentences[table.owners[invalid]]
            raise InputError("the heads do not form a tree", sentence.source, sentence.line)
        marker = np.where(markers < 0, 0, table["word"][markers])
        self.table = table.extended(marker=marker, children=children, frame=children & 127)
        self.passive = (children >> _PASSIVE) & 1


@kernel
def _index_trees(
    shape: Indices, relations: Indices, dependents: Indices, markers: Indices, children: Indices
) -> int:
    """Fill in the other arrays from the heads. Return a word whose ancestors form a cycle, or else -1."""
    heads, depths, first_child, next_sibling = shape[0], shape[1], shape[2], shape[3]
    left, right = shape[4], shape[5]
    for word in range(len(heads)):
        left[word] = right[word] = word
    for word in range(len(heads) - 1, -1, -1):
        depths[word], ancestor = 0, heads[word]
        while ancestor >= 0:
            depths[word] += 1
            if depths[word] > len(heads):
                return word
            left[ancestor], right[ancestor] = min(left[ancestor], word), max(right[ancestor], word)
            ancestor = heads[ancestor]
        head, relation = heads[word], relations[word]
        if head < 0:
            continue
        next_sibling[word], first_child[head] = first_child[head], word
        children[head] |= 1 << relation
        if relation <= _OBJECT:
            dependents[relation, head] = word
        elif _CCOMP <= relation <= _XCOMP:
            dependents[2, head] = word
        elif relation in (_OBLIQUE, _NMOD) and word > head:
            dependents[3, head] = word
        elif _CASE <= relation <= _MARK:
            markers[head] = word
    return -1
