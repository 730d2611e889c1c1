"""Pairing each mention of a batch with its possible antecedents, and describing the pairs."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, offsets_of, owners_of
from nlpstruct.document import Sentence
from nlpstruct.scoring import Items, code, word_table
from nlpstruct.scoring.words import Memo

from .candidates import Candidate, Tree, find_candidates, match_mentions

MOST_ANTECEDENTS = 60
_ALONE, _UNKNOWN = -1, -2
"""In place of a chain: a candidate that is in none, and one of which that is not known."""
_STEPS = np.array([1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40, 60, 90])

COLUMNS = np.dtype(
    [
        *((name, np.int64) for name in ("sentence", "start", "end", "head", "word", "governor", "depth")),
        *((name, np.int64) for name in ("kind", "relation", "lemma", "text", "verb", "chain")),
        *(
            (name, np.bool_)
            for name in ("is_pronoun", "is_reflexive", "is_plural", "is_quoted", "is_speaker")
        ),
    ]
)
"""What is known of a candidate. Words are rows of the batch's table, and strings are their codes."""


def is_one_of(column: Indices, *values: str) -> Mask:
    found: Mask = reduce(or_, (column == code(value) for value in values))
    return found


def _gathered(columns: dict[str, Any], rows: Indices) -> dict[str, Any]:
    """Return some rows of the columns, each of which is gathered when it is first read."""
    return Memo(lambda name: columns[name].take(rows))


