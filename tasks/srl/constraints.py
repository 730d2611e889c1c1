"""The constraints on one predicate's arguments (Punyakanok, Roth and Yih, 2008).

- Arguments do not overlap or embed each other or the predicate.
- A core role appears at most once.
- `R-X` needs an `X`, and `C-X` needs an earlier `X`.
- Of the numbered roles, only the roleset's own appear.

`role_constraints` declares the second and the third. A model does without those that its corpus does not
obey: see `relaxation`.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from nlpstruct.decoders.roles import role_constraints
from nlpstruct.document import Frame
from nlpstruct.semantics.head_words import is_only_head_word
from nlpstruct.structures import Rules

_NUMBERED = re.compile(r"(?:[RC]-)?(?:ARG|A)([0-9])(?:-DSP)?")


def numbered_role(label: str) -> str | None:
    """Return the role that a roleset must list to allow this label, such as ARG1 for R-ARG1."""
    match = _NUMBERED.fullmatch(label)
    return f"ARG{match[1]}" if match else None


def is_licensed(label: str, roles: Collection[str] | None) -> bool:
    """Return whether a roleset with these numbered roles (None if unknown) allows the label."""
    role = numbered_role(label)
    return role is None or roles is None or role in roles


def overlaps(frame: Frame) -> Iterator[str]:
    """A head word may have several roles, and may be the predicate."""
    spans = (a for a in frame.arguments if not is_only_head_word(a))
    arguments = sorted(spans, key=lambda argument: argument.start)
    for left, right in pairwise(arguments):
        if right.start < left.end:
            yield f"{left.label} and {right.label} overlap"
    for argument in arguments:
        if any(argument.start <= word < argument.end for word in frame.predicate_tokens):
            yield f"{argument.label} covers the predicate"


def violations(frame: Frame) -> Iterator[str]:
    yield from overlaps(frame)
    labels = [argument.label for argument in sorted(frame.arguments, key=lambda argument: argument.start)]
    for label in labels:
        if not is_licensed(label, frame.functions or None):
            yield f"the roleset has no {label}"
    used = dict.fromkeys(labels)
    yield from map(str, Rules(role_constraints(used)).broken(labels))
