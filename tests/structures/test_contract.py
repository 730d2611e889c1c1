"""Every structure against brute-force enumeration, under random masks and ties."""

from itertools import combinations, islice, pairwise, product

import networkx as nx
import numpy as np
import pytest

from nlpstruct.arrays import offsets_of
from nlpstruct.errors import Infeasible
from nlpstruct.structures import (
    AtMostOne,
    Chain,
    Choice,
    Constrained,
    CrossingSecondOrderTree,
    Excludes,
    Hidden,
    Implies,
    Limit,
    Listed,
    ProjectiveTree,
    RequiresEarlier,
    Rules,
    Search,
    SecondOrderTree,
    Segmentation,
    SpanSet,
    Tree,
    search,
    span_set,
)

# Each case returns a structure and, for each member, all its legal outputs as lists of parts.


def sizes(rng, most, least=0):
    return offsets_of(rng.integers(least, most + 1, rng.integers(1, 4)).tolist())


def choice(rng):
    s = Choice(sizes(rng, 3, least=1), 2)
    return s, [[[2 * r + c] for r in s.rows(m) for c in range(2)] for m in range(s.members)]


def chain(rng):
    s = Chain(sizes(rng, 4), 3)

    def parts(rows, labels):
        steps = [s.part("transitions", 0, 3 * a + b) for a, b in pairwise(labels)]
        return [s.part("labels", r, label) for r, label in zip(rows, labels, strict=True)] + steps

    rows = map(s.rows, range(s.members))
    return s, [[parts(r, labels) for labels in product(range(3), repeat=len(r))] for r in rows]


def cuts(start, stop):
    if start == stop:
        yield []
    for end in range(start + 1, stop + 1):
        for label in range(0 if end == start + 1 else 1, 3):
            yield from ([(start, end, label), *rest] for rest in cuts(end, stop))


def segmentation(rng):
    s = Segmentation(sizes(rng, 4), 3, widths=2)

    def parts(segments):
        found = [s.part("transitions", 0, 3 * a[2] + b[2]) for a, b in pairwise(segments)]
        for start, end, label in segments:
            found.append(s.part("spans", 2 * start + (end - start > 1), label))
            for i in range(start, end):
                found.append(s.part("open", i, label * (i == start)))
                found.append(s.part("close", i, label * (i == end - 1)))
                found.append(s.part("inside", i, label))
        return found

    return s, [[parts(c) for c in cuts(*s.offsets[m : m + 2])] for m in range(s.members)]


def spans(rng):
    offsets = sizes(rng, 4)
    starts = np.concatenate([np.sort(rng.integers(0, 5, n)) for n in np.diff(offsets)])
    ends = starts + rng.integers(1, 3, len(starts))
    s = SpanSet(offsets, starts, ends, 4)

    def outputs(rows):
        for labels in product(range(4), repeat=len(rows)):
            used = [r for r, label in zip(rows, labels, strict=True) if label]
            if all(ends[a] <= starts[b] for a, b in combinations(used, 2)):
                yield [4 * r + label for r, label in zip(rows, labels, strict=True)]

    return s, [list(outputs(s.rows(m))) for m in range(s.members)]


def listed(rng):
    vectors = np.array([v for v in product(range(2), repeat=3) if rng.random() < 0.6 or not any(v)])
    s = Listed(vectors, 2, members=2)
    return s, [
        [[2 * r + label for r, label in zip(s.rows(m), v, strict=True)] for v in vectors] for m in range(2)
    ]


def complete_graph(kind, lengths):
    heads = [h for n in lengths for d in range(n) for h in range(-1, n) if h != d]
    return kind(offsets_of(lengths), offsets_of(n for n in lengths for _ in range(n)), np.array(heads, int))


def is_tree(heads, projective):
    for node in range(len(heads)):
        for _ in heads:
            node = heads[node] if node >= 0 else node
        if node >= 0:
            return False
    arcs = sorted(sorted(arc) for arc in enumerate(heads))
    crossing = any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))
    return heads.count(-1) == min(len(heads), 1) and not (projective and crossing)


