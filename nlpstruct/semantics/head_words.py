"""Converting arguments between spans and head words, through the dependency tree."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from nlpstruct.document import ROOT, Frame, Sentence, Span
from nlpstruct.errors import InputError, UsageError

_AUXILIARY = frozenset({"cop", "aux"})
_OF_THE_CLAUSE = _AUXILIARY | {"nsubj", "csubj", "expl", "mark", "cc", "advcl", "parataxis", "discourse"}
"""In Universal Dependencies, these dependents of a copula's complement belong to the whole clause."""


def _arguments(sentences: Iterable[Sentence]) -> Iterator[Span]:
    return (span for sentence in sentences for frame in sentence.frames or () for span in frame.arguments)


def has_head_words(sentences: Iterable[Sentence]) -> bool:
    """Return whether the arguments of these sentences are annotated by their head words."""
    return any(argument.head_word is not None for argument in _arguments(sentences))


def is_only_head_word(argument: Span) -> bool:
    """Return whether an argument is a head word without a wider span."""
    return argument.head_word is not None and argument.end - argument.start == 1


def head_of(argument: Span) -> int:
    """Return the argument's head word: the annotated one, or else its highest word in the tree."""
    if argument.head_word is not None:
        return argument.head_word
    if argument.end - argument.start == 1:
        return argument.start
    if (head := argument.head) is None:
        cause = f"finding the head of {argument.text!r} needs a tree; `nlpstruct tag --keep srl` adds one"
        raise InputError(cause, argument.sentence.source, argument.sentence.line)
    return head.i


def to_heads(sentence: Sentence) -> None:
    """Reduce each argument to its head word."""
    for argument in _arguments([sentence]):
        argument.head_word = argument.start = head_of(argument)
        argument.end = argument.start + 1


def with_heads(sentence: Sentence) -> Sentence:
    """Return a copy in which each argument is its head word."""
    copy = sentence.copy()
    to_heads(copy)
    return copy


def to_spans(sentence: Sentence) -> None:
    """Give each argument that is only a head word its phrase, and forget the head words.

    Spans cannot overlap, so the roles of the predicate itself and a word's further roles are dropped.
    """
    for frame in sentence.frames or ():
        if any(argument.head_word is not None for argument in frame.arguments):
            _widen(frame)


CONVERSIONS: Mapping[str, Callable[[Sentence], None]] = {"heads": to_heads, "spans": to_spans}


def check_conversion(name: str | None) -> None:
    if name is not None and name not in CONVERSIONS:
        raise UsageError(f"unknown kind of arguments {name!r}: choose from {', '.join(CONVERSIONS)}")


def _widen(frame: Frame) -> None:
    sentence, taken, kept = frame.sentence, set(frame.predicate_tokens), []
    for argument in frame.arguments:
        if taken.isdisjoint(words := range(argument.start, argument.end)):
            taken.update(words)
            kept.append(argument)
    for argument in kept:
        if is_only_head_word(argument):
            if None in sentence.heads:
                cause = "finding the arguments' spans needs a tree; `nlpstruct tag --keep srl` adds one"
                raise InputError(cause, sentence.source, sentence.line)
            argument.start, argument.end = _phrase(frame, argument.start, taken)
            taken.update(range(argument.start, argument.end))
        argument.head_word = None
    frame.arguments = kept


def _phrase(frame: Frame, head: int, taken: set[int]) -> tuple[int, int]:
    """Return the words around `head` that descend from it, without the branches that lead to `taken`."""
    heads, relations = frame.sentence.heads, [(r or "").partition(":")[0] for r in frame.sentence.deprels]

    def branch(word: int) -> int | None:
        """Return the dependent of `head` that the word descends from."""
        while (above := heads[word]) is not None and above not in (ROOT, head):
            word = above
        return word if above == head else None

    excluded = {None, *map(branch, taken)}
    if heads[frame.predicate] == head and relations[frame.predicate] in _AUXILIARY:
        for word, relation in enumerate(relations):
            if relation in _OF_THE_CLAUSE or (relation == "conj" and frame.sentence.upos[word] == "VERB"):
                excluded.add(word)
    elif branch(frame.predicate) is not None:  # As in "with [the man] who left".
        excluded.update(word for word, relation in enumerate(relations) if relation == "case")
    start, end = head, head + 1
    while start > 0 and branch(start - 1) not in excluded:
        start -= 1
    while end < len(heads) and branch(end) not in excluded:
        end += 1
    while start < head and relations[start] in ("punct", "P", "cc"):
        start += 1
    while end - 1 > head and relations[end - 1] in ("punct", "P") and not _closes(frame.sentence, start, end):
        end -= 1
    return start, end


def _closes(sentence: Sentence, start: int, end: int) -> bool:
    """Return whether the last of these words closes a bracket or a quotation that opens among them."""
    *inner, last = sentence.words[start:end]
    opening = {")": "(", "]": "[", "”": "“", "»": "«"}.get(last)
    return opening in inner or (last == '"' and inner.count('"') % 2 == 1)
