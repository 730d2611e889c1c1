"""Standardising real-valued features, so that their units do not matter.

A feature that most rows have is centred and divided by its standard deviation. Centring a rarer one would
fill the matrix, so it is only divided by the root mean square of its values other than 0. Features that are
only ever 0 or 1 stay as they are.
"""

from typing import Any

import numpy as np
from scipy import sparse

from nlpstruct.arrays import Reals


def means_and_scales(matrix: Any) -> tuple[list[tuple[int, float]], Reals]:
    """Return the features to centre with their means, and the divisor of every feature."""
    rows, size = matrix.shape
    scales = np.ones(size)
    real = np.unique(matrix.indices[matrix.data != 1])
    columns = matrix[:, real].tocsc()
    counts = np.diff(columns.indptr)
    scales[real] = np.sqrt(np.ravel(columns.power(2).sum(0)) / counts)
    common = counts > rows / 2
    dense = columns[:, common].toarray()
    varies = np.ptp(dense, axis=0) > 0
    features = real[common][varies]
    scales[features] = dense.std(0)[varies]
    return list(zip(features.tolist(), dense.mean(0)[varies].tolist(), strict=True)), scales


def centred(matrix: Any, means: list[tuple[int, float]]) -> Any:
    """Subtract the means while the values still have 64 bits. A timestamp would not survive 32."""
    if not means:
        return matrix
    rows, (features, values) = matrix.shape[0], zip(*means, strict=True)
    starts = len(means) * np.arange(rows + 1)
    return matrix - sparse.csr_matrix((np.tile(values, rows), np.tile(features, rows), starts), matrix.shape)


def scaled(matrix: Any, scales: Reals) -> Any:
    return sparse.csr_matrix(
        (matrix.data / scales[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
    )
