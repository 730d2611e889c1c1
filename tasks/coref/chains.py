"""Joining the links of consecutive sentences into chains, and giving each mention its referent."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from nlpstruct.document import Mention, Referent, Sentence
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.semantics.names import Name, NameIndex

from .context import WINDOW, begins_text

_NOUN_LINK = 0.7
"""A noun phrase joins a chain only with this probability, since later pronouns inherit its doubt."""
_VARIANT = 0.97
"""The probability that a name means the only earlier one of which it is a variant."""


@dataclass(slots=True)
class Link:
    """All that is known of a mention before its chain is.

    Attributes:
        number: its turn among the candidates of its sentence.
        pronoun: its subject form, if it is a pronoun.
        phrase: the referent that it offers, if it is no pronoun.
        antecedents: the probability of each, by its distance in sentences and its number.
        given: its chain in the annotation that is kept.
    """

    number: int
    pronoun: str | None = None
    phrase: Referent | None = None
    name: Name | None = None
    antecedents: dict[tuple[int, int], float] = field(default_factory=dict)
    given: int | None = None


@dataclass(eq=False, slots=True)
class _Chain:
    number: int | None = None
    referent: Referent | None = None
    name: Name | None = None
    gender: str = ""

    def accepts(self, link: Link) -> bool:
        if link.name and self.name:
            return link.name.may_stand_for(self.name)
        gender = link.name.gender if link.name else link.pronoun
        return not self.gender or gender not in ("he", "she", "it", "they") or gender == self.gender


@dataclass(slots=True)
class _Member:
    """A mention's chain, and the probability that the mention means that chain's referent."""

    chain: _Chain
    support: float


class Chains:
    """The chains of the document that is being read. Only the window and the latest names are remembered."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._window: deque[dict[int, _Member]] = deque(maxlen=WINDOW + 1)
        self._names = NameIndex[_Chain]()
        self._given: dict[int, _Chain] = {}
        self._reserved: set[int] = set()
        self._count = 0

    def extend(self, sentences: Iterable[Sentence]) -> None:
        """Set the chain, the referent and the confidence of each mention that has a `link`."""
        unsure: list[tuple[Mention, Referent, float]] = []
        for sentence in sentences:
            if begins_text(sentence):
                self._window.clear()
                self._names = NameIndex()
            if sentence.new_document:
                self._given, self._reserved, self._count = {}, set(), 0
            if sentence.mentions is None:
                continue
            mentions = [mention for mention in sentence.mentions if mention.link]
            members: dict[int, _Member] = {}
            self._window.appendleft(members)
            for link in sorted((mention.link for mention in mentions), key=lambda link: link.number):
                members[link.number] = member = self._join(link)
                self._describe_chain(member, link)
            for mention in mentions:
                member = members[mention.link.number]
                mention.chain = self._number(member.chain)
                if mention.link.given is None:
                    mention.referent = mention.confidence = None
                    if member.chain.referent:
                        unsure.append((mention, member.chain.referent, member.support))
        confidences = self._calibration.curve([support for _, _, support in unsure]).tolist()
        for (mention, referent, _), confidence in zip(unsure, confidences, strict=True):
            mention.confidence = confidence
            if confidence >= self._calibration.threshold:
                mention.referent = referent

    def _join(self, link: Link) -> _Member:
        if link.given is not None:
            return _Member(self._given_chain(link.given), 1.0)
        if not link.antecedents and not link.name:
            return _Member(_Chain(), 1.0)
        # The probability of each antecedent passes on to that antecedent's own referent.
        linked: dict[_Chain, float] = defaultdict(float)
        supported: dict[_Chain, float] = defaultdict(float)
        for (distance, number), probability in link.antecedents.items():
            member = self._window[distance].get(number) if distance < len(self._window) else None
            if member and member.chain.accepts(link):
                linked[member.chain] += probability
                supported[member.chain] += probability * member.support
        best = max(linked, key=linked.__getitem__, default=None)
        needed = 1 - sum(link.antecedents.values()) if link.pronoun else _NOUN_LINK
        if best and linked[best] < needed:
            best = None
        if (
            link.name
            and (known := self._chain_named(link.name))
            and not (best and best.name and best is not known)
        ):
            return _Member(known, 1.0 if known.name and known.name.words == link.name.words else _VARIANT)
        return _Member(best, supported[best]) if best else _Member(_Chain(), 1.0)

    def _chain_named(self, name: Name) -> _Chain | None:
        """Return the chain that has this very name, or else the only one that has a variant of it."""
        variants = [
            chain for chain in self._names.find(name) if chain.name and name.is_variant_of(chain.name)
        ]
        same = [chain for chain in variants if chain.name and chain.name.words == name.words]
        return same[0] if same else variants[0] if len(variants) == 1 else None

    def _given_chain(self, number: int) -> _Chain:
        """A given chain keeps its number, unless a predicted one has taken that."""
        if number not in self._given:
            is_free = number > self._count or not self._count
            self._given[number] = _Chain(number if is_free else None)
            self._reserved.add(number)
        return self._given[number]

    def _describe_chain(self, member: _Member, link: Link) -> None:
        """Let a mention tell its chain's gender, and become its referent if it names the thing better."""
        chain, name = member.chain, link.name
        if link.pronoun in ("he", "she") and member.support > _NOUN_LINK:
            chain.gender = link.pronoun
        is_fuller = name and (chain.name is None or len(name.words) > len(chain.name.words))
        if link.phrase and (is_fuller or chain.referent is None):
            if member.support < 1:
                for other in (other for members in self._window for other in members.values()):
                    if other.chain is chain and other is not member:
                        other.support *= member.support
            chain.referent, chain.name, member.support = link.phrase, name, 1.0
        if name and chain.name:
            chain.gender = name.gender or chain.gender
            chain.name = chain.name._replace(gender=chain.name.gender or name.gender)
            self._names.add(chain.name, chain)

    def _number(self, chain: _Chain) -> int:
        """Return a chain's number, which it gets at its first mention."""
        if chain.number is None:
            self._count += 1
            while self._count in self._reserved:
                self._count += 1
            chain.number = self._count
        return chain.number
