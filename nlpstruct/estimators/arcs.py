"""The estimator for dependency trees."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nlpstruct.arrays import Indices, Reals, offsets_of
from nlpstruct.errors import InputError, UsageError
from nlpstruct.estimators.base import Labels, StructuredEstimator
from nlpstruct.estimators.examples import UNKNOWN, Inputs, RaggedList, locate, read_labels
from nlpstruct.estimators.features import as_block, as_list
from nlpstruct.estimators.inspection import Explanation
from nlpstruct.estimators.outputs import OutputSpace
from nlpstruct.scoring.linear.sparse import WeightTable
from nlpstruct.structures import ProjectiveTree, Tree

_DECODERS = {"cle": Tree, "eisner": ProjectiveTree}


class _Graph(NamedTuple):
    """An example's candidate arcs, sorted by dependent. Word w has the arcs from incoming[w - 1] on."""

    heads: Indices
    dependents: Indices
    incoming: Indices

    @property
    def words(self) -> int:
        return len(self.incoming) - 1


@dataclass
class _Trees(OutputSpace):
    """`lists_root` says whether the training data's heads began with -1 for the root."""

    decoder: str
    lists_root: bool

    def __post_init__(self) -> None:
        if self.decoder not in _DECODERS:
            raise UsageError(f"unknown decoder {self.decoder!r}: choose from {', '.join(_DECODERS)}")

    def structure(self, layouts: Sequence[_Graph], constrained: bool) -> tuple[Tree, None]:
        incoming = np.concatenate([[0], *(np.diff(graph.incoming) for graph in layouts)]).cumsum()
        heads = np.concatenate([graph.heads for graph in layouts]) - 1
        return _DECODERS[self.decoder](offsets_of(graph.words for graph in layouts), incoming, heads), None

    def tables(self, features: int) -> dict[str, WeightTable]:
        return {"arcs": WeightTable(features, 1)}

    def columns(self) -> dict[str, list[Any]]:
        return {"arcs": ["arc"]}

    def decisions(self, layout: _Graph) -> int:
        return layout.words

    def choices(self, layout: _Graph, labels: list[Any]) -> Indices:
        gold = np.array([-1, *(-1 if head is None else head for head in labels)])
        arcs = np.flatnonzero(layout.heads == gold[layout.dependents])
        words = layout.dependents[arcs] - 1
        choices = np.full(layout.words, UNKNOWN)
        choices[words] = arcs - layout.incoming[words]
        return choices

    def labels(self, layout: _Graph, choices: Indices) -> list[Any]:
        return list(layout.heads[layout.incoming[:-1] + choices].tolist())

    def marginals(self, layout: _Graph, probabilities: Reals) -> Reals:
        table = np.zeros((layout.words + 1, layout.words + 1))
        table[layout.heads, layout.dependents] = probabilities
        return table


