"""Reported speech with the speaker last, derived by rules. It is common in news, but rare in EWT."""

from collections.abc import Iterator, Sequence

from nlpstruct.document import ROOT, Sentence
from nlpstruct.editing import copy_annotation

_SPEECH_VERBS = frozenset(
    {"say", "add", "explain", "write", "note", "report", "warn", "claim", "state", "insist"}
)
_MARKS = {"open": ('"', "``"), "close": ('"', "''"), "comma": (",", ","), "stop": (".", ".")}

_Item = int | str
"""The index of a word in the original sentence, or a key of `_MARKS`."""


def speaker_last(sentence: Sentence) -> Iterator[Sentence]:
    """Turn `Kim said that it rained.` into `"It rained," said Kim.` and `It rained, Kim said.`"""
    if sentence.frames is None or sentence.chunks is None or ROOT not in sentence.heads:
        return
    verb = sentence.heads.index(ROOT)
    children = {sentence.deprels[i]: i for i, head in enumerate(sentence.heads) if head == verb}
    if (
        sentence.lemmas[verb] not in _SPEECH_VERBS
        or "aux" in children
        or not {"nsubj", "ccomp"} <= set(children)
    ):
        return
    speaker, clause = (_subtree_words(sentence, children[relation]) for relation in ("nsubj", "ccomp"))
    if sentence.words[clause[0]].lower() == "that" and sentence.upos[clause[0]] == "SCONJ":
        clause = clause[1:]
    direct, inverted = [*speaker, verb], [verb, *speaker]
    can_invert = sentence.upos[children["nsubj"]] != "PRON"
    orders: list[list[_Item]] = [
        ["open", *clause, "comma", "close", *(inverted if can_invert else direct), "stop"],
        [*clause, "comma", *(inverted if can_invert and len(clause) % 2 else direct), "stop"],
    ]
    for order in orders:
        kept = {i for i in order if isinstance(i, int)}
        if all(sentence.heads[i] in kept for i in kept - {verb}):
            yield _reorder(sentence, order, verb, children["ccomp"])


def _subtree_words(sentence: Sentence, top: int) -> list[int]:
    """Return the words in the subtree of `top`, without quotation marks or punctuation at the edges."""
    words = {top}
    while more := {i for i, head in enumerate(sentence.heads) if head in words} - words:
        words |= more
    content = [i for i in words if sentence.upos[i] != "PUNCT"] or [top]
    return [
        i for i in sorted(words) if min(content) <= i <= max(content) and sentence.xpos[i] not in ("``", "''")
    ]


def _reorder(old: Sentence, order: Sequence[_Item], verb: int, clause: int) -> Sentence:
    positions = {item: i for i, item in enumerate(order) if isinstance(item, int)}
    words = [old.words[item] if isinstance(item, int) else _MARKS[item][0] for item in order]
    for origin, i in positions.items():
        if i == min(positions.values()):
            words[i] = words[i][0].upper() + words[i][1:]
        elif (
            words[i].istitle()
            and old.upos[origin] in ("DET", "PRON")
            and words[i] != "I"
            and i > positions[clause]
        ):
            words[i] = words[i].lower()
    text = ""
    for i, (word, item) in enumerate(zip(words, order, strict=True)):
        previous = order[i - 1] if i else "open"
        no_space = (
            isinstance(item, int)
            and previous == item - 1
            and old.offsets[item - 1][1] == old.offsets[item][0]
        )
        text += word if no_space or previous == "open" or isinstance(item, str) else " " + word
    new = Sentence(words, text, id=f"{old.id}-{'quoted' if order[0] == 'open' else 'fronted'}")
    copy_annotation(old, new, positions)
    for i, item in enumerate(order):
        if isinstance(item, str):
            new.lemmas[i], new.xpos[i] = _MARKS[item]
            new.upos[i], new.feats[i], new.deprels[i] = "PUNCT", "", "punct"
            new.heads[i] = positions[verb if item == "stop" else clause]
    return new
