"""Dependency trees from a matrix of arc scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Reals
from nlpstruct.decoders.distribution import LARGEST, Distribution, checked_scores
from nlpstruct.errors import InputError
from nlpstruct.structures import ProjectiveTree, Tree
from nlpstruct.structures.tree import best_tree_of_matrix


class _Trees(Distribution):
    _structure: type[Tree]

    def __init__(self, scores: ArrayLike, lengths: ArrayLike | None = None) -> None:
        super().__init__(scores, lengths, "scores", ("nodes", "nodes"))
        _, heads, dependents = self._scores.shape
        if heads != dependents:
            raise InputError(f"scores must be square, with node 0 as the root, not {heads} by {dependents}")
        if 0 in self._lengths:
            raise InputError("a tree has at least one node, since the root counts")

    def _problem(self, example: int) -> tuple[Tree, Any]:
        nodes = self._lengths[example]
        dependents, heads = np.nonzero(~np.eye(nodes - 1, nodes, 1, np.bool_))
        structure = self._structure(np.array([0, nodes - 1]), (nodes - 1) * np.arange(nodes), heads - 1)
        structure.precision = np.float64
        return structure, checked_scores(self._scores[example, heads, dependents + 1], self._name)

    def _output(self, structure: Tree, parts: Indices) -> Indices:
        return np.concatenate([[-1], structure.heads[parts] + 1])

    def _write_marginals(self, structure: Tree, marginals: Reals, out: Reals) -> None:
        words = int(structure.offsets[-1])
        out[structure.heads + 1, np.arange(1, words + 1).repeat(words)] = marginals


class NonProjectiveTrees(_Trees):
    """The trees in which exactly one word hangs from the root. Arcs may cross.

    Args:
        scores: scores[head, dependent], of shape (nodes, nodes) or (batch, nodes, nodes). Node 0 is the root.
            The diagonal and the first column are not read.
        lengths: each example's number of nodes, which counts the root.

    An output is each node's head, with -1 for the root itself and for padding.
    """

    _structure = Tree

    def best(self) -> Any:
        heads = np.full(self._scores.shape[:2], -1, np.int64)
        for example, nodes in enumerate(self._lengths):
            matrix = np.ascontiguousarray(self._scores[example, :nodes, :nodes])
            if not best_tree_of_matrix(matrix, LARGEST, heads[example]):
                return super().best()  # This raises the error that names the cause.
        return heads if self._batched else heads[0]


class ProjectiveTrees(_Trees):
    """The same as `NonProjectiveTrees`, but no two arcs may cross, the root's included."""

    _structure = ProjectiveTree


def chu_liu_edmonds(scores: ArrayLike, lengths: ArrayLike | None = None) -> Indices:
    """Return the heads of the best tree with a single root, in O(n²). See `NonProjectiveTrees`.

    Examples:
        >>> chu_liu_edmonds([[0, 1, 2], [0, 0, 0], [0, 5, 0]]).tolist()
        [-1, 2, 0]
    """
    heads: Indices = NonProjectiveTrees(scores, lengths).best()
    return heads


def eisner(scores: ArrayLike, lengths: ArrayLike | None = None) -> Indices:
    """Return the heads of the best projective tree with a single root, in O(n³). See `ProjectiveTrees`.

    Examples:
        >>> eisner([[0, 1, 2], [0, 0, 0], [0, 5, 0]]).tolist()
        [-1, 2, 0]
    """
    heads: Indices = ProjectiveTrees(scores, lengths).best()
    return heads
