"""Samples, partial annotation and losses, on every kind of output, against enumeration."""

from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from nlpstruct import InputError, UsageError
from nlpstruct.decoders import (
    AtMostOne,
    Excludes,
    LinearChain,
    NonProjectiveTrees,
    ProjectiveTrees,
    RoleSets,
    SemiMarkov,
    role_constraints,
)

ROLES = ["O", "ARG0", "R-ARG0", "C-ARG0", "ARGM-TMP"]
SPANS = [(4, 5), (0, 2), (1, 3), (3, 4)]
RULES = [*role_constraints(ROLES), Excludes("ARGM-TMP", "R-ARG0")]

# Each case gives a function from scores to their distribution, the scores, and every output with the cells
# that it uses and the score of its transitions.


def chain_by_position(rng):
    steps = rng.normal(size=(2, 3, 3))
    outputs = {
        y: (list(enumerate(y)), sum(steps[i, a, b] for i, (a, b) in enumerate(pairwise(y))))
        for y in product(range(3), repeat=3)
    }
    return lambda scores: LinearChain(scores, steps), rng.normal(size=(3, 3)), outputs


def segments(rng):
    outputs = {}
    for cuts in ((0, 1, 2, 3), (0, 2, 3), (0, 1, 3)):
        for labels in product(range(2), repeat=len(cuts) - 1):
            y = tuple((a, b, label) for (a, b), label in zip(pairwise(cuts), labels, strict=True))
            outputs[y] = [(a, b - a - 1, label) for a, b, label in y], 0
    return SemiMarkov, rng.normal(size=(3, 2, 2)), outputs


def is_tree(heads, projective, single_root):
    def reaches_root(word):
        for _ in heads:
            word = heads[word] if word else 0
        return word == 0

    arcs = [sorted((head, word)) for word, head in enumerate(heads) if word]
    crosses = any(a < c < b < d for (a, b), (c, d) in combinations(sorted(arcs), 2))
    has_roots = heads.count(0) == 1 or not single_root
    return has_roots and all(map(reaches_root, range(len(heads)))) and not (projective and crosses)


def trees(kind, labelled, single_root):
    def case(rng):
        outputs = {}
        for heads in ((-1, *heads) for heads in product(range(4), repeat=3)):
            if is_tree(heads, kind is ProjectiveTrees, single_root):
                for labels in product(range(2), repeat=3) if labelled else [()]:
                    cells = [(heads[word], word, *labels[word - 1 : word]) for word in (1, 2, 3)]
                    outputs[(heads, (-1, *labels)) if labelled else heads] = cells, 0
        scores = rng.normal(size=(4, 4, 2) if labelled else (4, 4))
        return lambda scores: kind(scores, labelled=labelled, single_root=single_root), scores, outputs

    case.__name__ = f"{kind.__name__}-{labelled}-{single_root}"
    return case


def role_sets(rng):
    outputs = {}
    for y in product(range(len(ROLES)), repeat=len(SPANS)):
        used = sorted((span, ROLES[label]) for span, label in zip(SPANS, y, strict=True) if label)
        names = [name for _, name in used]
        is_legal = (
            all(left[1] <= right[0] for (left, _), (right, _) in pairwise(used))
            and names.count("ARG0") <= 1
            and ("R-ARG0" not in names or ("ARG0" in names and "ARGM-TMP" not in names))
            and ("C-ARG0" not in names or "ARG0" in names[: names.index("C-ARG0")])
        )
        if is_legal:
            outputs[y] = list(enumerate(y)), 0
    scores = rng.normal(size=(len(SPANS), len(ROLES)))
    return lambda scores: RoleSets(scores, SPANS, constraints=RULES, labels=ROLES), scores, outputs


CASES = [chain_by_position, segments, role_sets]
CASES += [trees(*options) for options in product((NonProjectiveTrees, ProjectiveTrees), *[(False, True)] * 2)]


def key(output):
    return tuple(map(key, output)) if isinstance(output, tuple | list | np.ndarray) else int(output)


def partly(output):
    """Return an annotation that lacks the output's last decision."""
    if isinstance(output[0], int):
        return (*output[:-1], -1)
    return tuple(map(partly, output)) if output[0][0] == -1 else output[:-1]


@pytest.fixture(params=product(CASES, range(3)), ids=lambda pair: f"{pair[0].__name__}-{pair[1]}")
def case(request):
    make, scores, outputs = request.param[0](np.random.default_rng(request.param[1]))
    totals = {y: sum(scores[cell] for cell in cells) + extra for y, (cells, extra) in outputs.items()}
    return make, scores, {y: set(cells) for y, (cells, _) in outputs.items()}, totals


