"""Deciding whether a sentence denies that an event happened."""

from itertools import islice

from nlpstruct.document import Frame, Span
from nlpstruct.semantics.participants import PARTICIPANT_ROLES, Participant, conjuncts, fillers_of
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
_NEGATIVE_VERBS = frozenset({"fail", "refuse", "decline", "neglect", "deny", "avoid", "unable"})
PREVENTING = frozenset(
    {"prevent", "stop", "keep", "bar", "ban", "prohibit", "block", "deter", "dissuade", "refrain", "abstain"}
)


def is_negated(frame: Frame) -> bool:
    """Return whether the predicate is negated, or has a negative participant."""
    tree = Tree(frame.sentence)
    fillers = (filler for role in PARTICIPANT_ROLES.values() for filler in fillers_of(tree, frame, role))
    return is_predicate_negated(tree, frame) or any(is_negative(tree, f, frame.predicate) for f in fillers)


def is_predicate_negated(tree: Tree, frame: Frame) -> bool:
    if any(_negates(tree, argument, frame.predicate) for argument in frame.arguments):
        return True
    return is_word_negated(tree, frame.predicate)


def is_negative(tree: Tree, filler: Participant, predicate: int) -> bool:
    """Return whether a participant, such as "no one", negates the predicate. Each conjunct must do so."""
    # In "no one who attacked was punished", some did attack.
    if filler.type == "clause" or tree.dominates(filler.root, predicate):
        return False
    if filler.pieces[0].label.startswith("ARG1") and _is_quotation(tree, filler):  # "No comment," she said.
        return False
    return all(
        _is_negative_conjunct(tree, part.pieces[0].start, part.root) for part in conjuncts(tree, filler)
    )


def _is_quotation(tree: Tree, filler: Participant) -> bool:
    start = filler.pieces[0].start
    is_marked = start > 0 and tree.forms[start - 1] in ('"', "“", "``")
    return is_marked or tree.has_relation(filler.root, "ccomp", "parataxis", "root")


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


def is_word_negated(tree: Tree, word: int) -> bool:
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
        return shares_negation and is_word_negated(tree, parent)
    return _is_denied_by(tree, word, parent) and not is_word_negated(tree, parent)


def _is_denied_by(tree: Tree, word: int, parent: int) -> bool:
    """Recognise "failed to win", "avoided paying" and "prevented them from leaving"."""
    governor, markers = tree.lemma(parent).lower(), tree.child_forms(word, "mark")
    if tree.has_relation(word, "advcl", "xcomp", "acl") and "from" in markers:
        return not PREVENTING.isdisjoint(tree.lemma(w).lower() for w in islice(tree.ancestors(word), 2))
    if governor == "forget":  # Whoever forgot that it rained got wet.
        return tree.has_relation(word, "xcomp") and "to" in markers
    is_complement = tree.has_relation(word, "xcomp", "ccomp")
    return is_complement and (governor in _NEGATIVE_VERBS or governor == "prevent")
