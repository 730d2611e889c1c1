"""The whole name to which a word belongs: from the layer of names, or else from the tree."""

from collections.abc import Iterator

from nlpstruct.document import Span
from nlpstruct.semantics.names import JOINED_COUNTRIES, TITLES, plain_words
from nlpstruct.semantics.tree import Tree

_ENTITIES = {
    **dict.fromkeys(["PER", "PERSON"], "PER"),
    **dict.fromkeys(["ORG", "ORGANIZATION"], "ORG"),
    **dict.fromkeys(["LOC", "LOCATION", "GPE", "FAC"], "LOC"),
}


def whole_name(tree: Tree, word: int) -> Span | None:
    """Return the name that a word heads or continues, labelled PER, ORG or LOC if the layer says so."""
    sentence = tree.sentence
    for span in sentence.spans.get("entities", ()):
        if span.start <= word < span.end and (span.label in _ENTITIES or _is_proper(tree, word)):
            start, end = span.start, span.end
            start += start < word and tree.forms[start] == "the"
            end -= end - 1 > word and tree.tag(end - 1) == "POS"
            return Span(sentence, start, end, _ENTITIES.get(span.label, ""))
    if not _is_proper(tree, word):
        return None
    parent = tree.parent(word)
    words = sorted(_parts(tree, parent if parent is not None and tree.has_relation(word, "flat") else word))
    while len(words) > 1 and tree.forms[words[0]].rstrip(".") in TITLES and is_personal(tree, words[-1]):
        words.pop(0)
    return Span(sentence, words[0], words[-1] + 1, "")


def is_personal(tree: Tree, last_word: int) -> bool:
    """Return whether a name is built as people's are, with no word that governs the others."""
    return tree.has_relation(last_word, "flat") and _is_proper(tree, last_word)


def _is_proper(tree: Tree, word: int) -> bool:
    if tree.sentence.upos[word] == "PRON":  # Taggers take "the WHO" and "the US" for pronouns.
        return tree.sentence.words[word].isupper() and tree.forms[word - 1 : word] == ["the"]
    return tree.sentence.upos[word] == "PROPN" or tree.tag(word) in ("NNP", "NNPS")


def _parts(tree: Tree, head: int, takes_conjuncts: bool = False) -> Iterator[int]:
    yield head
    is_flat = any(is_personal(tree, child) for child in tree.children(head))
    for child in tree.children(head):
        # A capital at the start of a sentence is no evidence.
        is_capitalised = tree.sentence.words[child][0].isupper() and (child > 0 or _is_proper(tree, child))
        if tree.has_relation(child, "flat"):
            yield child
        elif tree.has_relation(child, "compound", "amod"):
            if (is_capitalised and not is_flat) or tree.forms[child + 1 : head] == ["-"]:
                yield from _parts(tree, child, takes_conjuncts=True)
        elif tree.has_relation(child, "conj"):
            if is_capitalised and (takes_conjuncts or _are_one_name(tree, head, child)):
                yield from _parts(tree, child)
        elif is_capitalised and not is_flat and tree.child_forms(child, "case") & {"of", "for"}:
            yield from _parts(tree, child, takes_conjuncts=True)


def _are_one_name(tree: Tree, first: int, second: int) -> bool:
    words = tuple(plain_words(f"{tree.forms[first]} {tree.forms[second]}"))
    return words in JOINED_COUNTRIES or "&" in tree.child_forms(second, "cc")
