"""Many small ridge regressions: of each item on its own few neighbours."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, dense, frozen, with_data
from recgrid.kernels.jit import Csr, csr, kernel, spread
from recgrid.kernels.product import Product
from recgrid.machine import native_threads

LONG_ROW, MOST_OVERLAPS = 500, 25_000_000
LongRows: TypeAlias = tuple[Array, Array]
"""Each row's place among the long rows, or -1; and rows x long rows, their overlaps."""


def local_ridge(ones: csr_array, neighbours: csr_array, penalties: Array, threads: int) -> csr_array:
    """The weights that best give each row of `ones` from the rows that `neighbours` stores for it.

    `penalties` has a positive one for each row, on the square of any weight that it gets.
    """
    weights = np.empty(neighbours.nnz, np.float32)
    given = csr(ones), ones.shape[1], _long_rows(ones), csr(neighbours), frozen(penalties, np.float32)
    with native_threads(1, "blas"):
        spread(lambda start, stop: _regress(start, stop, *given, weights), ones.shape[0], threads)
    return with_data(neighbours, weights)


def _long_rows(ones: csr_array) -> LongRows:
    """They are the neighbours of very many rows, so their overlaps are counted once, and then looked up."""
    sizes = np.diff(ones.indptr)
    longest = np.argsort(-sizes, kind="stable")[: MOST_OVERLAPS // len(sizes)]
    long = longest[sizes[longest] > LONG_ROW]
    places = np.full(len(sizes), -1, np.int32)
    places[long] = np.arange(len(long))
    overlaps = dense(Product(ones, ones[long].T.tocsr())())
    return places, np.maximum(overlaps, 0, out=overlaps)


@kernel
def _gram_of(ones: Csr, long_rows: LongRows, chosen: Array, latest: Array) -> Array:
    """The lower triangle of the chosen rows' Gram matrix. `latest`, one for each column, is -1 before and after.

    Each entry is chained to the one before it in its column, so only pairs that overlap are ever visited.
    """
    (indptr, indices, _), (places, overlaps) = ones, long_rows
    gram = np.zeros((len(chosen), len(chosen)), np.float32)
    short = chosen[places[chosen] < 0]
    chain, size = np.empty(((indptr[short + 1] - indptr[short]).sum(), 2), np.int32), 0
    for a, row in enumerate(chosen):
        if places[row] >= 0:
            for b, other in enumerate(chosen):
                gram[max(a, b), min(a, b)] = overlaps[other, places[row]]
            continue
        for p in range(indptr[row], indptr[row + 1]):
            chain[size, 0], chain[size, 1] = a, latest[indices[p]]
            entry = latest[indices[p]] = size
            size += 1
            while entry >= 0:
                gram[a, chain[entry, 0]] += 1
                entry = chain[entry, 1]
    for row in short:
        for p in range(indptr[row], indptr[row + 1]):
            latest[indices[p]] = -1
    return gram


@kernel
def _regress(
    start: int, stop: int, ones: Csr, width: int, long_rows: LongRows, neighbours: Csr, penalties: Array, weights: Array
) -> None:
    latest = np.full(width, -1, np.int32)
    for row in range(start, stop):
        first, last = neighbours[0][row], neighbours[0][row + 1]
        if first < last:
            chosen = np.append(neighbours[1][first:last], np.uint32(row))
            gram = _gram_of(ones, long_rows, chosen, latest)
            system = gram[:-1, :-1] + gram[:-1, :-1].T
            for a in range(len(system)):
                system[a, a] = gram[a, a] + penalties[chosen[a]]
            weights[first:last] = np.linalg.solve(system, gram[-1, :-1])
