"""Many signals at once through a sparse matrix, or through a polynomial in a product of two that is never formed."""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, Block, frozen
from recgrid.kernels.jit import Csr, csr, kernel, spread
from recgrid.kernels.lanes import LANES, Tables, add_signals, add_to, multiply

STRETCH = 128
"""Rows of a product that are used while they are still in the nearest cache."""


class Times:
    """Gives `signals @ matrix`, for dense signals."""

    def __init__(self, matrix: csr_array) -> None:
        self.transposed, self.width, self.space = csr(matrix.T.tocsr()), matrix.shape[1], Tables(*matrix.shape)

    def __call__(self, signals: Array) -> Array:
        result, (table, product) = np.zeros((len(signals), self.width), np.float32), self.space.tables
        for start in range(0, len(signals), LANES):
            table.fill(0)
            add_signals(signals[start : start + LANES], 1, table)
            multiply(self.transposed, table, product, 0)
            add_to(product, result[start : start + LANES])
        return result


class Chebyshev:
    """Gives `signals` @ the sum of c[k] T_k(I - 2 left @ right / reach), where T_k are Chebyshev's polynomials."""

    def __init__(self, left: csr_array, right: csr_array) -> None:
        self.left, self.right = csr(left.T.tocsr()), csr(right.T.tocsr())
        width, middle = left.shape
        self.space = Tables(middle, width, width, STRETCH)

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
        """By Clenshaw's recurrence, b_k = c_k z + 2 L b_k+1 - b_k+2, whose last step has L in place of 2 L."""
        middle, current, previous, stretch = self.space.tables
        current.fill(0)
        previous.fill(0)
        add_signals(signals, coefficients[-1], current)
        for k in reversed(range(len(coefficients) - 1)):
            multiply(self.left, current, middle, 0)
            _advance(self.right, middle, stretch, step, np.float32(2 if k else 1), current, previous)
            previous, current = current, previous
            if coefficients[k]:
                add_signals(signals, coefficients[k], current)
        return current


@kernel
def _advance(
    right: Csr, middle: Array, stretch: Array, step: np.float32, factor: np.float32, current: Array, previous: Array
) -> None:
    """previous = factor x (current - step x right @ middle) - previous."""
    for start in range(0, len(current), STRETCH):
        own, other = current[start : start + STRETCH].ravel(), previous[start : start + STRETCH].ravel()
        multiply(right, middle, stretch[: len(own) // LANES], start)
        product = stretch.ravel()
        for j in range(len(own)):
            other[j] = factor * (own[j] - step * product[j]) - other[j]
