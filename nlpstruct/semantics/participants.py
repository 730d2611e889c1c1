"""Turning an argument into a participant: a phrase without its preposition, and a head word."""

from itertools import product
from typing import NamedTuple

from nlpstruct.document import Frame, Span
from nlpstruct.roles import split_label
from nlpstruct.semantics.tree import Tree
from nlpstruct.semantics.whole_names import whole_name

PARTICIPANT_ROLES = {"agent": "ARG0", "patient": "ARG1", "other": "ARG2"}

_RELATIVE_PRONOUNS = frozenset({"who", "whom", "which", "that"})
# In "some of the rebels", it is the rebels who act.
_QUANTIFIERS = frozenset(
    {"all", "any", "both", "each", "either", "neither", "none", "one", "some", "few", "several", "many"}
    | {"much", "more", "most", "half", "lot", "majority", "percent", "%", "dozen", "ten", "hundred"}
    | {"thousand", "million", "billion", "third", "quarter", "fifth"}
)
# "A number of people" are people, but it is "the number of people" that rises.
_INDEFINITE_QUANTIFIERS = frozenset({"number", "total", "couple", "handful"})
# Whoever is arrested "on suspicion of murder" is arrested for murder.
_GROUNDS = frozenset({("on", "suspicion", "of"), ("on", "charge", "of"), ("in", "connection", "with")})
_TYPES: dict[str | None, str] = {"PROPN": "name", "NOUN": "noun", "PRON": "pronoun", "DET": "pronoun"}
_POSSESSIVES = {
    "my": "I",
    "your": "you",
    "his": "he",
    "her": "she",
    "its": "it",
    "our": "we",
    "their": "they",
}
_QUOTES = frozenset("\"'“”‘’")
_SEPARATORS = frozenset({",", ";", ":", ".", "-", "--", "–", "—"})


class Participant(NamedTuple):
    """The phrase that fills a role.

    Attributes:
        pieces: the phrase, in several pieces if it is discontinuous.
        root: the highest word of the phrase in the tree.
        head: the word that says who or what it is. That is `root`, except in names and after quantifiers.
        type: "name", "noun", "pronoun", "clause" or "other".
    """

    pieces: list[Span]
    root: int
    head: int
    type: str

    @property
    def text(self) -> str:
        return " … ".join(" ".join(piece.text.split()) for piece in self.pieces)


def arguments_with_role(frame: Frame, role: str) -> list[Span]:
    """Return the arguments with a role. A reference such as "who" counts only if it has no antecedent."""
    for argument in frame.arguments:  # In "the man whose son left", it is the son.
        if argument.label == f"R-{role}" and argument.text.lower().startswith("whose "):
            return [argument]
    direct = [argument for argument in frame.arguments if argument.label == role]
    return direct or [argument for argument in frame.arguments if split_label(argument.label)[1] == role][:1]


def fillers_of(tree: Tree, frame: Frame, role: str) -> list[Participant]:
    return [participant(tree, argument.pieces) for argument in arguments_with_role(frame, role)]


def participant(tree: Tree, pieces: list[Span]) -> Participant:
    first, *rest = pieces
    root = _root(tree, first)
    if antecedent := _antecedent(tree, first, root):
        first, root = antecedent, _root(tree, antecedent)
    return _participant(tree, [_trimmed(tree, first, root), *rest], root)


def conjuncts(tree: Tree, whole: Participant) -> list[Participant]:
    """Split "rebels and soldiers" into its conjuncts. Clauses and names stay whole."""
    span = whole.pieces[0]
    first = whole.root
    if not tree.children(first, "conj"):
        first = _quantified(tree, first, span.end)
    name = whole_name(tree, first)
    after = name.end if name else first + 1
    others = [word for word in tree.children(first, "conj") if after <= word < span.end]
    if not others or whole.type == "clause":
        return [whole]
    roots = [first, *others]
    starts = [span.start]
    for previous, word in zip(roots, others, strict=False):
        starts.append(max(tree.extent(word)[0], previous + 1))
    parts = []
    for root, start, end in zip(roots, starts, [*starts[1:], span.end], strict=True):
        while start < root and (tree.has_relation(start, "cc") or tree.forms[start] in _SEPARATORS):
            start += 1
        while start < root and tree.has_relation(start, "fixed"):  # as well as
            start += 1
        part = Span(span.sentence, start, end, span.label, span.confidence)
        highest = whole.root if root == first else root
        parts.append(_participant(tree, [_trimmed(tree, part, highest)], highest))
    return parts


def head_lemma(tree: Tree, filler: Participant) -> str:
    """Return the lemma by which a participant is counted. A name such as "United States" stays whole."""
    sentence, head = tree.sentence, filler.head
    if sentence.upos[head] == "NUM":
        return tree.forms[head]
    start = head
    if sentence.upos[head] == "PROPN":
        while start > filler.pieces[0].start and _is_part_of_name(tree, start - 1, head):
            start -= 1
        while start - 2 >= filler.pieces[0].start and tree.forms[start - 1] == "-":  # Coca-Cola
            start -= 2
    if start < head:
        return " ".join(sentence.words[start : head + 1]).replace(" - ", "-")
    while sentence.xpos[start - 2 : start] == ["AFX", "HYPH"]:  # spaCy has split "co-founder".
        start -= 2
    return "".join(tree.forms[start:head]) + _POSSESSIVES.get(tree.forms[head], tree.lemma(head))


