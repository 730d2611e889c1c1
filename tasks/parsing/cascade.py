"""The second-order parser: a cascade of count-based pruning, first-order pruning and a rich model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, apply_mask, owners_of
from nlpstruct.batching import batches
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence
from nlpstruct.errors import Infeasible
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Items, Problem
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.step import Run
from nlpstruct.structures import CrossingSecondOrderTree, Limit, Search, SecondOrderTree

from . import description, features
from .arcs import Arcs, tree_of
from .given import constrained_words

RARE = 1 / 1000
"""An arc type (two UPOS and a distance) is pruned if it is correct less often than this."""
USUAL, WIDE = (5, 1 / 50), (7, 1 / 200)
"""The most heads that a word keeps, and the least odds of each against its best.

Annotated sentences get the wide list, since more competing arcs in training make a better model.
"""
_RUNNERS_UP, _RUNNER_UP_COST = 10, 20.0


def rare_arc_types(sentences: Sequence[Sentence]) -> list[int]:
    """Return the arc types to prune. The counts are smoothed, so a small corpus prunes few."""
    counts = np.zeros((2, description.ARC_TYPES))
    for batch in batches(sentences, len):
        counts += description.count_arc_types(batch)
    ruled_out: list[int] = np.flatnonzero(counts[1] + 1 < RARE * counts[0]).tolist()
    return ruled_out


class Shortlist(Arcs):
    """A small first-order model that prunes the candidate heads."""

    name = "shortlist"
    prunes = True

    def __init__(self, root_label: str, clusters: Clusters, ruled_out: Sequence[int]) -> None:
        super().__init__("eisner", root_label, clusters)
        self.plausible = ~np.isin(np.arange(description.ARC_TYPES), ruled_out)

    def blocks(self) -> dict[str, Block]:
        return {"arcs": Block(self._clusters.usable(features.SHORTLIST), 1, bits=19)}

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        return self.build_pruned_problem(examples, run, self.plausible, self._decoder)


class SecondOrderArcs(Arcs):
    def __init__(
        self,
        decoder: str,
        root_label: str,
        clusters: Clusters,
        shortlist: Predictor[Sentence],
        plausible: Mask,
    ) -> None:
        super().__init__(decoder, root_label, clusters)
        self._shortlist = shortlist
        self._plausible = plausible

    def blocks(self) -> dict[str, Block]:
        arrays = {
            "arcs": (features.SHORTLISTED_ARCS, 22),
            "siblings": (features.SIBLINGS, 20),
            "grandparents": (features.GRANDPARENTS, 20),
            "outermost": (features.OUTERMOST, 19),
        }
        return {
            name: Block(self._clusters.usable(templates), 1, bits)
            for name, (templates, bits) in arrays.items()
        }

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        decoder = run.options.get("decoder") or self._decoder
        plausible = None if run.alternatives else self._plausible
        first_order = self.build_pruned_problem(examples, run, plausible, "eisner")
        return self._prune(first_order, constrained_words(examples, run), run, decoder == "cle")

    def unpruned_problem(self, example: Sentence, problem: Problem, run: Run) -> Problem | None:
        """Search all arcs with the first-order model, and add a legal tree to the candidates.

        Unless the user asks for projective trees, arcs may cross where what is given leaves no other way.
        """
        for decoder in ["eisner"] if run.options.get("decoder") == "eisner" else ["eisner", "cle"]:
            first_order = self.build_pruned_problem([example], run, None, decoder)
            with suppress(Infeasible):
                scores = _constrained_scores(first_order, self._shortlist.scorer.score(first_order))
                legal = Search(
                    first_order.structure,
                    partial(self._broken_limits, example, first_order, run),
                    run.time_limit,
                ).best(scores)
                return self._prune(
                    first_order, constrained_words([example], run), run, decoder == "cle", legal
                )
        return None

    def _broken_limits(self, example: Sentence, problem: Problem, run: Run, parts: Indices) -> list[Limit]:
        return [limit for _, limit in self.limits([example], problem, parts, run)]

    def _prune(
        self, first_order: Problem, constrained: Mask, run: Run, crossing: bool, legal: Indices | None = None
    ) -> Problem:
        """Prune to each word's likeliest and given heads. With inference, keep a whole tree as well."""
        full, scores, all_arcs = (
            tree_of(first_order),
            self._shortlist.scorer.score(first_order),
            first_order.items["arcs"],
        )
        keep = _likeliest(scores, full.incoming, *USUAL)
        if constrained.any():
            dependents = owners_of(full.incoming)
            keep |= constrained[dependents] & _likeliest(scores, full.incoming, *WIDE)
        if run.inference:
            # Arcs from the root and from the word before always make a tree, and few make the search quick.
            keep[full.best(apply_mask(keep | (full.heads < 0) | (all_arcs.values[3] == -1), scores))] = True
        if constrained.any():
            keep |= full.heads == first_order.notes[dependents]
            decode = full.best if run.inference else full.best_locally
            with suppress(Infeasible):
                if legal is None:
                    legal = decode(_constrained_scores(first_order, scores))[constrained]
                keep[legal] = True
        bias = first_order.bias
        if run.alternatives:  # The rich model never saw such arcs, so they come after all others.
            runners_up = _likeliest(scores, full.incoming, _RUNNERS_UP, 0.0) & ~keep
            bias = np.subtract(0 if bias is None else bias, _RUNNER_UP_COST * runners_up, dtype=np.float32)
            keep |= runners_up
        kept = np.flatnonzero(keep)
        tree_class = CrossingSecondOrderTree if crossing else SecondOrderTree
        tree = tree_class(full.offsets, np.searchsorted(kept, full.incoming), full.heads[kept])
        arcs = Items(all_arcs.table, all_arcs.fields, all_arcs.values.take(kept, 1))

        def padded(values: Any, padding: Any) -> Any:
            return (
                None
                if values is None
                else np.concatenate([values[kept], np.full(tree.size - len(kept), padding, values.dtype)])
            )

        items = {"arcs": arcs, **description.second_order_parts(tree, arcs)}
        return replace(
            first_order,
            structure=tree,
            items=items,
            compatible=padded(first_order.compatible, True),
            bias=padded(bias, 0),
        )


