"""The patterns of `nlpstruct search`, such as "attack.01 ARG0=rebel ARGM-TMP"."""

from collections.abc import Sequence
from dataclasses import dataclass

from nlpstruct.document import Frame
from nlpstruct.errors import UsageError
from nlpstruct.semantics.participants import Participant, head_lemma
from nlpstruct.semantics.tree import Tree

PARTICIPANT_ROLES = {"agent": "ARG0", "patient": "ARG1", "other": "ARG2"}
CIRCUMSTANCE_ROLES = {"time": "ARGM-TMP", "place": "ARGM-LOC"}

_EXAMPLE = "as in 'attack.01 ARG0=rebel'"


@dataclass(frozen=True)
class Pattern:
    """The lemmas or rolesets to find, and for each required role the head words that may fill it.

    Words are in lower case, and an empty set matches anything.
    """

    predicates: frozenset[str] = frozenset()
    roles: tuple[tuple[str, frozenset[str]], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        terms = text.split()
        if not terms:
            raise UsageError(f"the pattern is empty; give a lemma, a roleset or *, {_EXAMPLE}")
        predicate: list[str] = []
        while terms and "=" not in terms[0] and not _is_label(terms[0], is_first=not predicate):
            predicate.append(terms.pop(0))
        roles = []
        for term in terms:
            label, equals, heads = term.partition("=")
            if not _is_label(label, is_first=False) or (equals and not heads):
                raise UsageError(f"in the pattern, {term!r} should be LABEL or LABEL=lemma, {_EXAMPLE}")
            label = (PARTICIPANT_ROLES | CIRCUMSTANCE_ROLES).get(label.lower(), label.upper())
            roles.append((label, _alternatives(heads)))
        return cls(_alternatives("_".join(predicate)), tuple(roles))

    def matches_predicate(self, frame: Frame) -> bool:
        """A verb's lemma matches without its particle too, so "give" also finds "give up"."""
        if not self.predicates:
            return True
        roleset = frame.roleset or ""
        lemma = frame.sentence.lemmas[frame.predicate] or frame.text
        names = (roleset, frame.lemma, lemma, frame.text)
        return any(name.lower().replace(" ", "_") in self.predicates for name in names)

    def matches_role(self, tree: Tree, label: str, fillers: Sequence[Participant]) -> bool:
        words = set()
        for filler in fillers:
            words.add(head_lemma(tree, filler).lower().replace(" ", "_"))
            for word in (filler.root, filler.head, *tree.children(filler.root, "flat")):
                words |= {tree.lemma(word).lower(), tree.forms[word]}
        required = (heads for role, heads in self.roles if role == label)
        return all(heads & words if heads else fillers for heads in required)


def _is_label(term: str, is_first: bool) -> bool:
    """Role labels are in capitals, but so may the first word be, as in "NATO"."""
    if term.upper().startswith("ARGM-") or (term[:3].upper() == "ARG" and term[3:].isdecimal()):
        return True
    return not is_first and (term.isupper() or term in PARTICIPANT_ROLES or term in CIRCUMSTANCE_ROLES)


def _alternatives(text: str) -> frozenset[str]:
    return frozenset() if text == "*" else frozenset(filter(None, text.lower().split("|")))