def _is_part_of_name(tree: Tree, word: int, head: int) -> bool:
    is_modifier = tree.has_relation(word, "compound", "amod") and word < (tree.parent(word) or 0) <= head
    is_proper = tree.sentence.upos[word] == "PROPN" or tree.sentence.xpos[word] in ("NNP", "NNPS")
    # A capital at the start of a sentence is no evidence.
    is_capitalised = tree.sentence.words[word][0].isupper() and (is_proper or word > 0)
    return is_modifier and is_capitalised and not tree.has_relation(head, "flat")


def _participant(tree: Tree, pieces: list[Span], root: int) -> Participant:
    span, upos = pieces[0], tree.sentence.upos
    head = _semantic_head(tree, root, span.end)
    has_clause_words = any(span.start <= c < span.end for c in tree.children(root, "cop", "nsubj", "mark"))
    is_clause = has_clause_words or upos[root] in ("VERB", "AUX")
    return Participant(pieces, root, head, "clause" if is_clause else _TYPES.get(upos[head], "other"))


def _root(tree: Tree, span: Span) -> int:
    """Return the span's highest word, or its last if there is no tree."""
    words = range(span.start, span.end)
    outermost = [
        word for word in words if tree.sentence.heads[word] is not None and tree.parent(word) not in words
    ]
    content = [
        word for word in outermost if not tree.has_relation(word, "punct", "case", "mark", "cc", "det")
    ]
    # Of several, the one that governs the most of the span.
    return max(content or outermost or [span.end - 1], key=lambda word: (_covered(tree, word, span), word))


def _covered(tree: Tree, word: int, span: Span) -> int:
    start, end = tree.extent(word)
    return min(end, span.end) - max(start, span.start)


def _quantified(tree: Tree, word: int, end: int) -> int:
    """Return "rebels" for the head of "some of the rebels", and any other word itself."""
    lemma = tree.lemma(word).lower()
    is_quantifier = lemma in _QUANTIFIERS or tree.sentence.upos[word] == "NUM"
    if lemma in _INDEFINITE_QUANTIFIERS:
        is_quantifier = "a" in tree.child_forms(word, "det")
    for child in tree.children(word, "nmod", "obl"):
        if word < child < end:
            prepositions = tree.child_forms(child, "case")
            phrases = product(tree.child_forms(word, "case"), [lemma], prepositions)
            if (is_quantifier and "of" in prepositions) or not _GROUNDS.isdisjoint(phrases):
                return _quantified(tree, child, end)
    return word


def _semantic_head(tree: Tree, root: int, end: int) -> int:
    word = _quantified(tree, root, end)
    # Universal Dependencies heads "Mr. John Smith" by its first word.
    names = [c for c in tree.children(word, "flat") if c < end and tree.sentence.upos[c] == "PROPN"]
    return max([word, *names])


def _antecedent(tree: Tree, span: Span, word: int) -> Span | None:
    """Return the noun phrase that a relative pronoun stands for, or None if the word is not one."""
    if tree.forms[word] not in _RELATIVE_PRONOUNS or tree.sentence.xpos[word] == "DT":
        return None
    clause = tree.parent(word)
    while clause is not None and tree.has_relation(clause, "xcomp", "conj"):
        clause = tree.parent(clause)
    if clause is None or not tree.has_relation(clause, "acl:relcl"):
        return None
    noun = tree.parent(clause)
    if noun is None or noun > word:
        return None
    modifiers = tree.children(noun, "det", "amod", "compound", "nummod", "nmod", "flat")
    extents = [tree.extent(modifier) for modifier in modifiers if modifier < word]
    starts, ends = zip((noun, noun + 1), *extents, strict=True)
    return Span(span.sentence, min(starts), max(ends), span.label, span.confidence)


def _trimmed(tree: Tree, span: Span, root: int) -> Span:
    """Remove the preposition, a possessive ending, and stray punctuation."""
    start, end = span.start, span.end
    while start < root and (tree.forms[start] in _SEPARATORS or _is_preposition(tree, start, root, span)):
        start += 1
    while end - 1 > root and (tree.forms[end - 1] in _SEPARATORS or tree.sentence.xpos[end - 1] == "POS"):
        end -= 1
    quotes = [word for word in range(start, end) if tree.forms[word] in _QUOTES and word != root]
    if quotes in ([start], [end - 1], [start, end - 1]) and tree.sentence.xpos[quotes[0]] != "POS":
        start, end = start + (start in quotes), end - (end - 1 in quotes)
    return Span(span.sentence, start, end, span.label, span.confidence)


def _is_preposition(tree: Tree, word: int, root: int, span: Span) -> bool:
    sentence, parent = tree.sentence, tree.parent(word)
    if parent is None:
        return sentence.upos[word] == "ADP" or (
            not sentence.upos[word] and sentence.xpos[word] in ("IN", "TO")
        )
    if tree.has_relation(word, "fixed"):  # because of
        return tree.has_relation(parent, "case")
    if tree.has_relation(word, "mark"):  # from leaving
        return sentence.xpos[root] == "VBG" and not tree.children(root, "aux") and tree.forms[word] != "that"
    is_clause = any(span.start <= copula < span.end for copula in tree.children(root, "cop"))
    return tree.has_relation(word, "case") and not is_clause and not opens_modifier(tree, word, root)


def opens_modifier(tree: Tree, preposition: int, root: int) -> bool:
    """Return whether a preposition belongs to a phrase before the root, as in "at least six people"."""
    parent = tree.parent(preposition)
    return parent is not None and preposition < parent < root and not tree.has_relation(parent, "compound")