def trees_of(s):
    def outputs(rows):
        for arcs in product(*(range(s.incoming[r], s.incoming[r + 1]) for r in rows)):
            if is_tree([s.heads[arc] for arc in arcs], isinstance(s, ProjectiveTree)):
                yield list(arcs)

    return s, [list(outputs(s.rows(m))) for m in range(s.members)]


def tree(rng):
    return trees_of(complete_graph(Tree, np.diff(sizes(rng, 4)).tolist()))


def projective_tree(rng):
    return trees_of(complete_graph(ProjectiveTree, np.diff(sizes(rng, 4)).tolist()))


def second_order(rng, kind=SecondOrderTree, most=5):
    """Over some of the arcs, in any order. Parts are found by what the structure says their rows mean."""
    lengths = np.diff(sizes(rng, most)).tolist()
    incoming = [
        [h for h in rng.permutation(n + 1) - 1 if h != d and (h == d - 1 or rng.random() < 0.7)]
        for n in lengths
        for d in range(n)
    ]
    s = kind(
        offsets_of(lengths), offsets_of(map(len, incoming)), np.array([h for hs in incoming for h in hs], int)
    )
    (above, dependents, places), sides, children = s.links[:3]
    attached = [arc for arc in range(len(s.heads)) if above[arc] >= 0]
    nearer = [children[sides[2 * above[a] + (dependents[a] > above[a])] : places[a]] for a in attached]
    siblings = [
        (a, node) for a, arcs in zip(attached, nearer, strict=True) for node in (-1, *dependents[arcs])
    ]
    grandparents = [(a, upper) for a in attached for upper in range(*s.incoming[above[a] : above[a] + 2])]

    def outputs(rows):
        for arcs in product(*(range(s.incoming[r], s.incoming[r + 1]) for r in rows)):
            if is_tree(heads := [s.heads[arc] for arc in arcs], kind is SecondOrderTree):
                parts = list(arcs)
                for head, right in product(range(len(rows)), (0, 1)):
                    nearer, last = -1, len(s.heads) + 2 * rows[head] + right
                    for child in range(head + 1, len(rows)) if right else range(head - 1, -1, -1):
                        if heads[child] == head:
                            parts.append(s.part("siblings", siblings.index((arcs[child], nearer))))
                            parts.append(
                                s.part("grandparents", grandparents.index((arcs[child], arcs[head])))
                            )
                            nearer, last = rows[child], arcs[child]
                    parts.append(s.part("outermost", last))
                yield parts

    return s, [list(outputs(s.rows(m))) for m in range(s.members)]


def constrained(case):
    def build(rng):
        base, outputs = case(rng)
        name = next(iter(base.shapes))
        pick = lambda: rng.permutation(np.arange(1, base.shapes[name][1]))[:2].tolist()  # noqa: E731
        (once, _), (a, b), (c, d), (e, f) = pick(), pick(), pick(), pick()
        checks = {
            AtMostOne(once): lambda y: y.count(once) < 2,
            Implies(a, b): lambda y: a not in y or b in y,
            RequiresEarlier(c, d): lambda y: all(d in y[:i] for i, x in enumerate(y) if x == c),
            Excludes(e, f): lambda y: not (e in y and f in y),
        }
        rules = [rule for rule in checks if rng.random() < 0.6]
        legal = rng.random(base.size) > 0.05

        def obeys(parts):
            labels = base.cells(np.sort(np.array(parts, int)), name)[1].tolist()
            return legal[parts].all() and all(checks[rule](labels) for rule in rules)

        return Constrained(base, Rules(rules), legal), [list(filter(obeys, each)) for each in outputs]

    build.__name__ = f"constrained_{case.__name__}"
    return build