def test_sums_maxima_and_samples(case):
    make, scores, cells, totals = case
    distribution, total = make(scores), np.logaddexp.reduce(list(totals.values()))
    probabilities = {y: np.exp(score - total) for y, score in totals.items()}
    marginals = np.zeros(scores.shape)
    for y, probability in probabilities.items():
        for cell in cells[y]:
            marginals[cell] += probability
    assert distribution.log_partition() == pytest.approx(total)
    assert distribution.marginals() == pytest.approx(marginals)
    assert distribution.entropy() == pytest.approx(-sum(p * np.log(p) for p in probabilities.values()))
    ranked = sorted(totals, key=totals.get, reverse=True)
    assert [key(distribution.best()), *(key(y) for y, _ in distribution.k_best(4))] == [
        ranked[0],
        *ranked[:4],
    ]
    drawn = Counter(map(key, distribution.sample(3000, seed=0)))
    assert drawn.keys() <= totals.keys()
    assert max(abs(drawn[y] / 3000 - p) for y, p in probabilities.items()) < 0.035


def test_the_losses_of_full_and_partial_annotation(case):
    make, scores, cells, totals = case
    gold, distribution = list(totals)[len(totals) // 2], make(scores)
    total = np.logaddexp.reduce(list(totals.values()))
    assert distribution.loss(gold).value == pytest.approx(total - totals[gold])
    assert distribution.loss(gold, "ibt").value == pytest.approx(max(totals.values()) - totals[gold])
    augmented = max(score + 2 * len(cells[y] - cells[gold]) for y, score in totals.items())
    assert distribution.loss(gold, "m3n", margin=2).value == pytest.approx(augmented - totals[gold])

    partial = partly(gold)
    is_segments = isinstance(distribution, SemiMarkov)
    agreeing = [y for y in totals if (y[: len(partial)] if is_segments else partly(y)) == partial]
    known = np.logaddexp.reduce([totals[y] for y in agreeing])
    assert distribution.given(partial).log_partition() == pytest.approx(known)
    assert distribution.loss(partial).value == pytest.approx(total - known)

    direction = np.random.default_rng(0).normal(size=scores.shape) * 1e-6
    for trainer in ("crf", "m3n", "local"):
        ahead, behind = (make(scores + sign * direction).loss(partial, trainer).value for sign in (1, -1))
        slope = (distribution.loss(partial, trainer).gradients[0] * direction).sum()
        assert (ahead - behind) / 2 == pytest.approx(slope, abs=1e-11)


def test_local_decisions_ignore_the_constraints():
    scores = np.log([[1, 3], [1, 4]])
    roles = RoleSets(scores, [(0, 1), (1, 2)], constraints=[AtMostOne(1)])
    assert (roles.best(inference=False).tolist(), roles.best().tolist()) == ([1, 1], [0, 1])
    assert roles.loss([1, 0], "local").value == pytest.approx(-np.log(3 / 4 * 1 / 5))
    segments = SemiMarkov(np.log([[[3], [4]], [[0.5], [1]]]))
    assert segments.best(inference=False) == [(0, 1, 0), (0, 2, 0)]
    assert segments.loss([(0, 2, 0)], "local").value == pytest.approx(-np.log(1 / 4 * 4 / 5 * 2 / 3))


def test_a_mask_may_skip_any_positions():
    rng, mask = np.random.default_rng(0), np.array([True, False, True, True, False])
    emissions, steps, arcs = rng.normal(size=(5, 3)), rng.normal(size=(3, 3)), rng.normal(size=(5, 5))
    spans = rng.normal(size=(5, 2, 3))
    pairs = [
        (
            LinearChain(emissions, steps, mask=mask, end=steps[0]),
            LinearChain(emissions[mask], steps, end=steps[0]),
        ),
        (SemiMarkov(spans, steps, mask=mask), SemiMarkov(spans[mask], steps)),
        (ProjectiveTrees(arcs, mask=mask), ProjectiveTrees(arcs[mask][:, mask])),
    ]
    for masked, compact in pairs:
        assert masked.log_partition() == pytest.approx(compact.log_partition())
    assert pairs[0][0].best()[mask[:4]].tolist() == pairs[0][1].best().tolist()
    assert pairs[2][0].best()[1] == -1 and set(pairs[2][0].best()[2:]) <= {0, 2, 3}


def test_illegal_gold_gives_way_to_the_nearest_legal_output():
    with pytest.warns(UserWarning, match="nearest legal"):
        loss = ProjectiveTrees(np.zeros((4, 4))).loss([-1, 3, 0, 2])
    assert 0 < loss.value <= np.log(7) + 1e-9


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: LinearChain(np.zeros((2, 3))).loss([0, 3]), InputError, "must be below 3"),
        (lambda: LinearChain(np.zeros((2, 3))).loss([0.0, 1.0]), InputError, "whole numbers"),
        (lambda: LinearChain(np.zeros((2, 3))).loss([0, 1], "svm"), UsageError, "unknown trainer"),
        (lambda: SemiMarkov(np.zeros((4, 2, 1))).loss([(0, 3, 0)]), InputError, "no segment from 0 to 3"),
        (lambda: SemiMarkov(np.zeros((4, 2, 1))).loss([(0, 2, 0), (1, 2, 0)]), InputError, "overlap"),
        (lambda: RoleSets(np.zeros((1, 2)), [(1, 1)]), InputError, "a later end"),
        (lambda: RoleSets(np.zeros((1, 2)), [(0, 1)], constraints=[AtMostOne("A")]), UsageError, "names 'A'"),
    ],
)
def test_a_mistake_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
