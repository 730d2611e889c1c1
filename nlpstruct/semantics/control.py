"""Finding the understood agent of a clause such as "after selling the farm"."""

from nlpstruct.document import Frame, Span
from nlpstruct.semantics.negation import PREVENTING
from nlpstruct.semantics.participants import Participant, participant
from nlpstruct.semantics.tree import Tree

_OBJECT_CONTROL = {
    "of": {"accuse", "suspect", "convict", "acquit"},
    "with": {"charge", "credit"},
    "from": PREVENTING | {"discourage", "forbid"},
    "for": {
        "blame",
        "thank",
        "praise",
        "criticise",
        "criticize",
        "condemn",
        "punish",
        "fine",
        "arrest",
        "sue",
    }
    | {"jail", "sentence", "prosecute", "indict", "detain", "imprison", "ban", "suspend", "reward", "attack"},
}
"""For each marker, the verbs whose object is the agent, as in "thanked Ola for selling it"."""
_SUBJECT_CONTROL = frozenset(
    {"after", "before", "while", "when", "since", "upon", "by", "without", "despite", "besides", "instead"}
)
# In "Considering the costs, the plan failed", the plan considers nothing.
_IMPERSONAL = frozenset(
    {"assuming", "barring", "concerning", "considering", "excluding", "following", "including", "regarding"}
)


def understood_agent(tree: Tree, frame: Frame) -> Participant | None:
    """Return the main verb's subject or object, if it is the understood agent of this frame's verb."""
    if frame.predicate_class != "verbs":
        return None
    verb = frame.predicate
    while tree.has_relation(verb, "conj") and _lacks_subject(tree, verb) and tree.parent(verb) is not None:
        verb = tree.parent(verb) or 0
    main = tree.parent(verb)
    if main is None or not _lacks_subject(tree, verb):
        return None
    # Without an ARG1, the understood subject could be the ARG1 itself, as that of "arrive" is.
    has_patient = any(argument.label == "ARG1" for argument in frame.arguments)
    subject = None
    if any(tree.lemma(main).lower() in _OBJECT_CONTROL.get(m, ()) for m in tree.child_forms(verb, "mark")):
        if has_patient or frame.describe("ARG0"):
            subject = _acted_on(tree, main)
    elif has_patient and _is_subject_controlled(tree, verb, main):
        subject = _acting_subject(tree, main)
    if subject is None or any(argument.start <= subject < argument.end for argument in frame.arguments):
        return None
    return participant(tree, [_phrase(tree, subject, verb)])


def _lacks_subject(tree: Tree, verb: int) -> bool:
    """Return whether a verb is active and non-finite, and has no subject."""
    is_perfect = tree.child_forms(verb, "aux") == {"having"}
    is_active = tree.sentence.xpos[verb] in ("VBG", "VB") or is_perfect
    return is_active and not tree.children(verb, "nsubj", "csubj", "aux:pass")


def _is_subject_controlled(tree: Tree, verb: int, main: int) -> bool:
    if not tree.has_relation(verb, "advcl"):
        return False
    markers = tree.child_forms(verb, "mark")
    if "to" in markers:  # In "sent Kim to buy milk", Kim buys it.
        return verb < main or len(markers) > 1 or not tree.children(main, "obj")
    if not markers:
        return verb < main and tree.forms[verb] not in _IMPERSONAL
    return not markers.isdisjoint(_SUBJECT_CONTROL)


def _acted_on(tree: Tree, verb: int) -> int | None:
    """Return a verb's object, its passive subject, or the noun that it modifies as a participle."""
    if patients := tree.children(verb, "obj", "iobj", "nsubj:pass"):
        return patients[0]
    parent = tree.parent(verb)
    if parent is None or tree.tag(verb) != "VBN" or tree.children(verb, "nsubj"):
        return None
    if tree.has_relation(verb, "conj"):  # was arrested and charged with
        return next(iter(tree.children(parent, "nsubj:pass")), None)
    return parent if tree.has_relation(verb, "acl") else None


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


def _phrase(tree: Tree, subject: int, verb: int) -> Span:
    """Return the subject's subtree, up to any dependent that contains the verb."""
    start, end = tree.extent(subject)
    for child in tree.children(subject):
        if child > subject and tree.dominates(child, verb):
            end = max(tree.extent(child)[0], subject + 1)
    return Span(tree.sentence, start, end, "ARG0")
