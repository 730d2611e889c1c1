"""The CoNLL score of coreference, and how well pronouns are resolved."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from nlpstruct.document import ROOT, Mention, Sentence
from nlpstruct.metrics.alignment import Alignment, Side
from nlpstruct.metrics.confidence import Judged
from nlpstruct.metrics.counts import Counts, summarise, tally
from nlpstruct.metrics.report import Corpus, Metric
from nlpstruct.semantics.pronouns import THIRD_PERSON, subject_form

Cluster = frozenset[Hashable]


class _Placed(NamedTuple):
    """A mention, with positions that are comparable between the gold and the system's text.

    Attributes:
        sentence: the number of the gold sentence in which it starts.
        chain: the numbers of its document and of its chain.
        head: the position of its head, if either side has a tree.
    """

    mention: Mention
    sentence: int
    chain: tuple[int, int]
    span: tuple[float, float]
    head: float | None
    pronoun: str | None


class CoreferenceMetric(Metric):
    """MUC, B³ and CEAF-e on exact spans, their mean `conll`, the same mean by heads, and `pronouns`."""

    def counts(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Counts]:
        return {"pronouns": _Comparison(gold, system).pronoun_counts()}

    def scores(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Any]:
        comparison = _Comparison(gold, system)
        exact, by_heads = (cluster_scores(*comparison.clusters(by_head)) for by_head in (False, True))
        return {
            "conll": fmean(scores["f1"] for scores in exact.values()),
            "conll_by_heads": fmean(scores["f1"] for scores in by_heads.values()),
            **exact,
            "pronouns": summarise(comparison.pronoun_counts()),
        }

    def details(self, gold: Corpus, system: Corpus) -> dict[str, float]:
        return {"CoNLL": self.scores(gold, system)["conll"]}

    def can_score(self, gold: Corpus) -> bool:
        return any(sentence.mentions for sentence in gold)


def judge_pronouns(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Judged:
    """Judge the referent of each third-person pronoun that has one."""
    judged = _Comparison(gold, system).resolved_pronouns()
    return [(p.mention.confidence, right) for p, right in judged if p.mention.confidence is not None]


class _Comparison:
    def __init__(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> None:
        self._sentences, self._alignment = gold, Alignment(gold, system)
        sides = self._alignment.gold, self._alignment.system
        gold_depths, system_depths = map(_depths, sides)
        self.gold = list(self._placed(sides[0], system_depths | gold_depths))
        self.system = list(self._placed(sides[1], gold_depths | system_depths))
        self._by_head = self._match(by_head=True)

    def _placed(self, side: Side, depths: dict[float, int]) -> Iterator[_Placed]:
        document = 0
        for sentence, first in side:
            document += sentence.new_document
            for mention in sentence.mentions or ():
                start, end = first + mention.start, first + mention.end
                number = self._alignment.sentence_index(side, start)
                if self._sentences[number].mentions is None:
                    continue
                attached = [position for position in side.positions[start:end] if position in depths]
                head = min(attached, key=depths.__getitem__, default=None)
                if mention.head_word is not None:
                    head = side.positions[first + mention.head_word]
                pronoun = subject_form(side.words[start]) if end - start == 1 else None
                yield _Placed(
                    mention, number, (document, mention.chain), side.place(start, end), head, pronoun
                )

    def _match(self, by_head: bool) -> dict[int, int]:
        """Pair system mentions with gold ones of the same span, or else the nearest of the same head."""
        places: dict[Hashable, list[int]] = defaultdict(list)
        for number, expected in enumerate(self.gold):
            places[expected.span].append(number)
            if by_head and expected.head is not None:
                places[expected.head].append(number)
        pairs = sorted(
            (abs(found.span[0] - self.gold[g].span[0]) + abs(found.span[1] - self.gold[g].span[1]), s, g)
            for s, found in enumerate(self.system)
            for g in (*places.get(found.span, ()), *places.get(found.head, ()))
        )
        matched: dict[int, int] = {}
        taken = set()
        for _, s, g in pairs:
            if s not in matched and g not in taken:
                matched[s] = g
                taken.add(g)
        return matched

    def clusters(self, by_head: bool) -> tuple[list[Cluster], list[Cluster]]:
        """Return both sides' chains of two or more. Partial gold says nothing of a chain that it lacks."""
        matched = self._by_head if by_head else self._match(by_head=False)
        gold, system, counted = defaultdict(list), defaultdict(list), set()
        for number, expected in enumerate(self.gold):
            gold[expected.chain].append(number)
        for number, found in enumerate(self.system):
            system[found.chain].append(matched.get(number, -1 - number))
            if number in matched or not self._sentences[found.sentence].partial_mentions:
                counted.add(found.chain)
        return (
            [frozenset(members) for members in gold.values() if len(members) > 1],
            [
                frozenset(members)
                for chain, members in system.items()
                if len(members) > 1 and chain in counted
            ],
        )

    def resolved_pronouns(self) -> Iterator[tuple[_Placed, bool]]:
        """Yield each third-person pronoun that the system gave a referent, and whether that is in its chain.

        A system that writes no referents gives each pronoun the first noun phrase of its chain.
        """
        nouns = defaultdict(list)
        for number, found in enumerate(self.system):
            if not found.pronoun:
                nouns[found.chain].append(number)
        has_referents = any(found.mention.referent for found in self.system)
        for number, found in enumerate(self.system):
            referent = found.mention.referent
            if found.pronoun not in THIRD_PERSON or (has_referents and not referent):
                continue
            named = (
                n for n in nouns[found.chain] if not referent or referent.text in self.system[n].mention.text
            )
            if (noun := next(named, None)) is None and not referent:
                continue
            own, other = (
                self.gold[self._by_head[n]].chain if n in self._by_head else None for n in (number, noun)
            )
            if own or other or not self._sentences[found.sentence].partial_mentions:
                yield found, own is not None and own == other

    def pronoun_counts(self) -> Counts:
        """The gold pronouns are those of the third person whose chain has a mention that is no pronoun."""
        named = {expected.chain for expected in self.gold if not expected.pronoun}
        gold = [m.sentence for m in self.gold if m.pronoun in THIRD_PERSON and m.chain in named]
        resolved = list(self.resolved_pronouns())
        correct = [found.sentence for found, is_right in resolved if is_right]
        return tally(len(self._sentences), correct, gold, [found.sentence for found, _ in resolved])