@dataclass(eq=False, repr=False, kw_only=True)
class ArcParser(StructuredEstimator):
    """Predicts a tree with a single root, from features of each possible arc.

    Words count from 1, and node 0 is the root. An example in `X` is one of these:

    - a dictionary from (head, dependent) to that arc's features, without the arcs that are impossible;
    - nested lists or an array, in which `[head][dependent]` has the features, or None;
    - a sparse matrix with the features in row head·nodes + dependent.

    `y` has each word's head for each example, with None where it is unknown. If it begins with -1 for the
    root, then so do the predictions. `score` is the share of correct heads, and `predict_marginals` gives an
    array [head, dependent] for each example.

    Args:
        decoder: cle (Chu–Liu–Edmonds), or eisner for projective trees.

    `StructuredEstimator` describes the other arguments.

    Examples:
        >>> X = [{(0, 1): ["noun root"], (0, 2): ["verb root"], (1, 2): ["right"], (2, 1): ["left"]}]
        >>> list(ArcParser().fit(X, [[2, 0]]).predict(X))
        [[2, 0]]
    """

    decoder: str = "cle"

    _space_type = _Trees

    def explain(self, example: Any, word: int) -> Explanation:
        """Return the features that decide the head of one word, counted from 1."""
        examples = self._examples([example])
        if not 1 <= word <= examples.layouts[0].words:
            raise UsageError(
                f"there is no word {word}: the words count from 1 to {examples.layouts[0].words}"
            )
        return self._explain(examples, word - 1)

    def _read_inputs(self, X: Any) -> Inputs:
        read = [_read_arcs(arcs, f"X[{number}]") for number, arcs in enumerate(as_list(X, "X", "examples"))]
        graphs = [graph for graph, _ in read]
        offsets = offsets_of(len(graph.heads) for graph in graphs)

        def place(row: int) -> str:
            number, arc = locate(offsets, row)
            return f"X[{number}], arc from {graphs[number].heads[arc]} to {graphs[number].dependents[arc]}"

        return Inputs([block for _, block in read], offsets, graphs, place)

    def _learn_space(self, inputs: Inputs, y: Labels, columns: list[Any] | None) -> _Trees:
        space = _Trees(self.decoder, lists_root=y[0][:1] == [-1])
        gold = self._read_gold(space, inputs.layouts, y)
        lacking = [
            number
            for number, (graph, heads) in enumerate(zip(inputs.layouts, gold, strict=True))
            if (space.choices(graph, heads) == UNKNOWN).sum() > heads.count(None)
        ]
        if lacking:
            warnings.warn(
                f"in {len(lacking)} of the {len(gold)} training examples, X lacks an arc that y has, and "
                f"X[{lacking[0]}] is the first; those heads are treated as unknown",
                stacklevel=3,
            )
        return space

    def _read_gold(self, space: _Trees, layouts: list[_Graph], y: Any) -> Labels:
        gold = []
        for number, (graph, given) in enumerate(zip(layouts, read_labels(y, len(layouts)), strict=True)):
            heads = given[1:] if given[:1] == [-1] and len(given) == graph.words + 1 else given
            if len(heads) != graph.words:
                cause = f"X[{number}] has {graph.words} words besides the root"
                raise InputError(f"{cause}, but y[{number}] has {len(given)} heads")
            for word, head in enumerate(heads, 1):
                if head is not None and (head not in range(graph.words + 1) or head == word):
                    cause = f"a head is another word, from 1 to {graph.words}, or 0 for the root"
                    raise InputError(f"y[{number}] gives word {word} the head {head!r}; {cause}")
            gold.append(heads)
        return gold

    def _present(self, labels: Labels) -> Labels:
        assert isinstance(self._space, _Trees)
        return RaggedList([[-1, *heads] for heads in labels] if self._space.lists_root else labels)


def _read_arcs(example: Any, place: str) -> tuple[_Graph, Any]:
    """Return an example's candidate arcs and their features. Loops and arcs into the root are dropped."""
    if isinstance(example, np.ndarray) and example.dtype != object:
        if example.ndim != 3 or example.shape[0] != example.shape[1]:
            raise InputError(f"{place} must have the shape (nodes, nodes, features), not {example.shape}")
        return _complete_graph(as_block(example.reshape(-1, example.shape[2]), place), place)
    if sparse.issparse(example):
        return _complete_graph(as_block(example, place), place)
    if isinstance(example, Mapping):
        for arc in example:
            is_pair = isinstance(arc, tuple) and len(arc) == 2
            if not is_pair or not all(isinstance(node, int | np.integer) and node >= 0 for node in arc):
                raise InputError(
                    f"{place} has the key {arc!r}; a key is (head, dependent), and 0 is the root"
                )
        arcs, nodes = example, max(map(max, example), default=0) + 1
    else:
        table = [
            as_list(row, f"{place}[{head}]", "arcs")
            for head, row in enumerate(as_list(example, place, "heads"))
        ]
        nodes = len(table)
        if not table or any(len(row) != nodes for row in table):
            raise InputError(f"{place} must be square: a row for each head and an entry for each dependent")
        arcs = {(head, word): own for head, row in enumerate(table) for word, own in enumerate(row)}
    kept = sorted((word, head) for (head, word), own in arcs.items() if own is not None and 0 != word != head)
    dependents, heads = np.array(kept, np.int64).reshape(-1, 2).T
    return _graph(heads, dependents, nodes, place), as_block([arcs[head, word] for word, head in kept], place)


def _complete_graph(rows: Any, place: str) -> tuple[_Graph, Any]:
    nodes = isqrt(rows.shape[0])
    if not nodes or nodes**2 != rows.shape[0]:
        raise InputError(f"{place} needs a row for each pair of nodes, but {rows.shape[0]} is not a square")
    words, heads = np.nonzero(~np.eye(nodes - 1, nodes, 1, np.bool_))
    return _graph(heads, words + 1, nodes, place), rows[heads * nodes + words + 1]


def _graph(heads: Indices, dependents: Indices, nodes: int, place: str) -> _Graph:
    incoming = np.searchsorted(dependents, np.arange(nodes), "right")
    if len(headless := np.flatnonzero(np.diff(incoming) == 0)):
        raise InputError(f"{place} has no arc into word {headless[0] + 1}")
    return _Graph(heads, dependents, incoming)
