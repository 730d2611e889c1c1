"""Limits and the k best, on every structure, against enumeration."""

from itertools import combinations, islice, product

import numpy as np
import pytest
from cases import CASES, random_scores

from nlpstruct.arrays import offsets_of
from nlpstruct.errors import Infeasible
from nlpstruct.structures import Chain, Limit, Search, search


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


def test_the_k_best_of_a_long_chain_need_few_decodings(monkeypatch):
    """With transitions of zero, the k best change the words with the smallest margins."""
    size, chain = 300, Chain(np.array([0, 300]), 2)
    scores = np.zeros(chain.size, np.float32)
    margins = chain.view(scores, "labels")[:, 0] = np.random.default_rng(0).uniform(0.01, 5, size)
    smallest = np.sort(margins)[:8]
    losses = sorted(sum(chosen) for count in range(9) for chosen in combinations(smallest, count))
    calls, best = [], Chain.best
    monkeypatch.setattr(Chain, "best", lambda *arguments: calls.append(1) or best(*arguments))
    found = [score for _, score in islice(Search(chain, lambda parts: []).k_best(scores), 8)]
    assert margins.sum() - np.array(found) == pytest.approx(losses[:8], abs=1e-3)
    assert len(calls) < size


def test_the_time_limit_ends_a_k_best_search():
    chain = Chain(np.array([0, 50]), 3)
    scores = np.random.default_rng(0).normal(size=chain.size).astype(np.float32)
    search = Search(chain, lambda parts: [], seconds=1e-9)
    assert [parts.tolist() for parts, _ in search.k_best(scores)] == [chain.best(scores).tolist()]
    assert not search.proven