def hidden(case):
    def build(rng):
        while (made := case(rng))[0].offsets[-1] > 4:
            pass
        s = Hidden(made[0], 2)

        def completions(rows, parts):
            labels = s.labels(np.array(parts, int), s.refined)
            for z in product(range(2), repeat=len(rows)):
                found = list(parts)
                for row, (before, state) in zip(rows, pairwise([0, *z]), strict=True):
                    found += [s.part("states", row, 2 * labels[row] + state), s.part("gates", row, state)]
                    found.append(s.part("links", 0, 4 * labels[row] + 2 * before + state))
                    found.append(s.part("gate_links", 0, 2 * before + state))
                yield found

        return s, [[z for y in each for z in completions(s.rows(m), y)] for m, each in enumerate(made[1])]

    build.__name__ = f"hidden_{case.__name__}"
    return build


HIDDEN = [hidden(chain), hidden(segmentation)]
CASES = [choice, listed, chain, segmentation, spans, tree, projective_tree, second_order, *HIDDEN]
CASES += [constrained(spans), constrained(chain), constrained(segmentation)]


def random_scores(rng, size):
    scores = rng.integers(-2, 3, size) if rng.random() < 0.5 else rng.normal(size=size)
    return np.where(rng.random(size) < rng.choice([0, 0, 0.1, 0.3]), -np.inf, scores).astype(np.float32)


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


def limited(case, seed):
    """A search under random limits, its scores, and the best score of each set of decisions that obeys."""
    rng = np.random.default_rng(seed)
    structure, outputs = case(rng)
    while np.prod([len(each) for each in outputs]) > 1000:
        structure, outputs = case(rng)
    scores = random_scores(rng, structure.size)
    local = np.array(
        [p for start, end in zip(*structure.groups(), strict=True) for p in range(start, end)], int
    )
    sides = rng.choice([1, -1, 0], (rng.integers(4), len(local)), p=[0.4, 0.15, 0.45])
    limits = [Limit(local[side > 0], local[side < 0], int(rng.integers(2))) for side in sides]

    def broken(parts):
        return [x for x in limits if np.isin(x.plus, parts).sum() - np.isin(x.minus, parts).sum() > x.most]

    tops = {}
    for pieces in product(*outputs):
        parts = [part for piece in pieces for part in piece]
        key = frozenset(parts).intersection(local.tolist())
        tops[key] = max(tops.get(key, -np.inf), scores[parts].sum(dtype=float))
    tops = {key: top for key, top in tops.items() if top > -np.inf and not broken(list(key))}
    return Search(structure, broken), scores, tops, set(local.tolist())


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("branches", "trials"), [(200, 40), (2, 20)])
def test_search_finds_the_best_output_within_limits(case, branches, trials, monkeypatch):
    monkeypatch.setattr(search, "MOST_BRANCHES", branches)
    for seed in range(trials):
        searcher, scores, tops, local = limited(case, seed)
        if not tops:
            with pytest.raises(Infeasible):
                searcher.best(scores)
            continue
        parts = searcher.best(scores)
        assert searcher.proven and frozenset(local.intersection(parts.tolist())) in tops
        assert scores[parts].sum() == pytest.approx(max(tops.values()), abs=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_k_best_lists_distinct_legal_outputs_best_first(case):
    for seed in range(25):
        searcher, scores, tops, local = limited(case, seed)
        found = list(islice(searcher.k_best(scores), 12))
        assert [score for _, score in found] == pytest.approx(sorted(tops.values())[::-1][:12], abs=1e-4)
        keys = [frozenset(local.intersection(parts.tolist())) for parts, _ in found]
        assert len(set(keys)) == len(keys)
        assert [tops[key] for key in keys] == pytest.approx([score for _, score in found], abs=1e-4)


def test_out_of_time_gives_a_legal_output_that_is_marked_unproven():
    structure = Chain(offsets_of([12]), 3)
    scores = np.random.default_rng(0).normal(size=structure.size).astype(np.float32)
    limit = Limit(np.flatnonzero(np.arange(36) % 3), np.zeros(0, int), 2)
    searcher = Search(structure, lambda parts: [limit] * int(np.isin(limit.plus, parts).sum() > 2), seconds=0)
    assert np.count_nonzero(structure.labels(searcher.best(scores), "labels")) <= 2
    assert not searcher.proven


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
def test_marginals_are_the_slope_of_the_log_partition(case):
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
