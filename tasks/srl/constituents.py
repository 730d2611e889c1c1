"""Arguments that are constituents of a given phrase-structure tree, as in CoNLL-2005."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.document import Frame, Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.brackets import Tree, build_tree, read_brackets
from nlpstruct.scoring import Block, Head, Items, code, word_table

from . import features
from .arguments import Arguments
from .frames import BatchFrames

_PUNCTUATION = frozenset([",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"])
_BE = ("am", "are", "be", "been", "being", "is", "was", "were", "'m", "'re", "'s")
_PASSIVE_AUXILIARIES = frozenset([*_BE, "get", "gets", "getting", "got", "gotten"])
_HEAD_CHILDREN = {
    "ADJP": ("JJ", "ADJP", "VB"),
    "ADVP": ("RB", "ADVP"),
    "PP": ("IN", "TO", "VB", "PP"),
    "S": ("VP", "S"),
    "SBAR": ("WH", "IN", "S"),
    "SBARQ": ("SQ", "S"),
    "SINV": ("VP", "VB", "MD"),
    "SQ": ("VP", "VB", "MD"),
    "VP": ("VP", "VB", "MD", "TO"),
}
"""For each kind of phrase, how the labels of its possible heads begin, best first. The leftmost one wins."""
_NOMINAL = ("NN", "NML", "NX", "PRP", "CD")

_WORDS = ("verb", "head", "content", "first", "last")
_PROPERTIES = (
    *("phrase", "head_tag", "parent", "left", "right", "path", "descent", "clauses"),
    *("side", "distance", "width", "voice", "verb_tag", "subcategorisation", "frame", "sense", "roles"),
)


class ConstituentArguments(Arguments):
    """The candidates and their tags come from `Sentence.constituency`, and no dependency tree is read."""

    def blocks(self) -> dict[str, Block]:
        return {"labels": super().blocks()["labels"].with_templates(features.CONSTITUENTS)}

    def heads(self) -> dict[str, Head]:
        return {
            "labels": Head(["verb", "head", "first", "last"], features.EMBEDDED_CONSTITUENTS, 256, 128, 16)
        }

    def propose(self, batch: BatchFrames, prune: bool) -> tuple[Indices, Indices, Indices, Items]:
        examples, frames, bases = batch.sentences, batch.frames, batch.bases
        trees = {id(sentence): read_tree(sentence) for sentence in examples if sentence.frames}
        spans, rows, counts = [], [], []
        for (sentence, frame), base in zip(frames, bases.tolist(), strict=True):
            predicate = _Predicate(trees[id(sentence)], sentence, frame)
            own = code(frame.roleset or sentence.lemmas[frame.predicate]), self._rolesets[frame.roleset][0]
            candidates = predicate.candidates()
            counts.append(len(candidates))
            for nodes in candidates:
                words, properties = predicate.describe(nodes)
                spans.append((base + nodes[-1].start, base + nodes[-1].end))
                rows.append([*(base + word for word in words), *map(code, properties), *own])
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T.copy()
        values = np.array(rows, np.int64).reshape(-1, len(_WORDS + _PROPERTIES)).T.astype(np.int32, order="C")
        return (
            offsets_of(counts),
            starts,
            ends,
            Items(word_table(examples, "lemma"), _WORDS + _PROPERTIES, values),
        )


def read_tree(sentence: Sentence) -> Tree:
    """Return the sentence's phrase-structure tree, or raise `InputError`."""
    if sentence.constituency is None:
        cause = "a model of constituents needs each sentence's phrase-structure tree"
        advice = "which only CoNLL-2005 and CoNLL-2012 files have"
        raise InputError(f"{cause}, {advice}", sentence.source, sentence.line)
    tags, cells = zip(*sentence.constituency, strict=True)
    brackets = read_brackets(cells, sentence.source, sentence.line or 1)
    # Function tags, as in NP-TMP, would give the roles away.
    return build_tree(tags, [bracket._replace(label=bracket.label.partition("-")[0]) for bracket in brackets])


