"""PoMEN's prediction rule, against an enumeration of every output with every assignment of states."""

from collections import defaultdict

import numpy as np
import pytest
from cases import HIDDEN

from nlpstruct.structures.search import k_best


def expected_scores(structure, outputs, scores):
    """Return Σ_z p₀(z)·score(y, z) for each y, where the gates give p₀ and the other parts the score."""
    by_visible = defaultdict(list)
    for parts in map(np.array, outputs):
        is_gate = parts >= structure.starts["gates"]
        visible = tuple(sorted(parts[parts < structure.base.size].tolist()))
        by_visible[visible].append((np.exp(scores[parts[is_gate]].sum()), scores[parts[~is_gate]].sum()))
    return {
        y: np.average([s for _, s in rows], weights=[p for p, _ in rows]) for y, rows in by_visible.items()
    }


@pytest.mark.parametrize("case", HIDDEN, ids=lambda case: case.__name__)
def test_the_best_the_k_best_and_the_marginals_follow_the_expected_score(case):
    random, checked, differs_from_the_maximum = np.random.default_rng(0), 0, False
    while checked < 25:
        structure, outputs = case(random)
        if structure.members != 1 or not structure.offsets[-1]:
            continue
        checked += 1
        scores, size = 2 * random.standard_normal(structure.size, np.float32), structure.base.size
        expected, averaged = expected_scores(structure, outputs[0], scores), structure.averaged_scores(scores)
        ranked = sorted(expected, key=expected.get, reverse=True)
        found = k_best(structure, averaged, 4)
        assert [tuple(sorted(parts[parts < size])) for parts, _ in found] == ranked[:4]
        assert [score for _, score in found] == pytest.approx([expected[y] for y in ranked[:4]], abs=1e-4)
        marginals, total = np.zeros(size), np.logaddexp.reduce(list(expected.values()))
        for y, score in expected.items():
            np.add.at(marginals, list(y), np.exp(score - total))
        assert structure.marginals(averaged)[1][:size] == pytest.approx(marginals, abs=1e-4)
        joint = structure.best(scores)
        differs_from_the_maximum |= tuple(sorted(joint[joint < size])) != ranked[0]
    assert differs_from_the_maximum
