"""Overlaps between the rows of a matrix of ones: cosine neighbours and the Gram matrix.

A row's overlaps are counted in the cheapest of three ways: over a list of touched entries, through
the inverted lists into a full row, or by popcount over bit sets.
"""

from typing import Any, TypeAlias

import numpy as np
from numba.extending import intrinsic
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, padded_rows
from recgrid.kernels.jit import Rows, kernel, rows, spread
from recgrid.kernels.product import SPARSE_BELOW, count_terms, touched_row
from recgrid.kernels.selection import Scratch, label, salt, scratch, select

WORDS_PER_TERM = 5
"""Bit-set words that take as long as one step through an inverted list."""
Sets: TypeAlias = tuple[Rows, Rows, Array, Array]


def nearest(matrix: csr_array, transposed: csr_array, k: int, seed: int, threads: int) -> csr_array:
    """rows x rows: each row's k most similar other rows by cosine. Rows with nothing in common never count."""
    count = matrix.shape[0]
    k = min(k, count)
    sets = _sets(matrix, transposed)
    scale = (np.maximum(np.diff(matrix.indptr), 1) ** -0.5).astype(np.float32)
    others, values = np.full((count, k), -1, np.int32), np.empty((count, k), np.float32)

    def work(start: int, stop: int) -> None:
        _nearest(start, stop, sets, scale, seed, scratch(count, k, np.float32), others, values)

    spread(work, count, threads)
    return csr_array(padded_rows(others, values, count))


def gram(matrix: csr_array, transposed: csr_array, threads: int) -> Array:
    """`matrix @ transposed`, dense float32."""
    sets = _sets(matrix, transposed)
    result = np.empty((matrix.shape[0],) * 2, np.float32)
    spread(lambda start, stop: _gram(start, stop, sets, result), len(result), threads)
    return result


def _sets(matrix: csr_array, transposed: csr_array) -> Sets:
    left, right = rows(matrix), rows(transposed)
    terms = count_terms(left, right)
    count, words = matrix.shape[0], -(-matrix.shape[1] // 64)
    worthwhile = count * count * words < 3 * WORDS_PER_TERM * terms.sum()
    bits = np.zeros((words if worthwhile else 0, count), np.uint64)
    if worthwhile:
        # Long lists share the first words, so that a short row has few words that are not zero.
        _set_bits(right, np.argsort(-np.diff(transposed.indptr), kind="stable"), bits)
    return left, right, terms, bits


def _ctpop(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_ctpop)


@kernel
def _set_bits(lists: Rows, order: Array, bits: Array) -> None:
    indptr, indices, _ = lists
    for place, column in enumerate(order):
        for p in range(indptr[column], indptr[column + 1]):
            bits[place // 64, indices[p]] |= np.uint64(1) << np.uint64(place % 64)


@kernel
def _count(row: int, sets: Sets, counts: Array) -> None:
    left, (indptr, indices, _), terms, bits = sets
    for j in range(len(counts)):
        counts[j] = 0
    words = np.empty(len(bits), np.int64)
    used = 0
    for word in range(len(bits)):
        words[used] = word
        used += bits[word, row] != 0
    if not used or used * len(counts) > WORDS_PER_TERM * terms[row]:
        for p in range(left[0][row], left[0][row + 1]):
            for q in range(indptr[left[1][p]], indptr[left[1][p] + 1]):
                counts[indices[q]] += 1
        return
    for w in range(0, used, 4):
        last = used - 1
        a, b, c, d = (
            bits[words[w]],
            bits[words[min(w + 1, last)]],
            bits[words[min(w + 2, last)]],
            bits[words[min(w + 3, last)]],
        )
        own_a, own_b = a[row], b[row] * np.uint64(w + 1 < used)
        own_c, own_d = c[row] * np.uint64(w + 2 < used), d[row] * np.uint64(w + 3 < used)
        for j in range(len(counts)):
            first = _popcount(a[j] & own_a) + _popcount(b[j] & own_b)
            counts[j] += np.uint32(first + _popcount(c[j] & own_c) + _popcount(d[j] & own_d))


@kernel
def _gram(start: int, stop: int, sets: Sets, result: Array) -> None:
    counts = np.empty(len(result), np.uint32)
    for row in range(start, stop):
        _count(row, sets, counts)
        for j in range(len(counts)):
            result[row, j] = counts[j]


@kernel
def _nearest(
    start: int, stop: int, sets: Sets, scale: Array, seed: int, space: Scratch, others: Array, values: Array
) -> None:
    left, right, terms, _ = sets
    count, k = others.shape
    counts, cosines = np.empty(count, np.uint32), np.empty(count, np.float32)
    sums, touched = np.full(count, -0.0, np.float32), np.empty(count + 1, np.uint32)
    everyone = np.arange(count).astype(np.uint32)
    for row in range(start, stop):
        if terms[row] < SPARSE_BELOW * count:
            size, labels = touched_row(left, right, row, sums, touched, cosines), touched
            for j in range(size):
                cosines[j] *= scale[touched[j]] if touched[j] != row else np.float32(0)
        else:
            size, labels = count, everyone
            _count(row, sets, counts)
            counts[row] = 0
            for j in range(count):
                cosines[j] = np.float32(np.int32(counts[j])) * scale[j]
        for j in range(select(cosines[:size], labels, k, 0.0, salt(seed, row), space)):
            others[row, j], values[row, j] = label(space[2][j]), space[1][j] * scale[row]


@kernel
def mirror(square: Array) -> Array:
    """Copy the upper triangle over the lower, in place and a cache-sized tile at a time."""
    for top in range(0, len(square), 64):
        for left in range(0, top + 1, 64):
            for i in range(top, min(top + 64, len(square))):
                for j in range(left, min(left + 64, i)):
                    square[i, j] = square[j, i]
    return square
