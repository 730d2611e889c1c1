"""Standardising real-valued features for training, so that their units do not matter."""

from typing import Any

import numpy as np
from scipy import sparse

from nlpstruct.arrays import Scores


class Standardiser:
    """Maps each feature x to (x - mean) / scale. Features that are only ever 0 or 1 stay as they are.

    A feature that most rows have is centred and divided by its standard deviation. Centring a rarer one would
    fill the matrix, so it is only divided by the root mean square of its values other than 0.
    """

    def __init__(self, matrix: Any) -> None:
        rows, size = matrix.shape
        self._means, self._scales = np.zeros(size), np.ones(size)
        real = np.unique(matrix.indices[matrix.data != 1])
        columns = matrix[:, real].tocsc()
        counts = np.diff(columns.indptr)
        self._scales[real] = np.sqrt(np.ravel(columns.power(2).sum(0)) / counts)
        common = counts > rows / 2
        dense = columns[:, common].toarray()
        varies = np.ptp(dense, axis=0) > 0
        self._means[real[common][varies]] = dense.mean(0)[varies]
        self._scales[real[common][varies]] = dense.std(0)[varies]

    def transform(self, matrix: Any) -> Any:
        if self._means.any():
            matrix = matrix - sparse.csr_matrix(np.ones((matrix.shape[0], 1))) @ sparse.csr_matrix(
                self._means
            )
        return sparse.csr_matrix(
            (matrix.data / self._scales[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
        )

    def restore_units(self, weights: Scores) -> None:
        """Change weights (features, columns) in place, to give the same scores on the original features."""
        weights /= self._scales[:, None]
        centred = np.flatnonzero(self._means)
        weights[0] -= self._means[centred] @ weights[centred]
