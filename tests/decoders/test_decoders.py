"""The decoders on plain arrays, against enumeration."""

import subprocess
import sys
from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest
from cases import is_tree

from nlpstruct import InputError, UsageError
from nlpstruct.decoders import (
    Infeasible,
    LinearChain,
    NonProjectiveTrees,
    ProjectiveTrees,
    SemiMarkov,
    chu_liu_edmonds,
    eisner,
    semi_markov,
    viterbi,
)

# Each enumeration yields an output, the cells of the scores that it uses, and its labels in order.


def chains(n):
    for labels in product(range(3), repeat=n):
        yield labels, list(enumerate(labels)), labels


def cuts(start, n):
    if start == n:
        yield ()
    for end, label in product(range(start + 1, min(start + 2, n) + 1), range(3)):
        yield from (((start, end, label), *rest) for rest in cuts(end, n))


def segmentations(n):
    for segments in cuts(0, n):
        yield segments, [(s, e - s - 1, label) for s, e, label in segments], [s[2] for s in segments]


def trees(n, projective=False):
    for heads in product(range(n), repeat=n - 1):
        if is_tree([head - 1 for head in heads], projective):
            yield (-1, *heads), [(head, word) for word, head in enumerate(heads, 1)], []


KINDS = {
    LinearChain: (lambda n: (n, 3), chains),
    SemiMarkov: (lambda n: (n, 2, 3), segmentations),
    NonProjectiveTrees: (lambda n: (n + 1, n + 1), lambda n: trees(n + 1)),
    ProjectiveTrees: (lambda n: (n + 1, n + 1), lambda n: trees(n + 1, projective=True)),
}


def random_scores(rng, shape):
    scores = rng.normal(size=shape) * rng.choice([1, 100])
    return np.where(rng.random(shape) < rng.choice([0, 0.3]), -np.inf, scores)


@pytest.mark.parametrize("kind", KINDS)
def test_every_method_agrees_with_enumeration(kind):
    shape, enumerate_outputs = KINDS[kind]
    feasible = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n = seed % 5
        scores, transitions = random_scores(rng, shape(n)), random_scores(rng, (3, 3))
        has_transitions = kind in (LinearChain, SemiMarkov)
        distribution = kind(scores, transitions) if has_transitions else kind(scores)
        scored = [
            (sum(scores[c] for c in cells) + sum(transitions[t] for t in pairwise(labels)), y, cells, labels)
            for y, cells, labels in enumerate_outputs(n)
        ]
        scored = sorted((row for row in scored if row[0] > -np.inf), key=lambda row: -row[0])
        if not scored:
            for method in (distribution.best, distribution.marginals, lambda d=distribution: d.k_best(2)):
                with pytest.raises(Infeasible, match="every output"):
                    method()
            continue
        feasible += 1
        total = np.logaddexp.reduce([float(row[0]) for row in scored])
        marginals, counts = np.zeros(scores.shape), np.zeros((3, 3))
        for score, _, cells, labels in scored:
            for cell in cells:
                marginals[cell] += np.exp(score - total)
            for pair in pairwise(labels):
                counts[pair] += np.exp(score - total)
        by_output = {row[1]: row[0] for row in scored}
        assert by_output[tuple(distribution.best())] == pytest.approx(scored[0][0], abs=1e-9)
        assert distribution.log_partition() == pytest.approx(total, abs=1e-9)
        assert distribution.marginals() == pytest.approx(marginals, abs=1e-9)
        entropy = -sum(np.exp(row[0] - total) * (row[0] - total) for row in scored)
        assert distribution.entropy() == pytest.approx(entropy, abs=1e-8)
        if has_transitions:
            assert distribution.transition_marginals() == pytest.approx(counts, abs=1e-9)
        found = distribution.k_best(30)
        assert [score for _, score in found] == pytest.approx([row[0] for row in scored[:30]], abs=1e-9)
        assert all(by_output.pop(tuple(y)) == pytest.approx(score, abs=1e-9) for y, score in found)
    assert feasible > 40


@pytest.mark.parametrize("kind", KINDS)
def test_a_padded_batch_equals_its_examples_and_padding_is_not_read(kind):
    rng, shape = np.random.default_rng(0), KINDS[kind][0]
    examples = [rng.normal(size=shape(n)).astype(np.float32) for n in (3, 0, 6, 1)]
    batch = np.full((4, *shape(6)), np.nan, np.float32)
    for padded, scores in zip(batch, examples, strict=True):
        padded[tuple(map(slice, scores.shape))] = scores
    together = kind(batch, lengths=[len(scores) for scores in examples])
    for number, scores in enumerate(examples):
        alone, best = kind(scores), together.best()[number]
        if kind is not SemiMarkov:
            assert (best[len(scores) :] == -1).all()
        assert list(best[: len(scores)]) == list(alone.best())
        assert together.log_partition()[number] == alone.log_partition()
        marginals = together.marginals()[number]
        assert (marginals[tuple(map(slice, scores.shape))] == alone.marginals()).all()
        assert marginals.sum() == pytest.approx(alone.marginals().sum())
        assert [s for _, s in together.k_best(3)[number]] == [s for _, s in alone.k_best(3)]


