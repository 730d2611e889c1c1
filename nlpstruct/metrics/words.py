"""Tagging and attachment scores, equal to those of the CoNLL 2018 evaluator.

Each is the F1 over aligned words, which is plain accuracy where the words are the same.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from nlpstruct.document import ROOT, Sentence
from nlpstruct.metrics.alignment import Alignment, Side
from nlpstruct.metrics.counts import Counts, Item, Items, count_matches, summarise, tally

# The features that counted as universal in 2018. Later additions would make scores incomparable.
_UNIVERSAL_FEATURES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood",
    "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm",
    "Voice",
})  # fmt: skip

# For each word, what must agree besides its label (its head, or nothing), and the label.
_Labelled = Sequence[tuple[Hashable, str | None]]


def score_tagging(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float | None]:
    """Return F1 for `tokens`, `sentences`, `upos`, `xpos`, `feats` and `lemmas` (None if missing)."""
    counts = count_tagging(gold, system)
    return {name: None if part is None else summarise(part)["f1"] for name, part in counts.items()}


def score_parsing(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float]:
    """Return `uas` and `las`, with punctuation and without label subtypes. Heads need not form a tree."""
    return {name: summarise(part)["f1"] for name, part in count_parsing(gold, system).items()}


def count_tagging(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Counts | None]:
    """Return the counts behind `score_tagging`."""
    alignment = Alignment(gold, system)
    counts = {name: _count_column(alignment, name) for name in ("upos", "xpos", "feats", "lemmas")}
    counts["tokens"] = _count_units(alignment, lambda side: ((t.first, t.last) for t in side.tokens))
    counts["sentences"] = _count_units(alignment, lambda side: pairwise(side.starts))
    return counts


def count_parsing(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Counts]:
    """Return the counts behind `score_parsing`, ignoring gold words with no head (or, for LAS, label)."""
    alignment = Alignment(gold, system)
    gold_heads, system_heads = _heads(alignment.gold), _heads(alignment.system)
    gold_labels, system_labels = _relations(alignment.gold), _relations(alignment.system)
    known = [head is not None for head in gold_heads]
    labelled = [is_known and label is not None for is_known, label in zip(known, gold_labels, strict=True)]

    def attached(g: int, s: int) -> bool:
        head = system_heads[s]
        return head is not None and gold_heads[g] == (ROOT if head == ROOT else alignment.gold_word[head])

    return {
        "uas": _count_words(alignment, known, attached),
        "las": _count_words(
            alignment, labelled, lambda g, s: gold_labels[g] == system_labels[s] and attached(g, s)
        ),
    }


def tag_items(gold: Sequence[Sentence], system: Sequence[Sentence], column: str) -> Items:
    """Return the words behind the score of `upos` or `xpos`, labelled with their tags."""
    alignment = Alignment(gold, system)
    gold_tags, system_tags = (
        [(None, tag) for tag in _column(side, column)] for side in (alignment.gold, alignment.system)
    )
    return _word_items(alignment, _tagged(alignment.gold, column), gold_tags, system_tags)


def relation_items(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Items:
    """Return the arcs behind `las`, labelled with their relations."""
    alignment = Alignment(gold, system)
    heads = _heads(alignment.gold)
    predicted = [
        head if head is None or head == ROOT else alignment.gold_word[head]
        for head in _heads(alignment.system)
    ]
    return _word_items(
        alignment,
        [head is not None for head in heads],
        list(zip(heads, _relations(alignment.gold), strict=True)),
        list(zip(predicted, _relations(alignment.system), strict=True)),
    )


def _word_items(alignment: Alignment, known: list[bool], gold: _Labelled, system: _Labelled) -> Items:
    sentence_ids = [
        number for number, sentence in enumerate(alignment.gold.sentences) for _ in sentence.words
    ]
    expected = [
        Item(sentence_ids[g], (g, head), label or "_") for g, (head, label) in enumerate(gold) if known[g]
    ]
    annotated = {item.sentence for item in expected}
    predicted = [
        Item(sentence_id if g is None else sentence_ids[g], (g, head), label or "_")
        for g, sentence_id, (head, label) in zip(
            alignment.gold_word, alignment.gold_sentence, system, strict=True
        )
        if (sentence_id in annotated if g is None else known[g])
    ]
    return Items(expected, predicted)


def _count_column(alignment: Alignment, name: str) -> Counts | None:
    gold, system = _column(alignment.gold, name), _column(alignment.system, name)
    if not (any(gold) and any(system)):
        return None
    known = [True] * len(gold)
    if name == "lemmas":
        return _count_words(alignment, known, lambda g, s: gold[g] in (None, "_", system[s]))
    if name == "feats":
        # A sentence may well have no features, so here their absence does not mean "unknown".
        gold, system = list(map(_universal, gold)), list(map(_universal, system))
    else:
        known = _tagged(alignment.gold, name)
    return _count_words(alignment, known, lambda g, s: gold[g] == system[s])


def _count_words(alignment: Alignment, known: list[bool], agree: Callable[[int, int], bool]) -> Counts:
    """Count the aligned (gold, system) words that agree, among the gold words that are `known`."""
    sentences = alignment.gold.sentences
    sentence_ids = [number for number, sentence in enumerate(sentences) for _ in sentence.words]
    gold = [sentence_id for sentence_id, is_known in zip(sentence_ids, known, strict=True) if is_known]
    annotated = set(gold)
    correct, system = [], []
    for s, g in enumerate(alignment.gold_word):
        if g is None:
            if alignment.gold_sentence[s] in annotated:
                system.append(alignment.gold_sentence[s])
        elif known[g]:
            system.append(sentence_ids[g])
            if agree(g, s):
                correct.append(sentence_ids[g])
    return tally(len(sentences), correct, gold, system)


def _count_units(alignment: Alignment, units: Callable[[Side], Iterable[tuple[int, int]]]) -> Counts:
    """Count the tokens or sentences, given as ranges of words, that cover the same text."""
    gold, system = (
        [
            Item(alignment.sentence_index(side, start), side.place(start, end))
            for start, end in units(side)
            if start < end
        ]
        for side in (alignment.gold, alignment.system)
    )
    return count_matches(len(alignment.gold.sentences), gold, system)


def _column(side: Side, name: str) -> list[str | None]:
    return [value for sentence in side.sentences for value in getattr(sentence, name)]


def _tagged(side: Side, name: str) -> list[bool]:
    """Return, for each word, whether its sentence has this column."""
    return [flag for sentence in side.sentences for flag in [any(getattr(sentence, name))] * len(sentence)]


def _relations(side: Side) -> list[str | None]:
    return [label and label.partition(":")[0] for label in _column(side, "deprels")]


def _heads(side: Side) -> list[int | None]:
    """Return the heads as indices into the whole side, with None for a head outside its sentence."""
    return [
        head if head is None or head == ROOT else start + head if 0 <= head < len(sentence) else None
        for sentence, start in side
        for head in sentence.heads
    ]


@lru_cache(maxsize=4096)
def _universal(feats: str | None) -> str:
    pairs = (feats or "").split("|")
    return "|".join(sorted(pair for pair in pairs if pair.partition("=")[0] in _UNIVERSAL_FEATURES))
