"""The cells that hold a frame's preposition, its destination, and the roles that no other column has."""

import re

from nlpstruct import roles
from nlpstruct.document import Frame, Span
from nlpstruct.semantics.keys import is_amount
from nlpstruct.semantics.participants import PARTICIPANT_ROLES, opens_modifier, participant
from nlpstruct.semantics.tree import Tree

CIRCUMSTANCE_ROLES = {"time": "ARGM-TMP", "place": "ARGM-LOC"}

_IN_OTHER_COLUMNS = frozenset({*PARTICIPANT_ROLES.values(), *CIRCUMSTANCE_ROLES.values(), "ARGM-NEG"})
_TAKING_SIDES = frozenset(
    {
        "vote",
        "rule",
        "campaign",
        "argue",
        "fight",
        "protest",
        "demonstrate",
        "lobby",
        "march",
        "rally",
        "side",
    }
    | {"speak", "speak out", "testify", "play", "work", "decide", "stand"}
)
_TOWARDS = frozenset({"to", "into", "onto", "toward", "towards"})
_DESTINATION = re.compile(r"destination|end ?point|where put", re.IGNORECASE)
_PLACE = re.compile(r"location|place|path|goal|direction|sent.to|taken to|brought.to", re.IGNORECASE)


def relation(tree: Tree, frame: Frame) -> str:
    """Return the lemma with the preposition of a verb's ARG1, or with one that says whose side it takes."""
    is_verb = frame.predicate_class == "verbs"
    for argument in frame.arguments:
        preposition = _preposition(tree, argument)
        if not preposition or argument.label in ("ARG0", "ARGM-TMP") or argument.start < frame.predicate:
            continue
        takes_side = frame.lemma in _TAKING_SIDES and preposition in (
            "for",
            "with",
            "against",
            "in favour of",
        )
        if (takes_side and not argument.label.startswith("ARGM")) or (is_verb and preposition == "against"):
            return f"{frame.lemma} {preposition.replace('in favour of', 'for')}"
        is_object = is_verb and argument.label == "ARG1" and preposition != "by"
        if is_object and not opens_modifier(tree, argument.start, participant(tree, argument.pieces).root):
            return f"{frame.lemma} {preposition}"
    return frame.lemma


def destination(tree: Tree, frame: Frame) -> Span | None:
    """Return the argument that says where something goes."""
    if frame.predicate_class == "adjectives":
        return None
    for argument in frame.arguments:
        if argument.label == "ARG0" or argument.label.startswith(("R-", "C-")):
            continue
        description, is_towards = frame.describe(argument.label), _preposition(tree, argument) in _TOWARDS
        if argument.label in ("ARGM-GOL", "ARGM-DIR"):
            is_destination = is_towards or tree.forms[argument.start] in ("home", "abroad", "overseas")
        else:
            is_destination = bool(
                _DESTINATION.search(description) or (is_towards and _PLACE.search(description))
            )
        if is_destination:
            filler = participant(tree, argument.pieces)
            is_level = is_amount(tree, filler.root) or "amount" in frame.describe("ARG2")  # rose to a record
            if filler.type != "clause" and not is_level:
                return argument
    return None


def more_roles(frame: Frame, taken: Span | None) -> str:
    """Describe each argument that is neither `taken` nor in another column, as in "price paid: for $2"."""
    labels, cells = {argument.label for argument in frame.arguments}, []
    for argument in frame.arguments:
        prefix, role = roles.split_label(argument.label)
        if argument is not taken and role not in _IN_OTHER_COLUMNS and not (prefix and role in labels):
            description = frame.describe(role).lower() or roles.gloss(role, frame.functions) or role
            cells.append(f"{description}: {' … '.join(' '.join(p.text.split()) for p in argument.pieces)}")
    return " | ".join(cells)


def _preposition(tree: Tree, argument: Span) -> str:
    """Return the preposition that opens an argument. One that opens a clause with a subject is none."""
    first = argument.start
    if tree.forms[first : first + 3] in (["in", "favour", "of"], ["in", "favor", "of"]):
        return "in favour of"
    parent = tree.parent(first)
    if tree.has_relation(first, "mark"):
        is_preposition = parent is not None and tree.tag(parent) == "VBG" and not tree.children(parent, "aux")
    else:
        is_preposition = tree.has_relation(first, "case") or (parent is None and tree.tag(first) == "IN")
    return tree.forms[first] if is_preposition and argument.end - first > 1 else ""
