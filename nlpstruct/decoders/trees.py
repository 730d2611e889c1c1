"""Dependency trees from a matrix of arc scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Mask, Reals, Scores, offsets_of
from nlpstruct.decoders.distribution import FORBIDDEN, ZERO, Distribution, Layout
from nlpstruct.decoders.inputs import LARGEST
from nlpstruct.errors import InputError
from nlpstruct.structures import ProjectiveTree, Tree
from nlpstruct.structures.tree import best_tree_of_matrix


class _LabelledTree(Tree):
    """A tree with a parallel arc for each label. A label is independent of the rest, given its arc."""

    def __init__(self, unlabelled: Tree, labels: int) -> None:
        super().__init__(unlabelled.offsets, unlabelled.incoming * labels, unlabelled.heads.repeat(labels))
        self._unlabelled, self._labels = unlabelled, labels

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        by_arc = scores.reshape(-1, self._labels)
        arcs, bounds = self._unlabelled.decode(by_arc.max(1))
        return arcs * self._labels + by_arc[arcs].argmax(1), bounds

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        by_arc = scores.reshape(-1, self._labels)
        peaks = by_arc.max(1, keepdims=True)
        weights = np.exp(by_arc - np.where(peaks > -np.inf, peaks, 0))
        masses = np.maximum(weights.sum(1, keepdims=True), 1)  # Only a forbidden arc has less.
        totals, marginals = self._unlabelled.sum_over((peaks + np.log(masses)).ravel())
        return totals, (marginals[:, None] * weights / masses).ravel()


class _LabelledProjectiveTree(_LabelledTree, ProjectiveTree):
    pass


class _Trees(Distribution):
    _structures: tuple[type[Tree], type[_LabelledTree]]

    def __init__(
        self,
        scores: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
        labelled: bool = False,
        single_root: bool = True,
    ) -> None:
        axes = ("nodes", "nodes", "labels") if labelled else ("nodes", "nodes")
        super().__init__(scores, lengths, mask, "scores", axes)
        self._labelled, self._single_root = labelled, single_root
        _, heads, dependents, *labels = self._arrays[0].shape
        if heads != dependents:
            raise InputError(f"scores must be square, with node 0 as the root, not {heads} by {dependents}")
        if labels == [0]:
            raise InputError("scores has no labels: its last axis is empty")
        if not (heads and self._mask[:, 0].all()):
            raise InputError("a tree has at least one node, since the root counts")

    def _layout(self, examples: Indices) -> Layout:
        mask = self._mask[examples]
        nodes = mask.shape[1]
        is_arc = mask[:, :, None] & mask[:, None, :] & ~np.eye(nodes, dtype=np.bool_)
        is_arc[:, 0] = False
        # For several roots, node 0 becomes a word too: the one that hangs from the structure's single root.
        is_arc[:, 0, 0] = not self._single_root
        members, dependents, heads = np.nonzero(is_arc)
        numbers = mask.cumsum(1)[members, heads] - (2 if self._single_root else 1)
        numbers[dependents == 0] = -1
        arcs_into = is_arc.sum(2)
        offsets = offsets_of(np.count_nonzero(arcs_into, 1).tolist())
        structure = self._structures[0](offsets, np.append(0, arcs_into[arcs_into > 0].cumsum()), numbers)
        sources = ((examples[members] * nodes + heads) * nodes + dependents)[:, None]
        if self._labelled:
            labels = self._arrays[0].shape[3]
            structure, sources = self._structures[1](structure, labels), sources * labels + np.arange(labels)
        sources[dependents == 0] = FORBIDDEN
        sources[dependents == 0, 0] = ZERO
        return Layout(structure, sources.ravel(), examples)

    def _output(self, example: int, cells: tuple[Indices, ...]) -> Any:
        heads, dependents, *labels = cells
        rows = [self._at_positions(example, dependents, values) for values in (heads, *labels)]
        return tuple(rows) if self._labelled else rows[0]

    def _batch_of(self, outputs: list[Any]) -> Any:
        pad = super()._batch_of
        if self._labelled:
            return pad([heads for heads, _ in outputs]), pad([labels for _, labels in outputs])
        return pad(outputs)

    def _compatible(self, annotation: Any) -> list[Mask]:
        if self._labelled and not (isinstance(annotation, tuple | list) and len(annotation) == 2):
            raise InputError("the annotation of a labelled tree is a pair of heads and labels")
        _, nodes, _, *labels = self._arrays[0].shape
        is_word = self._mask & (np.arange(nodes) > 0)
        heads = annotation[0] if self._labelled else annotation
        arcs = self._choices(heads, "the heads", nodes, is_word).transpose(0, 2, 1)
        if not self._labelled:
            return [arcs]
        return [arcs[..., None] & self._choices(annotation[1], "the labels", labels[0], is_word)[:, None]]


class NonProjectiveTrees(_Trees):
    """The dependency trees of a sentence. Arcs may cross.

    Args:
        scores: scores[head, dependent], of shape (nodes, nodes) or (batch, nodes, nodes). Node 0 is the root.
            The diagonal and the first column are not read.
        lengths: each example's number of nodes, which counts the root.
        mask: the nodes that each example has, in place of `lengths`.
        labelled: whether the scores have a last axis for the arc's label.
        single_root: whether exactly one word hangs from the root, and not any number.

    An output is each node's head, with -1 for the root itself and for padding. A labelled one is a pair of
    the heads and the labels.
    """

    _structures = Tree, _LabelledTree

    def best(self, inference: bool = True) -> Any:
        lengths = self._mask.sum(1).tolist()
        is_padded_at_end = (self._mask[:, 1:] <= self._mask[:, :-1]).all()
        if self._labelled or not (inference and self._single_root and is_padded_at_end):
            return super().best(inference)
        heads = np.full(self._mask.shape, -1, np.int64)
        for example, nodes in enumerate(lengths):
            matrix = np.ascontiguousarray(self._arrays[0][example, :nodes, :nodes])
            if not best_tree_of_matrix(matrix, LARGEST, heads[example]):
                return super().best()  # This raises the error that names the cause.
        return heads if self._batched else heads[0]


class ProjectiveTrees(_Trees):
    """The same as `NonProjectiveTrees`, but no two arcs may cross, the root's included."""

    _structures = ProjectiveTree, _LabelledProjectiveTree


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
