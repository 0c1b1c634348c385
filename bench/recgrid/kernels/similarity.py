"""Similarities between rows of ratings, over the entries that both rows hold."""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array
from recgrid.kernels.jit import Csr, csr, kernel, spread, unsigned

MEASURES = ("pearson", "cosine", "msd", "pearson-baseline")
PEARSON, COSINE, MSD, SHRUNK = range(4)
SHRINKAGE = 100


def rating_similarity(ratings: csr_array, transposed: csr_array, chosen: Array, measure: str, threads: int) -> Array:
    """The chosen rows of `ratings` x the columns of `transposed`, as Surprise defines them.

    For "pearson-baseline", pass ratings less their baselines.
    """
    left, right, picked = csr(ratings, np.float64), csr(transposed, np.float64), unsigned(chosen)
    block = np.empty((len(chosen), transposed.shape[1]))
    kind = MEASURES.index(measure)
    spread(lambda a, b: _similarities(left, right, picked[a:b], kind, block[a:b]), len(chosen), threads)
    return block


@kernel
def _from_sums(kind: int, n: float, x: float, y: float, xy: float, xx: float, yy: float) -> float:
    if kind == MSD:
        return 1 / (max(xx + yy - 2 * xy, 0.0) / n + 1) if n else 0.0
    if kind == PEARSON:
        # A spread this small is rounding error in constant ratings.
        if n * xx - x * x <= 1e-12 * n * xx or n * yy - y * y <= 1e-12 * n * yy:
            return 0.0
        xy, xx, yy = n * xy - x * y, n * xx - x * x, n * yy - y * y
    cosine = xy / np.sqrt(xx * yy) if xx * yy > 0 else 0.0
    return cosine * ((n - 1) / (n - 1 + SHRINKAGE)) if kind == SHRUNK else cosine


@kernel
def _similarities(left: Csr, right: Csr, chosen: Array, kind: int, block: Array) -> None:
    indptr, indices, data = right
    sums = np.empty((block.shape[1], 6))
    for r, row in enumerate(chosen):
        sums[:] = 0
        for p in range(left[0][row], left[0][row + 1]):
            x, column = left[2][p], left[1][p]
            for q in range(indptr[column], indptr[column + 1]):
                other, y = indices[q], data[q]
                sums[other, 0] += 1
                sums[other, 1] += x
                sums[other, 2] += y
                sums[other, 3] += x * y
                sums[other, 4] += x * x
                sums[other, 5] += y * y
        for other, s in enumerate(sums):
            block[r, other] = _from_sums(kind, s[0], s[1], s[2], s[3], s[4], s[5])
