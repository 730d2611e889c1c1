"""Every structure against brute-force enumeration, under random masks and ties."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from cases import CASES, complete_graph, constrained, is_tree, random_scores, second_order, spans, trees_of

from nlpstruct.arrays import offsets_of
from nlpstruct.errors import Infeasible
from nlpstruct.structures import (
    AtMostOne,
    Chain,
    Constrained,
    CrossingSecondOrderTree,
    Excludes,
    Implies,
    ProjectiveTree,
    RequiresEarlier,
    Rules,
    SpanSet,
    Tree,
    span_set,
)


def check(decode, outputs, scores):
    """Returns whether there was any legal output."""
    tops = [max((scores[parts].sum() for parts in each), default=-np.inf) for each in outputs]
    if min(tops) == -np.inf:
        with pytest.raises(Infeasible):
            decode(scores)
        return False
    best = [
        [y for y in each if scores[y].sum() > top - 1e-4] for each, top in zip(outputs, tops, strict=True)
    ]
    answers = (sorted(part for parts in pieces for part in parts) for pieces in product(*best))
    assert sorted(decode(scores).tolist()) in answers
    return True


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("decoder", "trials"), [("best", 150), ("best_by_ilp", 25)])
def test_decoder_finds_the_best_legal_output(case, decoder, trials):
    feasible = 0
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        structure, outputs = case(rng)
        feasible += check(getattr(structure, decoder), outputs, random_scores(rng, structure.size))
    assert feasible > trials / 3


def test_many_rules_on_spans_agree_with_the_ilp():
    rules = [AtMostOne(1), AtMostOne(2), Excludes(1, 8), Implies(7, 4), RequiresEarlier(7, 3)]
    rules += [
        kind(label + 3, label) for label in (1, 2, 3) for kind in (Implies, RequiresEarlier)[label % 2 :]
    ]
    for seed in range(60):
        rng = np.random.default_rng(seed)
        starts = np.sort(rng.integers(0, 8, 7))
        structure = Constrained(
            SpanSet(offsets_of([7]), starts, starts + rng.integers(1, 3, 7), 9), Rules(rules)
        )
        scores = (rng.normal(size=(7, 9)) + (np.arange(9) > 3)).ravel()
        assert scores[structure.best(scores)].sum() == pytest.approx(
            scores[structure.best_by_ilp(scores)].sum()
        )


def test_crossing_second_order_trees_are_legal_and_mostly_the_best():
    exact = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        structure, outputs = second_order(rng, CrossingSecondOrderTree)
        scores = rng.normal(size=structure.size).astype(np.float32)
        assert check(structure.best_by_ilp, outputs, scores) and not structure.exact
        parts, bounds = structure.decode(scores)
        for each, start, end in zip(outputs, bounds, bounds[1:], strict=False):
            assert sorted(parts[start:end]) in map(sorted, each)
        exact += scores[parts].sum() > sum(max(scores[y].sum() for y in each) for each in outputs) - 1e-4
        wanted = [part for each in outputs for part in each[rng.integers(len(each))]]
        scores[[arc for arc in range(len(structure.heads)) if arc not in wanted]] = -np.inf
        assert sorted(structure.best(scores)) == sorted(wanted)
    assert exact > 35


def test_rules_beyond_the_dynamic_program_go_to_the_ilp(monkeypatch):
    monkeypatch.setattr(span_set, "MOST_TRACKED_LABELS", 1)
    solved = []
    solve = Constrained.solve
    monkeypatch.setattr(Constrained, "solve", lambda *args: solved.append(1) or solve(*args))
    for seed in range(40):
        rng = np.random.default_rng(seed)
        structure, outputs = constrained(spans)(rng)
        check(structure.best, outputs, random_scores(rng, structure.size))
    assert solved


@pytest.mark.parametrize("case", CASES)
def test_local_decisions_are_legal_just_when_some_output_makes_them(case):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        structure, outputs = case(rng)
        decisions = structure.best_locally(rng.normal(size=structure.size))
        local = {part for start, end in zip(*structure.groups(), strict=True) for part in range(start, end)}
        chosen = set(decisions.tolist())
        legal = all(any(local.intersection(y) <= chosen for y in each) for each in outputs)
        assert structure.is_legal(decisions) == legal


@pytest.mark.parametrize(("kind", "count"), [(Tree, 5**4), (ProjectiveTree, 143)])
def test_enumeration_matches_the_closed_form(kind, count):
    assert len(trees_of(complete_graph(kind, [5]))[1][0]) == count


@pytest.mark.parametrize("seed", range(20))
def test_chu_liu_edmonds_agrees_with_networkx(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(5, 25))
    structure = complete_graph(Tree, [n])
    scores = rng.integers(-20, 20, structure.size).astype(np.float32)
    graph = nx.DiGraph()
    for arc, head in enumerate(structure.heads.tolist()):
        # A toll on every arc from the root leaves NetworkX just one of them.
        graph.add_edge(head, arc // n, weight=-int(scores[arc]) + 10_000 * (head < 0))
    expected = 10_000 - nx.minimum_spanning_arborescence(graph).size("weight")
    parts = structure.best(scores)
    assert is_tree(structure.heads[parts].tolist(), projective=False)
    assert scores[parts].sum() == expected


@pytest.mark.parametrize("kind", [Tree, ProjectiveTree])
def test_longer_trees_agree_with_the_ilp(kind):
    structure = complete_graph(kind, [8, 7])
    scores = np.random.default_rng(0).normal(size=structure.size)
    assert sorted(structure.best(scores)) == sorted(structure.best_by_ilp(scores))


@pytest.mark.parametrize("spread", [0.1, 5, 30, 1e12])
def test_the_shortcuts_of_eisners_algorithm_keep_it_exact(spread):
    """The best heads may be a tree already, and the arcs of the best tree may be far from the best."""
    random, structure = np.random.default_rng(0), complete_graph(ProjectiveTree, [5])
    choices = product(*map(range, structure.incoming, structure.incoming[1:]))
    trees = np.array([arcs for arcs in choices if is_tree(structure.heads[list(arcs)].tolist(), True)])
    for scores in spread * random.normal(size=(200, structure.size)):
        assert structure.best(scores).tolist() == trees[scores[trees].sum(1).argmax()].tolist()


def test_bad_arrays_never_reach_a_kernel():
    chain = Chain(offsets_of([2]), 2)
    with pytest.raises(ValueError, match="expected 8 scores"):
        chain.best(np.zeros(7))
    with pytest.raises(ValueError, match="finite"):
        chain.best(np.full(8, np.nan))
    with pytest.raises(ValueError, match="outside"):
        Tree(offsets_of([1]), offsets_of([1]), np.array([3]))
    with pytest.raises(ValueError, match="order"):
        SpanSet(offsets_of([2]), np.array([1, 0]), np.array([2, 2]), 2)
