"""Small random structures, each with all its legal outputs, found by brute force."""

from itertools import combinations, pairwise, product

import numpy as np

from nlpstruct.arrays import offsets_of
from nlpstruct.structures import (
    AtMostOne,
    Chain,
    Choice,
    Constrained,
    Excludes,
    Hidden,
    Hierarchy,
    Implies,
    Listed,
    ProjectiveTree,
    RequiresEarlier,
    Rules,
    Scheme,
    SecondOrderTree,
    Segmentation,
    SpanSet,
    Tree,
)
from nlpstruct.structures.assignment import Assignment, Inequalities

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


def assignment(rng):
    coefficients = rng.integers(-2, 3, (3, 4, 3)) * (rng.random((3, 4, 1)) < 0.6) / 10
    bounds = rng.integers(-1, 3, 3) / 10
    s = Assignment(Inequalities(coefficients, bounds), members=2)
    legal = [
        values
        for values in product(range(3), repeat=4)
        if (coefficients[:, range(4), values].sum(1) <= bounds + 1e-6).all()
    ]
    return s, [[[3 * r + v for r, v in zip(s.rows(m), y, strict=True)] for y in legal] for m in range(2)]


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


def labellings(parents, fields, above, blocks):
    """Each legal choice of labels for one tree, with the fields of each record, from the rules as stated."""
    outside, record, inside, region = 0, 1, 2, (3 + fields) * above

    def ancestors(node):
        return [] if parents[node] < 0 else [parents[node], *ancestors(parents[node])]

    nodes = range(len(parents))
    for roles in product(range(2 + fields), repeat=len(parents)):  # Nothing, a record, or a field.
        over = [[roles[a] for a in ancestors(node) if roles[a]] for node in nodes]
        under = [[roles[d] - 2 for d in nodes if roles[d] > 1 and node in ancestors(d)] for node in nodes]
        if any(over[n] != [1] * (roles[n] > 1) for n in nodes if roles[n]):
            continue
        if any(not under[n] or len(set(under[n])) < len(under[n]) for n in nodes if roles[n] == 1):
            continue
        options = []
        for n in nodes:
            block = 3 + fields + above + (under[n][0] if len(under[n]) == 1 else fields)
            plain = {block if blocks and under[n] else inside} if over[n] else {outside, region}
            options.append([record] if roles[n] == 1 else [roles[n] + 1] if roles[n] else sorted(plain))
        for labels in product(*options):
            upper = [n for n in nodes if labels[n] in (record, region) and labels[n] != outside]
            if all(labels[a] == region for n in upper for a in ancestors(n)):
                yield labels, {n: under[n] for n in nodes if roles[n] == 1}


def hierarchy(rng, most=5):
    offsets, parents = sizes(rng, most)[:3], []
    for first, end in pairwise(offsets):
        path = []
        for node in range(first, end):
            path = path[: rng.integers(1, len(path) + 1)] if path else path
            parents.append(path[-1] if path else -1)
            path.append(node)
    scheme = Scheme(int(rng.integers(1, 4)), *(rng.random(2) < 0.5).tolist())
    kinds, size = rng.integers(2, size=len(parents)), scheme.labels
    s = Hierarchy(offsets, np.array(parents, int), scheme, kinds, 2)

    def outputs(rows):
        local = [max(parents[row] - rows.start, -1) for row in rows]
        for labels, records in labellings(local, scheme.fields, scheme.above, scheme.blocks):
            found = [s.part("labels", row, label) for row, label in zip(rows, labels, strict=True)]
            for (n, held), f in product(records.items(), range(scheme.fields)):
                found.append(s.part("fields", rows[n], 2 * f + (f in held)))
            for n, parent in list(enumerate(local))[1:]:
                found.append(s.part("children", 0, labels[parent] * size + labels[n]))
                for elder in [e for e in range(n) if local[e] == parent][-1:]:
                    found.append(s.part("siblings", kinds[rows[n]], labels[elder] * size + labels[n]))
            yield found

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
                for row, state in zip(rows, z, strict=True):
                    earlier = s.base.parents[row] if case is hierarchy else row - 1
                    before = z[earlier - rows.start] if earlier >= rows.start else 0
                    found += [s.part("states", row, 2 * labels[row] + state), s.part("gates", row, state)]
                    found.append(s.part("links", 0, 4 * labels[row] + 2 * before + state))
                    found.append(s.part("gate_links", 0, 2 * before + state))
                yield found

        return s, [[z for y in each for z in completions(s.rows(m), y)] for m, each in enumerate(made[1])]

    build.__name__ = f"hidden_{case.__name__}"
    return build


HIDDEN = [hidden(chain), hidden(segmentation), hidden(hierarchy)]
CASES = [choice, listed, chain, segmentation, spans, tree, projective_tree, second_order, hierarchy, *HIDDEN]
CASES += [constrained(spans), constrained(chain), constrained(segmentation), assignment]


def random_scores(rng, size):
    scores = rng.integers(-2, 3, size) if rng.random() < 0.5 else rng.normal(size=size)
    return np.where(rng.random(size) < rng.choice([0, 0, 0.1, 0.3]), -np.inf, scores).astype(np.float32)
