"""Finding the understood agent of a clause such as "after selling the farm"."""

from nlpstruct.document import Frame, Span
from nlpstruct.semantics.participants import Participant, participant
from nlpstruct.semantics.tree import Tree

# After other markers, as in "thanked Ola for selling it", the agent may be the main verb's object.
_SUBJECT_CONTROL = frozenset(
    {"after", "before", "while", "when", "since", "upon", "by", "without", "despite", "besides", "instead"}
)
# In "Considering the costs, the plan failed", the plan considers nothing.
_IMPERSONAL = frozenset(
    {"assuming", "barring", "concerning", "considering", "excluding", "following", "including", "regarding"}
)


def understood_agent(tree: Tree, frame: Frame) -> Participant | None:
    """Return the main clause's subject, if it is the understood agent of this frame's verb.

    The verb must have an ARG1 already. Otherwise its subject could be the ARG1, as that of "arrive" is.
    """
    if frame.predicate_class != "verbs" or not any(argument.label == "ARG1" for argument in frame.arguments):
        return None
    verb = frame.predicate
    while tree.has_relation(verb, "conj") and _lacks_subject(tree, verb) and tree.parent(verb) is not None:
        verb = tree.parent(verb) or 0
    main = tree.parent(verb)
    if main is None or not _is_subject_controlled(tree, verb, main):
        return None
    subject = _acting_subject(tree, main)
    if subject is None or any(argument.start <= subject < argument.end for argument in frame.arguments):
        return None
    return participant(tree, [_phrase(tree, subject)])


def _lacks_subject(tree: Tree, verb: int) -> bool:
    """Return whether a verb is active and non-finite, and has no subject."""
    is_perfect = tree.child_forms(verb, "aux") == {"having"}
    is_active = tree.sentence.xpos[verb] in ("VBG", "VB") or is_perfect
    return is_active and not tree.children(verb, "nsubj", "csubj", "aux:pass")


def _is_subject_controlled(tree: Tree, verb: int, main: int) -> bool:
    if not tree.has_relation(verb, "advcl") or not _lacks_subject(tree, verb):
        return False
    markers = tree.child_forms(verb, "mark")
    if "to" in markers:  # In "sent Kim to buy milk", Kim buys it.
        return verb < main or len(markers) > 1 or not tree.children(main, "obj")
    if not markers:
        return verb < main and tree.forms[verb] not in _IMPERSONAL
    return not markers.isdisjoint(_SUBJECT_CONTROL)


def _acting_subject(tree: Tree, verb: int) -> int | None:
    """Return the subject of an active verb."""
    if tree.children(verb, "aux:pass", "nsubj:pass", "expl"):
        return None
    if subjects := tree.children(verb, "nsubj"):
        return subjects[0]
    parent = tree.parent(verb)
    if parent is None:
        return None
    if tree.has_relation(verb, "conj") or (
        tree.has_relation(verb, "xcomp") and not tree.children(parent, "obj", "iobj")
    ):
        return _acting_subject(tree, parent)
    return None


def _phrase(tree: Tree, subject: int) -> Span:
    return Span(tree.sentence, *tree.extent(subject), "ARG0")
