"""The patterns of `nlpstruct search`, such as "attack.01 ARG0=rebel ARGM-TMP"."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from nlpstruct import roles
from nlpstruct.document import Frame
from nlpstruct.errors import UsageError
from nlpstruct.semantics.other_roles import CIRCUMSTANCE_ROLES, relation
from nlpstruct.semantics.participants import PARTICIPANT_ROLES, Participant, head_lemma
from nlpstruct.semantics.tree import Tree

logger = logging.getLogger(__name__)

_NAMED_ROLES = PARTICIPANT_ROLES | CIRCUMSTANCE_ROLES
_SPELLINGS = {"ARGO": "ARG0", "SUBJECT": "agent", "OBJECT": "patient"}
_SHORT_LABEL = re.compile(r"^A(?=[0-6]$|M-)")
_EXAMPLE = "as in 'attack.01 ARG0=rebel'"


@dataclass(frozen=True)
class Pattern:
    """The lemmas or rolesets to find, and for each required role the words or keys that may fill it.

    Words are in lower case, with `_` for a space, and an empty set matches anything.
    """

    predicates: frozenset[str] = frozenset()
    roles: tuple[tuple[str, frozenset[str]], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        terms = "|".join(map(str.strip, text.split("|"))).split()
        if not terms:
            raise UsageError(f"the pattern is empty; give a lemma, a roleset or *, {_EXAMPLE}")
        predicate: list[str] = []
        while terms and "=" not in terms[0] and not _is_label(terms[0], predicate):
            predicate.append(terms.pop(0))
        predicates = _alternatives("_".join(predicate))
        for name in predicates:
            if short := re.fullmatch(r"(.+)\.([0-9])", name):
                raise UsageError(f"in the pattern, write the roleset {name} as {short[1]}.0{short[2]}")
        return cls(predicates, tuple(map(_role, terms)))

    def matches_predicate(self, tree: Tree, frame: Frame) -> bool:
        """A verb's lemma matches without its particle too, so "give" also finds "give up"."""
        if not self.predicates:
            return True
        lemma = frame.sentence.lemmas[frame.predicate] or frame.text
        names = (frame.roleset or "", frame.lemma, lemma, frame.text, relation(tree, frame))
        return any(name.lower().replace(" ", "_") in self.predicates for name in names)

    def explain_no_match(self, labels: Collection[str]) -> None:
        """Raise `UsageError` if the pattern names what neither PropBank nor the input has, or give a hint.

        `labels` are those of the frames whose predicate matched, with `V` for the predicate itself.
        """
        for label, _ in self.roles:
            if roles.split_label(label)[1] not in roles.LABELS and label not in labels:
                raise UsageError(f"no such predicate has the role {label}; {_suggest_label(label, labels)}")
        if labels or not self.predicates:
            return
        lemmas = {roleset.rpartition(".")[0] for roleset in roles.rolesets()}
        for name in sorted(self.predicates - lemmas - roles.rolesets().keys()):
            if senses := [r for r in roles.rolesets() if r.rpartition(".")[0] == name.rpartition(".")[0]]:
                raise UsageError(f"there is no roleset {name}; choose from {', '.join(senses)}")
            if "_" in name and lemmas.issuperset(name.split("_")):
                logger.warning("no predicate is %r; for either word, write %s", name, name.replace("_", "|"))
            elif close := get_close_matches(name, lemmas, 1, 0.85):
                logger.warning("no predicate is %r; PropBank has %r", name, close[0])


def words_of(tree: Tree, fillers: Iterable[Participant]) -> set[str]:
    """Return the words by which a pattern finds these participants."""
    words = set()
    for filler in fillers:
        words.add(head_lemma(tree, filler).lower().replace(" ", "_"))
        for word in (filler.root, filler.head, *tree.children(filler.root, "flat")):
            words |= {tree.lemma(word).lower(), tree.forms[word]}
    return words


def _is_label(term: str, predicate: Sequence[str]) -> bool:
    """Role labels are in capitals, but so may a predicate be, as in "GIVE UP"."""
    if re.match(r"ARG(M-|[0-9AO]$)", _SHORT_LABEL.sub("ARG", term.upper())):
        return True
    return bool(predicate) and (term in _NAMED_ROLES or (term.isupper() and not predicate[0].isupper()))


def _role(term: str) -> tuple[str, frozenset[str]]:
    name, equals, heads = term.partition("=")
    label = _NAMED_ROLES.get(name.lower(), _SHORT_LABEL.sub("ARG", name.upper()))
    is_known = roles.split_label(label)[1] in roles.LABELS
    if label in _SPELLINGS or (label.startswith("ARG") and not is_known):
        raise UsageError(f"in the pattern, {name} is no role; {_suggest_label(label, ())}")
    if not (is_known or name.isupper()) or (equals and not heads):
        raise UsageError(
            f"in the pattern, {term!r} should be LABEL or LABEL=lemma, {_EXAMPLE}; "
            "join the words of a name with _, as in ARG0=Bank_of_America"
        )
    return label, _alternatives(heads)


def _suggest_label(label: str, labels: Iterable[str]) -> str:
    known = {name.upper(): name for name in (*roles.LABELS, *_NAMED_ROLES, *labels)}
    close = _SPELLINGS.get(label) or next(map(known.get, get_close_matches(label, known, 1)), None)
    return (
        f"write {close}"
        if close
        else f"the roles are ARG0, ARGM-TMP and so on, and {', '.join(_NAMED_ROLES)}"
    )


def _alternatives(text: str) -> frozenset[str]:
    if text == "*":
        return frozenset()
    if re.search(r"[^\W\d][,;]_?[^\W\d]", text):
        raise UsageError(f"in the pattern, separate alternatives with |, as in {re.sub('[,;]_?', '|', text)}")
    if "*" in text:
        raise UsageError(
            f"in the pattern, * must stand alone; a lemma such as {text.strip('*')} finds its forms"
        )
    return frozenset(filter(None, text.lower().split("|")))
