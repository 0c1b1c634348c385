"""Tables that hold many signals side by side: a row for each coordinate, and a column, or lane, for each signal."""

import threading
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recgrid.contract.arrays import Array, Block
from recgrid.kernels.jit import Csr, csr, kernel

LANES = 32
"""Signals go through a matrix this many at a time, so that each of its entries is read once for them all."""
CACHE_LINE = 64


class Tables(threading.local):
    """Tables of these lengths. Each thread keeps its own, as fresh memory costs more than the work done in it."""

    def __init__(self, *lengths: int) -> None:
        self.tables = [_aligned(length) for length in lengths]


def add_signals(signals: Block, weight: float, table: Array) -> None:
    """Add a multiple of up to `LANES` signals to a table's first lanes."""
    if isinstance(signals, np.ndarray):
        _add_dense(np.ascontiguousarray(signals, np.float32), np.float32(weight), table)
    else:
        _add_sparse(csr(signals), np.float32(weight), table)


def _aligned(length: int) -> Array:
    room = np.zeros(length * LANES + CACHE_LINE, np.float32)
    skip = -room.ctypes.data % CACHE_LINE // room.itemsize
    return room[skip : skip + length * LANES].reshape(length, LANES)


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
def multiply(matrix: Csr, table: Array, result: Array, first: int) -> None:
    """Fill `result` with the rows of `matrix @ table`, from the row `first` on."""
    for row in range(len(result)):
        _multiply_row(matrix, first + row, table, result, row)


@kernel
def add_to(table: Array, signals: Array) -> None:
    """Add the table's first lanes to these signals, a cache-sized stretch at a time."""
    for start in range(0, len(table), 128):
        part = table[start : start + 128]
        for lane in range(len(signals)):
            own = signals[lane, start : start + 128]
            for j in range(len(own)):
                own[j] += part[j, lane]


@kernel
def _add_dense(signals: Array, weight: np.float32, table: Array) -> None:
    for start in range(0, len(table), 128):
        part = table[start : start + 128]
        for lane in range(len(signals)):
            own = signals[lane, start : start + 128]
            for j in range(len(own)):
                part[j, lane] += weight * own[j]


@kernel
def _add_sparse(signals: Csr, weight: np.float32, table: Array) -> None:
    indptr, indices, data = signals
    for lane in range(len(indptr) - 1):
        for p in range(indptr[lane], indptr[lane + 1]):
            table[indices[p], lane] += weight * data[p]
