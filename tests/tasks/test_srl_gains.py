import numpy as np
import pytest

from nlpstruct.structures import AtMostOne, Constrained, Rules, SpanSet
from nlpstruct.tasks.srl.gains import argument_marginals


@pytest.mark.parametrize("seed", range(30))
def test_leaving_out_negligible_labels_hardly_changes_the_marginals(seed):
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.integers(0, 8, (2, 6))).ravel()
    spans = SpanSet(np.array([0, 6, 12]), starts, starts + rng.integers(1, 4, 12), 4)
    scores, legal = rng.normal(-8, 8, (12, 4)).astype(np.float32), rng.random((12, 4)) > 0.2
    scores[:, 0], legal[:, 0] = rng.normal(size=12), True
    if seed % 2:  # A given argument, with a poor score.
        scores[3], legal[3] = [-np.inf, -np.inf, -30, -np.inf], True
    structure = Constrained(spans, Rules([AtMostOne(1), AtMostOne(2)]), legal.ravel())
    exact = structure.marginals(0.7 * scores.ravel())[1]
    np.testing.assert_allclose(argument_marginals(structure, scores.ravel(), 0.7).ravel(), exact, atol=1e-3)