def _depths(side: Side) -> dict[float, int]:
    """Return the depth in its tree of each word that has a head, by the word's position."""
    depths = {}
    for sentence, first in side:
        for word, head in enumerate(sentence.heads):
            if head is not None:
                depth = len(sentence) if sentence.deprels[word] == "punct" else 0
                while head is not None and head != ROOT:
                    depth, head = depth + 1, sentence.heads[head]
                depths[side.positions[first + word]] = depth
    return depths


def cluster_scores(gold: Sequence[Cluster], system: Sequence[Cluster]) -> dict[str, dict[str, float]]:
    """Return MUC, B³ and CEAF-e, as Pradhan et al. (2014) define them for predicted mentions."""
    import networkx

    owners = {mention: number for number, cluster in enumerate(system) for mention in cluster}
    shared = Counter((g, owners[m]) for g, cluster in enumerate(gold) for m in cluster if m in owners)
    graph: networkx.Graph[int] = networkx.Graph()
    for (g, s), count in shared.items():
        graph.add_edge(g, -1 - s, weight=2 * count / (len(gold[g]) + len(system[s])))
    similarity = sum(
        graph.edges[edge]["weight"]
        for component in networkx.connected_components(graph)
        for edge in networkx.max_weight_matching(graph.subgraph(component).copy())
    )
    links = sum(count - 1 for count in shared.values())
    sizes = sum(map(len, gold)), sum(map(len, system))
    return {
        "muc": _f1(links, sizes[0] - len(gold), links, sizes[1] - len(system)),
        "b_cubed": _f1(
            sum(count**2 / len(gold[g]) for (g, _), count in shared.items()),
            sizes[0],
            sum(count**2 / len(system[s]) for (_, s), count in shared.items()),
            sizes[1],
        ),
        "ceaf_e": _f1(similarity, len(gold), similarity, len(system)),
    }


def _f1(found: float, in_gold: int, right: float, in_system: int) -> dict[str, float]:
    recall, precision = 100 * found / max(in_gold, 1), 100 * right / max(in_system, 1)
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "f1": f1}
