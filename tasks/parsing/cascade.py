"""The second-order parser: counts rule out many arcs, a small model shortlists, and a rich one decides."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, within
from nlpstruct.batching import batches
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence
from nlpstruct.errors import Infeasible
from nlpstruct.learning import Settings
from nlpstruct.scoring import Block, Items, Problem
from nlpstruct.scoring.clusters import Clusters
from nlpstruct.step import Run
from nlpstruct.structures import CrossingSecondOrderTree, SecondOrderTree

from . import description, features
from .arcs import Arcs, tree_of

RARE = 1 / 1000
"""A kind of arc (two UPOS and a distance) is ruled out if it is right less often than this."""
MOST_HEADS, LEAST_ODDS = 5, 1 / 50
"""A word keeps at most so many heads, and only those with these odds against its best."""
_RUNNERS_UP, _RUNNER_UP_COST = 10, 20.0


def survey(sentences: Sequence[Sentence]) -> list[int]:
    """The kinds of arc to rule out. Little data rules out little."""
    counts = np.zeros((2, description.KINDS))
    for batch in batches(sentences, len):
        counts += description.count_kinds(batch)
    ruled_out: list[int] = np.flatnonzero(counts[1] + 1 < RARE * counts[0]).tolist()
    return ruled_out


class Shortlist(Arcs):
    """Its scores must be log-odds, so it is a local softmax whatever the trainer."""

    name = "shortlist"

    def __init__(self, root_label: str, clusters: Clusters, ruled_out: Sequence[int]) -> None:
        super().__init__("eisner", root_label, clusters)
        self.plausible = ~np.isin(np.arange(description.KINDS), ruled_out)

    @property
    def weighs(self) -> bool:
        return False

    def settings(self, settings: Settings) -> Settings:
        return Settings(
            "local", min(settings.epochs, 2), seed=settings.seed, scores="softmax", batch=settings.batch
        )

    def blocks(self) -> dict[str, Block]:
        return {"arcs": Block(features.SHORTLIST, 1, bits=19)}

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        return self.pose_within(examples, run, self.plausible, self._decoder)


class SecondOrderArcs(Arcs):
    def __init__(self, decoder: str, root_label: str, clusters: Clusters, shortlist: Shortlist) -> None:
        super().__init__(decoder, root_label, clusters)
        self._shortlist = shortlist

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

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        decoder = run.options.get("decoder") or self._decoder
        plausible = None if run.alternatives else self._shortlist.plausible
        return self._narrowed(self.pose_within(examples, run, plausible, "eisner"), run, decoder == "cle", [])

    def unpruned(self, example: Sentence, problem: Problem, run: Run) -> Problem | None:
        """The shortlist's own search sees every arc, and lends a legal tree if there is one.

        Unless the user asks for projective trees, arcs may cross where what is given leaves no other way.
        """
        for decoder in ["eisner"] if run.options.get("decoder") == "eisner" else ["eisner", "cle"]:
            first = self.pose_within([example], run, None, decoder)
            with suppress(Infeasible):
                scores = within(
                    first.compatible, self._first_scores(first) + (0 if first.bias is None else first.bias)
                )
                return self._narrowed(
                    first, run, decoder == "cle", [self.search(example, first, run).best(scores)]
                )
        return None

    def chances(self, problem: Problem, scores: Scores) -> Reals:
        """Where arcs may cross there are no exact marginals, so each word's other heads are tried alone."""
        tree = problem.structure
        if isinstance(tree, CrossingSecondOrderTree):
            return tree.alternatives(self.sharpness * scores)
        return super().chances(problem, scores)

    def _first_scores(self, first: Problem) -> Scores:
        return self._shortlist.scorer.score(first)

    def _narrowed(self, first: Problem, run: Run, crossing: bool, trees: list[Indices]) -> Problem:
        """Keep each word's likeliest heads, the given ones, and whole trees, so that there is always one."""
        full, scores = tree_of(first), self._first_scores(first)
        keep = _likeliest(scores, full.incoming, MOST_HEADS, LEAST_ODDS)
        # Arcs from the root and from the word before always make a tree, and few arcs make the search quick.
        listed = first.items["arcs"]
        best = full.best(within(keep | (full.heads < 0) | (listed.values[3] == -1), scores))
        if first.compatible is not None or first.bias is not None:
            with suppress(Infeasible):
                trees.append(
                    full.best(within(first.compatible, scores if first.bias is None else scores + first.bias))
                )
            given = np.repeat(first.notes, np.diff(full.incoming))
            keep |= full.heads == given
        for whole in (best, *trees):
            keep[whole] = True
        bias = first.bias
        if run.alternatives:  # The rich model never saw such arcs, so they come after all others.
            further = _likeliest(scores, full.incoming, _RUNNERS_UP, 0.0) & ~keep
            bias = np.subtract(0 if bias is None else bias, _RUNNER_UP_COST * further, dtype=np.float32)
            keep |= further
        kept = np.flatnonzero(keep)
        kind = CrossingSecondOrderTree if crossing else SecondOrderTree
        tree = kind(full.offsets, np.searchsorted(kept, full.incoming), full.heads[kept])
        arcs = Items(listed.table, listed.fields, listed.values.take(kept, 1))

        def padded(values: Any, rest: Any) -> Any:
            return (
                None
                if values is None
                else np.concatenate([values[kept], np.full(tree.size - len(kept), rest, values.dtype)])
            )

        items = {"arcs": arcs, **description.second_order_parts(tree, arcs)}
        return replace(
            first,
            structure=tree,
            items=items,
            compatible=padded(first.compatible, True),
            bias=padded(bias, 0),
        )


def _likeliest(scores: Scores, incoming: Indices, most: int, least: float) -> Mask:
    keep = np.zeros(len(scores), np.bool_)
    _mark_likeliest(scores, incoming, most, -np.log(least) if least else np.inf, keep)
    return keep


@kernel
def _mark_likeliest(scores: Scores, incoming: Indices, most: int, reach: float, keep: Mask) -> None:
    for word in range(len(incoming) - 1):
        own, kept = scores[incoming[word] : incoming[word + 1]], keep[incoming[word] : incoming[word + 1]]
        top, count = -np.inf, 0
        for score in own:
            top = max(top, score)
        for arc in range(len(own)):
            kept[arc] = own[arc] >= top - reach
            count += kept[arc]
        for _ in range(count - most):
            worst = -1
            for arc in range(len(own)):
                if kept[arc] and (worst < 0 or own[arc] <= own[worst]):
                    worst = arc
            kept[worst] = False
