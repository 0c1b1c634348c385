"""Many signals at once through a sparse matrix, or through a polynomial in a product of two that is never formed."""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, Block, frozen
from recgrid.kernels.jit import csr, kernel, spread
from recgrid.kernels.lanes import LANES, Tables, add_to, load, multiply


class Times:
    """Gives `signals @ matrix`, for dense signals."""

    def __init__(self, matrix: csr_array) -> None:
        self.transposed, self.width, self.space = csr(matrix.T.tocsr()), matrix.shape[1], Tables(*matrix.shape)

    def __call__(self, signals: Array) -> Array:
        result, (table, product) = np.zeros((len(signals), self.width), np.float32), self.space.tables
        for start in range(0, len(signals), LANES):
            load(signals[start : start + LANES], table)
            multiply(self.transposed, table, product)
            add_to(product, result[start : start + LANES])
        return result


class Chebyshev:
    """Gives `signals` @ the sum of c[k] T_k(I - 2 left @ right / reach), where T_k are Chebyshev's polynomials."""

    def __init__(self, left: csr_array, right: csr_array) -> None:
        self.left, self.right = csr(left.T.tocsr()), csr(right.T.tocsr())
        width, middle = left.shape
        self.space = Tables(middle, width, width, width, width)

    def __call__(
        self, signals: Block, coefficients: Array, reach: float = 1, threads: int = 1, onto: Array | None = None
    ) -> Array:
        """The result is added `onto` a float32 array, if one is given."""
        result = np.zeros(signals.shape, np.float32) if onto is None else onto
        coefficients, step = frozen(coefficients, np.float32), np.float32(2 / reach)

        def work(first: int, last: int) -> None:
            for start in range(first * LANES, last * LANES, LANES):
                own = slice(start, start + LANES)
                add_to(self._series(signals[own], coefficients, step), result[own])

        spread(work, -(-len(result) // LANES), threads)
        return result

    def _series(self, signals: Block, coefficients: Array, step: np.float32) -> Array:
        middle, product, previous, current, total = self.space.tables
        load(signals, current)
        np.multiply(current, coefficients[0], total)
        for k in range(1, len(coefficients)):
            multiply(self.left, current, middle)
            multiply(self.right, middle, product)
            _advance(product.ravel(), step, k == 1, current.ravel(), previous.ravel(), coefficients[k], total.ravel())
            previous, current = current, previous
        return total


@kernel
def _advance(
    product: Array, step: np.float32, first: bool, current: Array, previous: Array, weight: float, total: Array
) -> None:
    """T_1 = L T_0, and T_k = 2 L T_k-1 - T_k-2, which takes the place of T_k-2."""
    for j in range(len(total)):
        moved = current[j] - step * product[j]
        previous[j] = moved if first else moved + moved - previous[j]
        total[j] += weight * previous[j]
