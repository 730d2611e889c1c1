"""Deciding whether a sentence denies that an event happened."""

from nlpstruct.document import Frame, Span
from nlpstruct.semantics.participants import Participant, conjuncts
from nlpstruct.semantics.tree import Tree

_NOT = frozenset({"not", "n't", "n’t", "nt"})
_NEGATIVE_PRONOUNS = frozenset({"nobody", "noone", "no-one", "none", "nothing", "neither", "nowhere"})
# "Not only", "no fewer than" and "nothing but" affirm.
_AFFIRMING = {
    "not": {"only", "just", "merely", "simply", "all", "every", "everyone", "many", "least"},
    "no": {"fewer", "less", "doubt", "matter"},
    "nothing": {"but", "less", "short"},
    "none": {"but", "other"},
}
_NEGATIVE_TIMES = ("never", "no longer", "no more", "at no ", "in no ", "under no ", "by no ", "nowhere")
_NEGATIVE_VERBS = frozenset({"fail", "refuse", "decline", "neglect", "deny"})


def is_predicate_negated(tree: Tree, frame: Frame) -> bool:
    if any(_negates(tree, argument, frame.predicate) for argument in frame.arguments):
        return True
    return _is_word_negated(tree, frame.predicate)


def is_negative(tree: Tree, filler: Participant, predicate: int) -> bool:
    """Return whether a participant, such as "no one", negates the predicate. Each conjunct must do so."""
    # In "no one who attacked was punished", some did attack.
    if filler.type == "clause" or tree.dominates(filler.root, predicate):
        return False
    return all(
        _is_negative_conjunct(tree, part.pieces[0].start, part.root) for part in conjuncts(tree, filler)
    )


def _negates(tree: Tree, argument: Span, predicate: int) -> bool:
    # In "did not retreat but attacked", the "not" belongs to the first verb alone.
    if any(argument.start < cc and tree.forms[cc] == "but" for cc in tree.children(predicate, "cc")):
        return False
    if argument.label == "ARGM-NEG":
        return not _affirms(tree, argument.start)
    words = " ".join(tree.forms[argument.start : argument.end])
    return argument.label.startswith("ARGM") and words.startswith(_NEGATIVE_TIMES)


def _affirms(tree: Tree, word: int) -> bool:
    form = "not" if tree.forms[word] in _NOT else tree.forms[word]
    following = tree.forms[word + 1 : word + 3]
    if form in ("no", "not") and following == ["more", "than"]:
        return True
    return bool(following) and following[0] in _AFFIRMING.get(form, ())


def _is_negative_conjunct(tree: Tree, start: int, root: int) -> bool:
    """Recognise "no one", "neither side", "none of them", "not one soldier", and "no men or women"."""
    if tree.forms[root] in _NEGATIVE_PRONOUNS:
        return not _affirms(tree, root)
    if start < root and tree.forms[start] in ("no", "neither", "not"):
        return not _affirms(tree, start)
    conjunctions, first = tree.child_forms(root, "cc"), tree.parent(root)
    if "or" in conjunctions and first is not None and tree.has_relation(root, "conj"):
        return "no" in tree.child_forms(first, "det")
    return not conjunctions.isdisjoint({"neither", "nor", "not"})


def _is_word_negated(tree: Tree, word: int) -> bool:
    """Look in the tree for the negation that has no role."""
    for child in tree.children(word, "advmod", "det", "cc", "mark", "case"):
        negative = tree.forms[child] in ("never", "no", "neither", "nor", "without", *_NOT)
        if negative and not _affirms(tree, child):
            return True
    parent = tree.parent(word)
    if parent is None:
        return False
    if tree.has_relation(word, "conj"):  # did not attack or retreat
        shares_negation = "or" in tree.child_forms(word, "cc") and not tree.children(word, "aux", "nsubj")
        return shares_negation and _is_word_negated(tree, parent)
    is_denied = tree.has_relation(word, "xcomp", "ccomp") and tree.lemma(parent) in _NEGATIVE_VERBS
    return is_denied and not _is_word_negated(tree, parent)