class _Predicate:
    """One predicate in its tree. A node is given as the list of nodes from the root down to it."""

    def __init__(self, tree: Tree, sentence: Sentence, frame: Frame) -> None:
        self._tree, self._frame = tree, frame
        self._spine = _down_to(tree, frame.predicate, frame.predicate + 1)
        phrase, word = self._spine[-2:]
        before = sentence.words[max(frame.predicate - 3, 0) : frame.predicate]
        has_auxiliary = not _PASSIVE_AUXILIARIES.isdisjoint(map(str.lower, before))
        # A participle whose phrase is in no other verb phrase is passive too, as in "a book written by Kim".
        is_reduced = len(self._spine) > 2 and self._spine[-3].label != "VP"
        self._voice = "passive" if word.label == "VBN" and (has_auxiliary or is_reduced) else "active"
        self._subcategorisation = " ".join(node.label for node in (phrase, *phrase.children))
        self._pruned = [nodes for nodes in self._sisters() if self._may_be_argument(nodes[-1])]
        self._noun_phrases = sorted(nodes[-1].start for nodes in self._pruned if nodes[-1].label == "NP")

    def _sisters(self) -> Iterator[list[Tree]]:
        """Prune as Xue and Palmer (2004) do.

        Yield the sisters of the predicate and of each of its ancestors, except those that are coordinated
        with it, and the children of each sister that is a PP.
        """
        for depth, (parent, node) in enumerate(pairwise(self._spine), 1):
            is_coordination = any(child.label in ("CC", "CONJP") for child in parent.children[1:])
            for sister in parent.children:
                if sister is not node and not (is_coordination and sister.label == node.label):
                    yield [*self._spine[:depth], sister]
                    if sister.label == "PP":
                        yield from ([*self._spine[:depth], sister, child] for child in sister.children)

    def _may_be_argument(self, node: Tree) -> bool:
        has_particle = any(node.start <= word < node.end for word in self._frame.predicate_tokens)
        return node.label not in _PUNCTUATION and not has_particle

    def candidates(self) -> list[list[Tree]]:
        """Return the nodes that pruning leaves and the given arguments, in order, one for each span."""
        by_span = {(nodes[-1].start, nodes[-1].end): nodes for nodes in reversed(self._pruned)}
        for argument in self._frame.arguments:
            span = argument.start, argument.end
            if span not in by_span:
                nodes = _down_to(self._tree, *span)
                same = [depth for depth, node in enumerate(nodes) if depth and (node.start, node.end) == span]
                by_span[span] = nodes[: same[0] + 1] if same else [*nodes, Tree("no constituent", *span)]
        return [by_span[span] for span in sorted(by_span)]

    def describe(self, nodes: list[Tree]) -> tuple[list[int], list[str]]:
        """Return a candidate's `_WORDS`, and those of its `_PROPERTIES` that the tree decides."""
        verb, (parent, node) = self._frame.predicate, nodes[-2:]
        head = _head(node)
        content = _head(node.children[-1]) if node.label in ("PP", "SBAR") and node.children else head
        shared = sum(a is b for a, b in zip(self._spine, nodes, strict=False))
        ascent = [ancestor.label for ancestor in reversed(self._spine[shared:-1])]
        descent = " ".join(descendant.label for descendant in nodes[shared - 1 :])
        is_before = node.start < verb
        distance = verb - node.end if is_before else node.start - verb - 1
        # Xue and Palmer's syntactic frame: where the candidate lies among the predicate and the noun phrases.
        places = dict.fromkeys(self._noun_phrases, "np") | {verb: "v", node.start: node.label}
        properties = [
            node.label,
            head.label,
            parent.label,
            next((child.label for child in parent.children if child.end == node.start), ""),
            next((child.label for child in parent.children if child.start == node.end), ""),
            f"{' '.join(ascent)} / {descent}",
            descent,
            str(sum(label.startswith("S") for label in ascent)),
            "before" if is_before else "after",
            str(min(distance.bit_length(), 4)),
            str(min((node.end - node.start).bit_length(), 4)),
            self._voice,
            self._spine[-1].label,
            self._subcategorisation,
            " ".join(places[place] for place in sorted(places)),
        ]
        return [verb, head.start, content.start, node.start, node.end - 1], properties


def _down_to(tree: Tree, start: int, end: int) -> list[Tree]:
    """Return the nodes that cover a span, from the root down."""
    nodes = [tree]
    while below := [child for child in nodes[-1].children if child.start <= start and end <= child.end]:
        nodes += below
    return nodes


def _head(node: Tree) -> Tree:
    """Return a phrase's head word. In a kind that `_HEAD_CHILDREN` lacks, that is the last noun."""
    while node.children:
        children = node.children
        if node.label in _HEAD_CHILDREN:
            found = [c for start in _HEAD_CHILDREN[node.label] for c in children if c.label.startswith(start)]
        else:
            found = [c for c in reversed(children) if c.label.startswith(_NOMINAL)]
            found += [c for c in children if c.label == node.label]
        node = found[0] if found else children[-1]
    return node
