"""Keys: what to count a participant by."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from nlpstruct.document import Mention, Span
from nlpstruct.semantics.names import Name, NameIndex, plain_words
from nlpstruct.semantics.participants import Participant, conjuncts, head_lemma, participant
from nlpstruct.semantics.pronouns import subject_form
from nlpstruct.semantics.tree import Tree
from nlpstruct.semantics.whole_names import is_personal, whole_name

_USUAL_NAMES = {
    **dict.fromkeys(["us", "usa", "united states", "united states of america"], "United States"),
    **dict.fromkeys(["uk", "britain", "great britain"], "United Kingdom"),
    **dict.fromkeys(["prc", "people s republic of china"], "China"),
    "russian federation": "Russia",
    "dprk": "North Korea",
    "uae": "United Arab Emirates",
    "ussr": "Soviet Union",
    "eu": "European Union",
    "un": "United Nations",
}
_DEFINITE = frozenset({"the", "this", "that", "these", "those"})
_MOST_CHAINS, _MOST_SPELLINGS = 5000, 100_000


class Key(NamedTuple):
    """A key as far as its own sentence tells.

    Attributes:
        entity: PER, ORG, LOC or "".
        name: the name by which its variants are found, if it is one.
        chain: the chain of mentions that may name it better.
    """

    text: str
    entity: str = ""
    name: Name | None = None
    chain: int | None = None


def key_of(tree: Tree, filler: Participant) -> Key:
    key = _own_key(tree, filler)
    may_refer = filler.type in ("pronoun", "name") or tree.child_forms(filler.head, "det") & _DEFINITE
    if not may_refer or filler.type == "clause" or tree.children(filler.root, "cop"):
        return key
    heads = (
        (filler.head, tree.parent(filler.head)) if tree.has_relation(filler.head, "flat") else (filler.head,)
    )
    mentions = [m for m in tree.sentence.mentions or () if (head := m.head) and head.i in heads]
    mention = min(mentions, key=lambda m: m.end - m.start, default=None)
    # A corpus's chains have neither referents nor confidences, and are all trusted.
    if mention and (mention.referent or mention.confidence is None):
        return key._replace(chain=mention.chain)
    return key


def noun_keys(tree: Tree) -> Iterator[Key]:
    """Yield the keys by which later sentences may be known: of the names, and of the chains' noun phrases."""
    end = 0
    for word in range(len(tree.sentence)):
        if word >= end and not tree.has_relation(
            word, "compound", "amod", "nmod:desc", "punct", "det", "case"
        ):
            key, end = _name_key(tree, word)
            if key:
                yield key
    for mention in tree.sentence.mentions or ():
        if not subject_form(mention.text):
            yield _mention_key(tree, mention)._replace(chain=mention.chain)


def _mention_key(tree: Tree, mention: Mention) -> Key:
    keys = [_own_key(tree, part) for part in conjuncts(tree, participant(tree, [mention]))]
    return keys[0] if len(keys) == 1 else Key(" and ".join(key.text for key in keys))


def _own_key(tree: Tree, filler: Participant) -> Key:
    head, span = filler.head, filler.pieces[0]
    if filler.type == "clause":
        return Key(head_lemma(tree, filler))
    if tree.forms[head : head + 2] in (["each", "other"], ["one", "another"]):
        return Key("each other")
    if is_amount(tree, head):
        parts = [
            head,
            *(w for c in tree.children(head, "nummod", "compound") for w in range(*tree.extent(c))),
        ]
        start, end = max(min(parts), span.start), min(max(parts) + 1, span.end)
        return Key(" ".join(Span(span.sentence, start, end, "").text.split()))
    # In "the mayor, Ola Berg", the name says more.
    appositions = [] if tree.children(head, "flat") or filler.type == "name" else tree.children(head, "appos")
    for word in (head, *appositions[:1]):
        if key := _name_key(tree, word)[0]:
            return key
    if filler.type == "pronoun" and (pronoun := subject_form(tree.forms[head])):
        return Key(pronoun)
    return Key(head_lemma(tree, filler))


def is_amount(tree: Tree, head: int) -> bool:
    return tree.tag(head) in ("$", "CD") or tree.forms[head] in ("%", "percent")


def _name_key(tree: Tree, word: int) -> tuple[Key | None, int]:
    """Return the key of the name that a word belongs to, and where the name ends."""
    span = whole_name(tree, word)
    if span is None:
        return None, word + 1
    text = usual_name(" ".join(span.text.split()))
    label = span.label or ("PER" if is_personal(tree, span.end - 1) else "")
    return Key(
        text, span.label, Name.of(text, label, "".join(tree.forms[span.start - 1 : span.start]))
    ), span.end


class KeyMemory:
    """Completes keys from what came before: in their document, and for the spelling in the whole input."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = {_spelling(variant): key for variant, key in aliases.items()}
        self._spellings: dict[str, str] = {}
        self.begin_document()

    def begin_document(self) -> None:
        self._chains: dict[int, Key] = {}
        self._names = NameIndex[Key]()

    def remember(self, keys: Iterable[Key]) -> None:
        for key in keys:
            if key.name and self._fullest(key) is key:
                self._names.add(key.name, key)
            if key.chain is not None:
                best = self._chains.get(key.chain)
                if best is None or _length(key) > _length(best):
                    best = key
                _store(self._chains, key.chain, best, _MOST_CHAINS)

    def resolve(self, key: Key) -> Key:
        if key.chain is not None and _length(referent := self._chains.get(key.chain, key)) >= _length(key):
            key = referent
        if key.name:
            fullest = self._fullest(key)
            spelling = _spelling(fullest.text)
            text = self._spellings.get(spelling, fullest.text)
            _store(self._spellings, spelling, text, _MOST_SPELLINGS)
            key = Key(text, fullest.entity or key.entity, fullest.name)
        return key._replace(text=self.alias(key.text))

    def alias(self, text: str) -> str:
        return self._aliases.get(_spelling(text), text) if self._aliases else text

    def _fullest(self, key: Key) -> Key:
        """Return the only fuller name of which this one is a variant, or else its own first occurrence."""
        assert key.name
        variants = [
            known for known in self._names.find(key.name) if known.name and key.name.is_variant_of(known.name)
        ]
        fuller = [known for known in variants if _length(known) > _length(key)]
        if len(fuller) == 1:
            return fuller[0]
        return next((known for known in variants if known.name and known.name.words == key.name.words), key)


def usual_name(text: str) -> str:
    """Return "United States" for "U.S.", and so on, or else the text itself."""
    return _USUAL_NAMES.get(_spelling(text), text)


def _length(key: Key) -> int:
    return len(key.name.words) if key.name else 0


def _spelling(text: str) -> str:
    return " ".join(plain_words(text)) or text


def _store(table: dict[Any, Any], key: object, value: object, limit: int) -> None:
    """Store a value as the latest, and forget the oldest one beyond the limit."""
    table.pop(key, None)
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
