"""Many dense signals at once through a sparse matrix, or through a polynomial in its Gram matrix, never formed."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen
from recgrid.kernels.jit import Csr, csr, kernel, spread

LANES = 32
"""Signals go through the matrix this many at a time, so that each of its entries is read once for them all."""


class Chebyshev:
    """For a matrix M, applies sums of c[k] T_k(I - 2 M'M / reach), where T_k are Chebyshev's polynomials."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix, self.transposed = csr(matrix), csr(matrix.T.tocsr())

    def __call__(self, signals: Array, coefficients: Array, reach: float = 1, threads: int = 1) -> Array:
        """`signals` and the result have a row for each signal, as long as a row of M."""
        signals, coefficients = frozen(signals, np.float32), frozen(coefficients, np.float32)
        result = np.empty_like(signals)

        def work(start: int, stop: int) -> None:
            own = slice(start * LANES, stop * LANES)
            _chebyshev(self.matrix, self.transposed, coefficients, np.float32(2 / reach), signals[own], result[own])

        spread(work, -(-len(signals) // LANES), threads)
        return result


class Times:
    """Gives `signals @ matrix`."""

    def __init__(self, matrix: csr_array) -> None:
        self.transposed, self.width = csr(matrix.T.tocsr()), matrix.shape[1]

    def __call__(self, signals: Array) -> Array:
        result = np.empty((len(signals), self.width), np.float32)
        _times(self.transposed, frozen(signals, np.float32), result)
        return result


def _row_times_table(_: Any, matrix: Any, row: Any, table: Any, sums: Any, place: Any) -> Any:
    """sums[place] = matrix[row] @ table, for tables of `LANES` columns.

    It is written as one wide vector, which stays in registers. numba's own loops store the sums after each term.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide, whole = ir.VectorType(ir.FloatType(), LANES), ir.IntType(64)

        def start_of(kind: Any, array: Any) -> Any:
            return context.make_array(kind)(context, builder, array).data

        def entry(start: Any, place: Any) -> Any:
            return builder.load(builder.gep(start, [place]), align=4)

        indptr, indices, data = map(start_of, matrix, cgutils.unpack_tuple(builder, arguments[0]))
        rows, results = (builder.bitcast(start_of(table, each), wide.as_pointer()) for each in arguments[2:4])
        start, stop = (builder.zext(entry(indptr, builder.add(arguments[1], whole(n))), whole) for n in (0, 1))
        total = cgutils.alloca_once_value(builder, wide(None))
        with cgutils.for_range_slice(builder, start, stop, whole(1)) as (p, _):
            weight = builder.insert_element(wide(None), entry(data, p), whole(0))
            weights = builder.shuffle_vector(weight, wide(None), ir.VectorType(ir.IntType(32), LANES)(None))
            term = builder.fmul(entry(rows, builder.zext(entry(indices, p), whole)), weights)
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), builder.gep(results, [arguments[4]]), align=4)

    return types.void(matrix, types.int64, table, sums, types.int64), build


_multiply_row: Any = intrinsic(_row_times_table)


@kernel
def _lanes(count: int) -> Array:
    """count x LANES zeros, with each row on whole cache lines."""
    room = np.zeros(count * LANES + 16, np.float32)
    skip = -(np.int64(room.ctypes.data) // 4) % 16
    return room[skip : skip + count * LANES].reshape(count, LANES)


@kernel
def _multiply(matrix: Csr, table: Array, result: Array) -> None:
    for row in range(len(result)):
        _multiply_row(matrix, row, table, result, row)


@kernel
def _times(transposed: Csr, signals: Array, result: Array) -> None:
    table, product = _lanes(signals.shape[1]), _lanes(result.shape[1])
    for start in range(0, len(signals), LANES):
        count = min(LANES, len(signals) - start)
        _transpose(signals[start : start + count], table[:, :count])
        _multiply(transposed, table, product)
        _transpose(product[:, :count], result[start : start + count])


@kernel
def _advance(
    gram: Array, step: float, first: bool, current: Array, previous: Array, weight: float, total: Array
) -> None:
    """T_1 = L T_0, and T_k = 2 L T_k-1 - T_k-2, which takes the place of T_k-2. All arrays are flat."""
    for j in range(len(total)):
        moved = current[j] - step * gram[j]
        previous[j] = moved if first else moved + moved - previous[j]
        total[j] += weight * previous[j]


@kernel
def _chebyshev(matrix: Csr, transposed: Csr, coefficients: Array, step: float, signals: Array, result: Array) -> None:
    width = signals.shape[1]
    middle, gram = _lanes(len(matrix[0]) - 1), _lanes(width)
    previous, current, total = _lanes(width), _lanes(width), _lanes(width)
    for start in range(0, len(signals), LANES):
        count = min(LANES, len(signals) - start)
        _transpose(signals[start : start + count], current[:, :count])
        current[:, count:] = 0  # or what the spare lanes held could grow without bound
        np.multiply(current.ravel(), coefficients[0], total.ravel())
        for k in range(1, len(coefficients)):
            _multiply(matrix, current, middle)
            _multiply(transposed, middle, gram)
            _advance(gram.ravel(), step, k == 1, current.ravel(), previous.ravel(), coefficients[k], total.ravel())
            previous, current = current, previous
        _transpose(total[:, :count], result[start : start + count])


@kernel
def _transpose(source: Array, target: Array) -> None:
    for top in range(0, source.shape[0], 16):
        for left in range(0, source.shape[1], 16):
            for i in range(top, min(top + 16, source.shape[0])):
                for j in range(left, min(left + 16, source.shape[1])):
                    target[j, i] = source[i, j]
