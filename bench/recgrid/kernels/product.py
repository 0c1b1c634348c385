"""Rows of a matrix product, as blocks of scores."""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, Block, Distinct, frozen, padded_rows
from recgrid.kernels.jit import Csr, csr, kernel, spread, unsigned
from recgrid.kernels.selection import Scratch, label, salt, scratch, select

SPARSE_BELOW = 0.1
"""A row whose terms number less than this share of its length is cheaper as a list of touched entries."""


class Product:
    """`left @ right` for chosen rows, with "no opinion" where no term exists.

    Blocks are dense or sparse, whichever the shape of the two matrices makes cheaper.
    """

    def __init__(self, left: csr_array, right: csr_array) -> None:
        _check_shapes(left, right)
        self.left, self.right, self.width = csr(left), csr(right), right.shape[1]
        self.terms = count_terms(self.left, self.right)
        self.sparse = self.terms.sum() < SPARSE_BELOW * self.width * len(self.terms)

    def __call__(self, chosen: Array | None = None) -> Block:
        """By default for every row."""
        if chosen is None:
            chosen = np.arange(len(self.terms))
        if not self.sparse:
            block = np.empty((len(chosen), self.width), np.float32)
            _dense_rows(self.left, self.right, unsigned(chosen), block)
            return block
        room = int(np.minimum(self.terms[chosen], self.width).sum()) + 1
        indptr, indices = np.zeros(len(chosen) + 1, np.int32), np.empty(room, np.int32)
        data = np.empty(room, np.float32)
        _sparse_rows(self.left, self.right, unsigned(chosen), self.width, indptr, indices.view(np.uint32), data)
        return Distinct((data[: indptr[-1]], indices[: indptr[-1]], indptr), shape=(len(chosen), self.width))


def strongest(left: csr_array, right: csr_array, k: int, seed: int, threads: int) -> csr_array:
    """The k largest positive entries in each row of the square `left @ right`, its diagonal left out."""
    count = left.shape[0]
    k, factors = min(k, count), (csr(left), csr(right))
    others, values = np.full((count, k), -1, np.int32), np.empty((count, k), np.float32)

    def work(start: int, stop: int) -> None:
        _strongest(start, stop, *factors, seed, scratch(count, k, np.float32), others, values)

    spread(work, count, threads)
    return csr_array(padded_rows(others, values, count))


def sum_rows(matrix: csr_array, weights: Array, chosen: Array | None = None) -> Array:
    """`matrix @ weights`, or the chosen rows of it, for a matrix of ones and dense float32 weights."""
    _check_shapes(matrix, weights)
    if chosen is None:
        chosen = np.arange(matrix.shape[0])
    block = np.zeros((len(chosen), weights.shape[1]), np.float32)
    _sum_rows(csr(matrix), unsigned(chosen), frozen(weights, np.float32), block)
    return block


def _check_shapes(left: csr_array, right: Block) -> None:
    """The loops check no index."""
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"cannot multiply matrices of the shapes {left.shape} and {right.shape}")


@kernel
def count_terms(left: Csr, right: Csr) -> Array:
    """How many multiplications each row of the product takes."""
    indptr, indices, _ = left
    terms = np.zeros(len(indptr) - 1, np.int64)
    for row in range(len(terms)):
        for p in range(indptr[row], indptr[row + 1]):
            terms[row] += right[0][indices[p] + 1] - right[0][indices[p]]
    return terms


@kernel
def touched_row(left: Csr, right: Csr, row: int | np.int64, sums: Array, columns: Array, values: Array) -> int:
    """One row of the product as (columns, values); return their number. `sums` is all -0.0 before and after."""
    indptr, indices, data = right
    marks = sums.view(np.uint32)
    size = np.uint64(0)
    for p in range(left[0][row], left[0][row + 1]):
        middle, weight = left[1][p], left[2][p]
        for q in range(indptr[middle], indptr[middle + 1]):
            column = indices[q]
            columns[size] = column
            size += np.uint64(marks[column] == 0x80000000)
            # Adding +0.0 turns a term of -0.0 into +0.0, so a touched sum never looks untouched.
            sums[column] += weight * data[q] + np.float32(0)
    for j in range(size):
        values[j] = sums[columns[j]]
        sums[columns[j]] = -0.0
    return int(np.int64(size))


@kernel
def _strongest(
    start: int, stop: int, left: Csr, right: Csr, seed: int, space: Scratch, others: Array, values: Array
) -> None:
    count, k = others.shape
    sums, touched, terms = np.full(count, -0.0, np.float32), np.empty(count + 1, np.uint32), np.empty(count, np.float32)
    for row in range(start, stop):
        size = touched_row(left, right, row, sums, touched, terms)
        for j in range(size):
            terms[j] = terms[j] if touched[j] != row else np.float32(0)
        for j in range(select(terms[:size], touched, k, 0.0, salt(seed, row), space)):
            others[row, j], values[row, j] = label(space[2][j]), space[1][j]


@kernel
def _sparse_rows(left: Csr, right: Csr, chosen: Array, width: int, indptr: Array, indices: Array, data: Array) -> None:
    sums = np.full(width, -0.0, np.float32)
    for r, row in enumerate(chosen):
        at = indptr[r]
        indptr[r + 1] = at + touched_row(left, right, np.int64(row), sums, indices[at:], data[at:])


@kernel
def _dense_rows(left: Csr, right: Csr, chosen: Array, block: Array) -> None:
    indptr, indices, data = right
    for r, row in enumerate(chosen):
        sums = block[r]
        marks = sums.view(np.uint32)
        for j in range(len(sums)):
            sums[j] = -0.0
        for p in range(left[0][row], left[0][row + 1]):
            middle, weight = left[1][p], left[2][p]
            for q in range(indptr[middle], indptr[middle + 1]):
                sums[indices[q]] += weight * data[q]
        for j in range(len(sums)):
            marks[j] = 0xFF800000 if marks[j] == 0x80000000 else marks[j]  # untouched becomes -inf


@kernel
def _sum_rows(matrix: Csr, chosen: Array, weights: Array, block: Array) -> None:
    indptr, indices, _ = matrix
    for r, row in enumerate(chosen):
        sums, own = block[r], indices[indptr[row] : indptr[row + 1]]
        whole = len(own) - len(own) % 4
        for p in range(0, whole, 4):
            a, b, c, d = weights[own[p]], weights[own[p + 1]], weights[own[p + 2]], weights[own[p + 3]]
            for j in range(len(sums)):
                sums[j] += (a[j] + b[j]) + (c[j] + d[j])
        for p in range(whole, len(own)):
            a = weights[own[p]]
            for j in range(len(sums)):
                sums[j] += a[j]