class SecondOrderPredictor(Predictor[Sentence]):
    def marginals(self, problem: Problem, scores: Scores, inverse_temperature: float) -> Reals:
        """Use pseudo-marginals for non-projective trees, whose exact marginals are intractable."""
        if isinstance(problem.structure, CrossingSecondOrderTree):
            return problem.structure.pseudo_marginals(inverse_temperature * scores)
        return super().marginals(problem, scores, inverse_temperature)


def _constrained_scores(first_order: Problem, scores: Scores) -> Scores:
    return apply_mask(
        first_order.compatible, scores if first_order.bias is None else scores + first_order.bias
    )


def _likeliest(scores: Scores, incoming: Indices, max_heads: int, min_odds: float) -> Mask:
    keep = np.zeros(len(scores), np.bool_)
    _mark_likeliest(scores, incoming, max_heads, -np.log(min_odds) if min_odds else np.inf, keep)
    return keep


@kernel
def _mark_likeliest(scores: Scores, incoming: Indices, max_heads: int, margin: float, keep: Mask) -> None:
    for word in range(len(incoming) - 1):
        head_scores, kept = (
            scores[incoming[word] : incoming[word + 1]],
            keep[incoming[word] : incoming[word + 1]],
        )
        top, count = -np.inf, 0
        for score in head_scores:
            top = max(top, score)
        for arc in range(len(head_scores)):
            kept[arc] = head_scores[arc] >= top - margin
            count += kept[arc]
        for _ in range(count - max_heads):
            worst = -1
            for arc in range(len(head_scores)):
                if kept[arc] and (worst < 0 or head_scores[arc] <= head_scores[worst]):
                    worst = arc
            kept[worst] = False
