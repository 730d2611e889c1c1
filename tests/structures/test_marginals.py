"""Marginals against enumeration and finite differences."""

import numpy as np
import pytest
from cases import (
    HIDDEN,
    chain,
    choice,
    complete_graph,
    hierarchy,
    listed,
    projective_tree,
    random_scores,
    second_order,
    segmentation,
    spans,
    tree,
)

from nlpstruct.arrays import offsets_of
from nlpstruct.errors import Infeasible
from nlpstruct.structures import (
    AtMostOne,
    Chain,
    Constrained,
    Hierarchy,
    Implies,
    ProjectiveTree,
    Rules,
    Scheme,
    Segmentation,
    SpanSet,
    Tree,
)


def unique_spans(rng):
    """Marginals hold `AtMostOne`, and leave the other rules out."""
    base, outputs = spans(rng)
    legal = rng.random(base.size) > 0.05

    def obeys(parts):
        return legal[parts].all() and all([p % 4 for p in parts].count(label) < 2 for label in (1, 3))

    rules = Rules([AtMostOne(1), AtMostOne(3), Implies(2, 1)])
    return Constrained(base, rules, legal), [list(filter(obeys, each)) for each in outputs]


SUMMED = [
    choice,
    listed,
    chain,
    segmentation,
    spans,
    unique_spans,
    tree,
    projective_tree,
    second_order,
    hierarchy,
    *HIDDEN,
]


@pytest.mark.parametrize("case", SUMMED)
@pytest.mark.parametrize("scale", [1, 1000])
def test_marginals_match_enumeration(case, scale):
    for seed in range(80):
        rng = np.random.default_rng(seed)
        structure, outputs = case(rng)
        scores = scale * random_scores(rng, structure.size)
        values = [np.array([scores[y].sum(dtype=float) for y in each]) for each in outputs]
        totals = [np.logaddexp.reduce(each, initial=-np.inf) for each in values]
        if min(totals) == -np.inf:
            with pytest.raises(Infeasible):
                structure.marginals(scores)
            continue
        expected = np.zeros(structure.size)
        for each, each_values, total in zip(outputs, values, totals, strict=True):
            for y, value in zip(each, each_values, strict=True):
                np.add.at(expected, y, np.exp(value - total))
        found = structure.marginals(scores)
        assert found[0] == pytest.approx(totals)
        assert found[1] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("case", SUMMED)
def test_marginals_are_the_gradient_of_the_log_partition(case):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        structure, outputs = case(rng)
        scores = rng.integers(-64, 64, structure.size) / 32
        for part in range(structure.size if all(outputs) else 0):
            nudge = np.eye(structure.size)[part] / 256
            above, below = (structure.marginals(scores + sign * nudge)[0].sum() for sign in (1, -1))
            assert 128 * (above - below) == pytest.approx(structure.marginals(scores)[1][part], abs=1e-4)


@pytest.mark.parametrize("scale", [0, 5, 10_000])
@pytest.mark.parametrize(
    "structure",
    [
        Chain(offsets_of([2000]), 5),
        Segmentation(offsets_of([300]), 4, 3),
        SpanSet(offsets_of([500]), np.arange(500), np.arange(500) + 3, 3),
        Hierarchy(offsets_of([2000]), (np.arange(2000) - 1) // 3, Scheme(3, True, True)),
        complete_graph(Tree, [150]),
        complete_graph(ProjectiveTree, [150]),
    ],
    ids=lambda structure: type(structure).__name__,
)
def test_marginals_are_stable_for_long_inputs_and_large_scores(structure, scale):
    scores = (scale * np.random.default_rng(0).normal(size=structure.size)).astype(np.float32)
    (total,), marginals = structure.marginals(scores)
    assert [marginals[a:b].sum() for a, b in zip(*structure.groups(), strict=True)] == pytest.approx(
        np.ones(len(structure.groups()[0])), abs=1e-6
    )
    best = scores[structure.best(scores)].sum(dtype=float)
    assert best - 1e-3 <= total < best + (1 if scale > 1000 else np.inf)
    if type(structure) is Tree and not scale:
        assert total == pytest.approx(149 * np.log(150))  # Cayley's formula.