def test_each_example_may_have_its_own_transitions_and_boundary_scores():
    stay, switch = 5 * np.eye(2), -5 * np.eye(2)
    labels = viterbi(np.zeros((2, 3, 2)), [stay, switch], [3, 2], start=[0, 1])
    assert labels.tolist() == [[1, 1, 1], [1, 0, -1]]
    assert viterbi(np.zeros((3, 2)), stay, start=[0, 1], end=[2, 0]).tolist() == [0, 0, 0]


def test_chu_liu_edmonds_agrees_with_networkx_on_long_sentences():
    for nodes in (31, 102):
        scores = np.random.default_rng(nodes).normal(size=(nodes, nodes))
        graph = nx.DiGraph()
        for head, word in product(range(nodes), range(1, nodes)):
            if head != word and (nodes < 50 or abs(head - word) < 4):
                graph.add_edge(head, word, weight=1000 * (head == 0) - scores[head, word])
            else:
                scores[head, word] = -np.inf
        expected = {word: head for head, word in nx.minimum_spanning_arborescence(graph).edges}
        assert chu_liu_edmonds(scores).tolist() == [-1, *(expected[word] for word in range(1, nodes))]


def test_masks_and_unread_cells_and_any_memory_layout_are_harmless():
    scores = np.random.default_rng(0).normal(size=(6, 6))
    for decode in (chu_liu_edmonds, eisner):
        expected = decode(scores)
        changed = np.asfortranarray(scores)
        changed[:, 0] = changed[range(6), range(6)] = np.nan
        changed[next(h for h in range(6) if h not in (expected[1], 1)), 1] = np.finfo(float).min
        changed.flags.writeable = False
        assert (decode(changed) == expected).all()
        assert (decode((1e9 + scores).tolist()) == expected).all()


def test_the_lowest_float_masks_a_part_in_marginals_too():
    scores = np.zeros((4, 4))
    scores[2:, 1] = np.finfo(np.float32).min
    expected = NonProjectiveTrees(np.where(scores, -np.inf, 0)).marginals()
    assert NonProjectiveTrees(scores).marginals() == pytest.approx(expected)


def test_the_marginals_of_a_long_segmentation_cover_each_position_once():
    marginals = SemiMarkov(np.random.default_rng(0).normal(size=(20_000, 3, 2))).marginals()
    assert marginals.sum((0, 2)) @ [1, 2, 3] == pytest.approx(20_000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: viterbi(np.zeros(3)), r"shape \(positions, labels\).*\(3,\)"),
        (lambda: viterbi(np.zeros((3, 0))), "no labels"),
        (lambda: viterbi(np.zeros((3, 2)), np.zeros((3, 3))), r"transitions must have the shape \(2, 2\)"),
        (lambda: viterbi(np.zeros((3, 2)), [[0, np.inf], [0, 0]]), "transitions holds inf"),
        (lambda: viterbi([[[0, 0]], [[0, np.nan]]]), "example 1 of the batch: emissions holds nan"),
        (lambda: viterbi([[0, 1], [0]]), "differ in length"),
        (lambda: viterbi([["a"]]), "real numbers"),
        (lambda: viterbi(np.zeros((2, 3, 2)), lengths=[3, 4]), r"lengths\[1\] is 4"),
        (lambda: viterbi(np.zeros((2, 3, 2)), lengths=[3]), "each of 2 examples"),
        (lambda: viterbi(np.zeros((2, 3, 2)), lengths=[1.5, 2]), "whole number"),
        (lambda: semi_markov(np.full((2, 2, 2), np.nan)), "scores holds nan"),
        (lambda: eisner(np.zeros((3, 4))), "square"),
        (lambda: chu_liu_edmonds(np.zeros((0, 0))), "the root counts"),
        (lambda: chu_liu_edmonds(np.full((3, 3), 1e308)), "must be below"),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_k_must_be_positive():
    with pytest.raises(UsageError, match="at least 1"):
        LinearChain(np.zeros((2, 2))).k_best(0)


def test_the_decoders_import_neither_spacy_nor_scikit_learn():
    code = "import sys, nlpstruct.decoders; print(*{'spacy', 'sklearn'} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()