class Pairs:
    """A row for each choice of each mention in the examples. A mention's first choice is no antecedent.

    Attributes:
        trees, candidates: those of each example, and then of the other sentences in their contexts.
        offsets: the rows of each mention.
        mention, antecedent: each row's two candidates, as `COLUMNS`. In a first row, both are the mention.
        distances, numbers: how many sentences back each antecedent is, and which candidate it is there.
    """

    def __init__(self, examples: Sequence[Sentence]) -> None:
        earlier = {id(s): s for example in examples for s in example.context or ()}
        own = set(map(id, examples))
        others = [s for key, s in earlier.items() if key not in own]
        sentences = [*examples, *others] if others else examples
        self.table = word_table(sentences, "lemma", "tag", "deprel")
        self.trees = list(map(Tree, sentences))
        self.candidates = list(map(find_candidates, self.trees))
        self.starts = offsets_of(map(len, self.candidates))
        described = [row for place in range(len(sentences)) for row in self._describe(place)]
        records = np.array(described, COLUMNS)
        places = {id(sentence): place for place, sentence in enumerate(sentences)}
        windows = [[*(places[id(s)] for s in e.context or ()), place] for place, e in enumerate(examples)]
        mentions, antecedents, distances = self._all_pairs(windows)
        is_first = mentions == antecedents
        columns = {name: records[name].copy() for name in COLUMNS.names or ()}
        kept = is_first | _is_plausible(
            _gathered(columns, mentions), _gathered(columns, antecedents), distances
        )
        mentions, antecedents = mentions[kept], antecedents[kept]
        self.mention, self.antecedent = _gathered(columns, mentions), _gathered(columns, antecedents)
        self.is_first, self.distances = is_first[kept], distances[kept]
        self.numbers = antecedents - self.starts[self.antecedent["sentence"]]
        self.offsets = np.append(np.flatnonzero(self.is_first), len(self.is_first))

    def _describe(self, place: int) -> list[tuple[Any, ...]]:
        tree, base = self.trees[place], int(self.table.offsets[place])
        sentence, matched = tree.sentence, match_mentions(tree, self.candidates[place])
        unlisted = _UNKNOWN if sentence.mentions is None or sentence.partial_mentions else _ALONE

        def describe(number: int, c: Candidate) -> tuple[Any, ...]:
            verb = sentence.lemmas[c.governor] if c.governor >= 0 else None
            lemma = c.kind if c.is_pronoun else sentence.lemmas[c.word] or sentence.words[c.word]
            text = " ".join(sentence.words[c.start : c.end]).lower()
            return (
                *(place, base + c.start, base + c.end, base + c.head, base + c.word),
                *(base + c.governor if c.governor >= 0 else -1, min(tree.depths[c.head], 5)),
                *(code(c.kind), code(c.relation), code(lemma.lower()), code(text), code(verb)),
                matched[number].chain if number in matched else unlisted,
                *(
                    c.is_pronoun,
                    c.is_pronoun and "sel" in text,
                    c.is_plural,
                    c.is_quoted,
                    c.is_speaker,
                ),
            )

        return [describe(number, candidate) for number, candidate in enumerate(self.candidates[place])]

    def _all_pairs(self, windows: list[list[int]]) -> tuple[Indices, Indices, Indices]:
        """Pair each candidate of each window's last sentence with itself, and then with the nearest ones."""
        places = np.array([place for window in windows for place in reversed(window)], np.int64)
        bounds = offsets_of(map(len, windows))
        sizes = self.starts[places + 1] - self.starts[places]
        # Each window's candidates, from its last one backwards.
        firsts = offsets_of(sizes.tolist())
        listed = owners_of(firsts)
        nearest = self.starts[places + 1][listed] - 1 - (np.arange(len(listed)) - firsts[listed])
        sentences_back = (np.arange(len(places)) - bounds[owners_of(bounds)])[listed]
        examples = owners_of(self.starts[: len(windows) + 1])
        turns = firsts[bounds[examples]] + self.starts[examples + 1] - 1 - np.arange(len(examples))
        counts = np.minimum(firsts[bounds[examples + 1]] - turns, MOST_ANTECEDENTS + 1)
        mentions = np.arange(len(examples)).repeat(counts)
        choices = np.arange(len(mentions)) + (turns - counts.cumsum() + counts)[mentions]
        return mentions, nearest[choices], sentences_back[choices]

    @cached_property
    def owners(self) -> Indices:
        """The mention of each row."""
        return owners_of(self.offsets)

    def compatible(self) -> Mask:
        """Return the choices that agree with the chains: any antecedent in the mention's, or else none."""
        chains = self.mention["chain"]
        agrees: Mask = (chains >= 0) & (chains == self.antecedent["chain"]) & ~self.is_first
        agrees[self.is_first] = ~self.has_any(agrees)
        agrees |= chains == _UNKNOWN
        return agrees

    def is_known(self) -> Mask:
        """Return for each mention whether the annotation says what it refers to."""
        known: Mask = self.mention["chain"][self.is_first] != _UNKNOWN
        return known

    def has_any(self, rows: Mask) -> Mask:
        """Return for each mention whether any of its rows is marked."""
        return np.bincount(self.owners, rows, len(self.offsets) - 1) > 0

    def _count_before(self, rows: Mask) -> Indices:
        """Count for each row the marked rows of its mention before it, which are the nearer antecedents."""
        totals: Indices = np.cumsum(rows) - rows
        counts: Indices = totals - totals[self.offsets[:-1]][self.owners]
        return counts

    def items(self, legal: Mask) -> Items:
        """Return the fields that the templates read. `legal` marks the rows that obey the constraints."""
        m, a, is_pair = self.mention, self.antecedent, ~self.is_first
        same_lemma = (m["lemma"] == a["lemma"]) & is_pair
        agrees = legal & is_pair & (m["is_plural"] == a["is_plural"])
        # Only rows of the same mention are compared, so that its batch has no effect on them.
        _, groups, sizes = np.unique(self.owners << 32 | a["lemma"], return_inverse=True, return_counts=True)
        of_pair = {
            "antecedent_kind": a["kind"],
            "antecedent_relation": a["relation"],
            "antecedent_depth": a["depth"],
            "antecedent_is_plural": a["is_plural"],
            "antecedent_is_quoted": a["is_quoted"],
            "antecedent_is_speaker": a["is_speaker"],
            "sentences": self.distances,
            "mentions": np.digitize(self._count_before(is_pair), _STEPS),
            "rivals": np.minimum(self._count_before(agrees), 6),
            "subjects": np.minimum(self._count_before(agrees & is_one_of(a["relation"], "nsubj")), 3),
            "frequency": np.minimum(sizes[groups], 5),
            "match": same_lemma + 2 * (m["text"] == a["text"]),
            "same_verb": m["verb"] == a["verb"],
            "syntax": _configuration(m, a),
            "legal": legal,
        }
        fields = {
            "mention": m["word"],
            "antecedent": np.where(is_pair, a["word"], -1),
            "kind": m["kind"],
            "relation": m["relation"],
            "is_plural": m["is_plural"],
            "is_quoted": m["is_quoted"],
            "is_speaker": m["is_speaker"],
            "is_repeated": self.has_any(same_lemma)[self.owners],
            "is_pair": is_pair,
        }
        return Items.of(self.table, fields | {name: np.where(is_pair, v, -1) for name, v in of_pair.items()})


def _configuration(m: Any, a: Any) -> Indices:
    """Return a bit for each way in which two mentions of a sentence may be related."""
    is_subject = is_one_of(a["relation"], "nsubj")
    ways = (
        m["governor"] == a["head"],
        a["governor"] == m["head"],
        (m["governor"] == a["governor"]) & (m["governor"] >= 0),
        (a["start"] <= m["start"]) & (m["end"] <= a["end"]),
        (m["sentence"] == a["sentence"]) & is_subject & (a["depth"] <= m["depth"]),
        (m["sentence"] == a["sentence"]) & (a["head"] > m["head"]),
    )
    bits: Indices = sum((way << bit for bit, way in enumerate(ways)), np.zeros(len(is_subject), np.int64))
    return bits


def _is_plausible(m: Any, a: Any, distances: Indices) -> Mask:
    """Prune the pairs that seldom corefer. A pronoun may have any antecedent."""
    is_linked = (m["governor"] == a["head"]) | (a["governor"] == m["head"])
    may_describe = is_one_of(m["kind"], "definite", "name") & (~a["is_pronoun"] | (distances == 0))
    plausible: Mask = m["is_pronoun"] | is_linked | may_describe | (m["lemma"] == a["lemma"])
    return plausible
