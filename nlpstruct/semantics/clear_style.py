"""Converting the trees of spaCy's English models, which follow ClearNLP, as far as the event rules need."""

from collections.abc import Sequence

from nlpstruct.document import ROOT

Heads = list[int | None]
Relations = list[str | None]

_RENAMED: dict[str | None, str] = {
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "dobj": "obj",
    "dative": "iobj",
    "relcl": "acl:relcl",
    "neg": "advmod",
    "poss": "nmod:poss",
    "preconj": "cc:preconj",
}
_DISTINCTIVE = frozenset({*_RENAMED, "prep", "pobj", "pcomp", "attr", "acomp"})


def is_clear_style(relations: Sequence[str | None]) -> bool:
    return not _DISTINCTIVE.isdisjoint(relations)


def to_universal(heads: Heads, relations: Relations, forms: Sequence[str]) -> tuple[Heads, Relations]:
    """Put prepositions under their objects, and all conjuncts under the first."""
    heads, relations = list(heads), [_RENAMED.get(relation, relation) for relation in relations]
    for word, relation in enumerate(list(relations)):
        head = heads[word]
        if head is None or head == ROOT:
            continue
        if relation in ("pobj", "pcomp") and relations[head] not in ("case", "mark"):
            heads[word], heads[head] = heads[head], word
            relations[word], relations[head] = ("obl", "case") if relation == "pobj" else ("advcl", "mark")
        elif relation == "aux" and forms[word] == "to":
            relations[word] = "mark"
        elif relation == "cc":
            conjuncts = (c for c in range(word, len(heads)) if heads[c] == head and relations[c] == "conj")
            heads[word] = next(conjuncts, head)
        elif relation == "conj" and relations[head] == "conj":
            heads[word] = heads[head]
    return heads, relations
