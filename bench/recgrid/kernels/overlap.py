"""Overlaps between the rows of a matrix of ones: cosine neighbours and the Gram matrix.

A row's overlaps are counted in the cheapest of three ways: over a list of touched entries, through
the inverted lists into a full row, or by popcount over bit sets.
"""

from typing import Any, TypeAlias

import numpy as np
from numba.extending import intrinsic
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen, padded_rows
from recgrid.kernels.hubs import find_hubs, shortened, signatures
from recgrid.kernels.jit import Csr, csr, kernel, spread
from recgrid.kernels.product import SPARSE_BELOW, count_terms, touched_row
from recgrid.kernels.selection import Scratch, label, salt, scratch, select

WORDS_PER_TERM = 5
"""Bit-set words that take as long as one step through an inverted list."""
Sets: TypeAlias = tuple[Csr, Csr, Array, Array, Array]
"""The queries; the inverted lists; each query's terms; the rows' bit sets; the queries' bit sets."""
Shortcut: TypeAlias = tuple[Csr, Array, Array, Array]
"""The shortened inverted lists; each query's terms in them; the rows' hubs; the queries' hubs."""


class Overlaps:
    """The rows of a matrix of ones, ready to be compared with each other or with other rows."""

    def __init__(self, matrix: csr_array, transposed: csr_array) -> None:
        self.matrix, self.lists = matrix, csr(transposed)
        self.terms = count_terms(csr(matrix), self.lists)
        count, words = matrix.shape[0], -(-matrix.shape[1] // 64)
        worthwhile = count * count * words < 3 * WORDS_PER_TERM * self.terms.sum()
        # Long lists share the first words, so that a short row has few words that are not zero.
        self.columns = np.argsort(-np.diff(transposed.indptr), kind="stable") if worthwhile else np.empty(0, np.int64)
        self.bits = self._bits(self.lists, count)

    def sets(self, queries: csr_array) -> Sets:
        left = csr(queries)
        if queries is self.matrix:
            return left, self.lists, self.terms, self.bits, self.bits
        bits = self._bits(csr(queries.T.tocsr()), queries.shape[0])
        return left, self.lists, count_terms(left, self.lists), self.bits, bits

    def _bits(self, lists: Csr, count: int) -> Array:
        bits = np.zeros((-(-len(self.columns) // 64), count), np.uint64)
        _set_bits(lists, self.columns, bits)
        return bits


class Nearest:
    """Finds the k rows most similar by cosine. Rows with nothing in common never count."""

    def __init__(self, matrix: csr_array, transposed: csr_array, k: int, seed: int) -> None:
        self.count, self.k, self.seed = matrix.shape[0], min(k, matrix.shape[0]), seed
        self.overlaps, self.scale = Overlaps(matrix, transposed), _scale(matrix)
        self.hubs = find_hubs(transposed)
        self.lists = csr(shortened(matrix, transposed, self.hubs, self.k, seed))
        self.signatures = signatures(matrix, self.hubs)

    def __call__(self, queries: csr_array, selves: Array, threads: int = 1) -> csr_array:
        """queries x rows. `selves` names the row that each query is, or -1; that row is left out."""
        sets = self.overlaps.sets(queries)
        terms = count_terms(sets[0], self.lists) if len(self.hubs) else sets[2]
        shortcut = self.lists, terms, self.signatures, signatures(queries, self.hubs)
        scales, selves = (self.scale, _scale(queries)), frozen(selves, np.int64)
        others, values = np.full((len(selves), self.k), -1, np.int32), np.empty((len(selves), self.k), np.float32)

        def work(start: int, stop: int) -> None:
            space = scratch(self.count, self.k, np.float32)
            _nearest(start, stop, sets, shortcut, selves, scales, self.seed, space, others, values)

        spread(work, len(selves), threads)
        return csr_array(padded_rows(others, values, self.count))


def nearest(matrix: csr_array, transposed: csr_array, k: int, seed: int, threads: int) -> csr_array:
    """rows x rows: each row's k most similar other rows by cosine."""
    return Nearest(matrix, transposed, k, seed)(matrix, np.arange(matrix.shape[0]), threads)


def gram(matrix: csr_array, transposed: csr_array, threads: int) -> Array:
    """`matrix @ transposed`, dense float32."""
    sets = Overlaps(matrix, transposed).sets(matrix)
    result = np.empty((matrix.shape[0],) * 2, np.float32)
    spread(lambda start, stop: _gram(start, stop, sets, result), len(result), threads)
    return result


def _scale(matrix: csr_array) -> Array:
    return np.asarray(np.maximum(np.diff(matrix.indptr), 1) ** -0.5, np.float32)


def _ctpop(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_ctpop)


@kernel
def _set_bits(lists: Csr, order: Array, bits: Array) -> None:
    indptr, indices, _ = lists
    for place, column in enumerate(order):
        for p in range(indptr[column], indptr[column + 1]):
            bits[place // 64, indices[p]] |= np.uint64(1) << np.uint64(place % 64)


@kernel
def _count(row: int, sets: Sets, counts: Array) -> None:
    left, (indptr, indices, _), terms, bits, own = sets
    for j in range(len(counts)):
        counts[j] = 0
    words = np.empty(len(bits), np.int64)
    used = 0
    for word in range(len(bits)):
        words[used] = word
        used += own[word, row] != 0
    if not used or used * len(counts) > WORDS_PER_TERM * terms[row]:
        for p in range(left[0][row], left[0][row + 1]):
            for q in range(indptr[left[1][p]], indptr[left[1][p] + 1]):
                counts[indices[q]] += 1
        return
    for w in range(0, used, 4):
        last = used - 1
        wa, wb, wc, wd = words[w], words[min(w + 1, last)], words[min(w + 2, last)], words[min(w + 3, last)]
        a, b, c, d = bits[wa], bits[wb], bits[wc], bits[wd]
        own_a = own[wa, row]
        own_b = own[wb, row] if w + 1 < used else np.uint64(0)
        own_c = own[wc, row] if w + 2 < used else np.uint64(0)
        own_d = own[wd, row] if w + 3 < used else np.uint64(0)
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
    start: int,
    stop: int,
    sets: Sets,
    shortcut: Shortcut,
    selves: Array,
    scales: tuple[Array, Array],
    seed: int,
    space: Scratch,
    others: Array,
    values: Array,
) -> None:
    (lists, terms, hubs, own_hubs), (scale, own_scale) = shortcut, scales
    count, k = len(scale), others.shape[1]
    counts, cosines = np.empty(count, np.uint32), np.empty(count, np.float32)
    sums, touched = np.full(count, -0.0, np.float32), np.empty(count + 1, np.uint32)
    everyone = np.arange(count).astype(np.uint32)
    for row in range(start, stop):
        itself = selves[row]
        if terms[row] < SPARSE_BELOW * count:
            size, labels = touched_row(sets[0], lists, row, sums, touched, cosines), touched
            if own_hubs[row]:
                for j in range(size):
                    cosines[j] += _popcount(hubs[touched[j]] & own_hubs[row])
            for j in range(size):
                cosines[j] *= scale[touched[j]] if touched[j] != itself else np.float32(0)
        else:
            size, labels = count, everyone
            _count(row, sets, counts)
            if itself >= 0:
                counts[itself] = 0
            for j in range(count):
                cosines[j] = np.float32(np.int32(counts[j])) * scale[j]
        for j in range(select(cosines[:size], labels, k, 0.0, salt(seed, itself), space)):
            others[row, j], values[row, j] = label(space[2][j]), space[1][j] * own_scale[row]


@kernel
def mirror(square: Array) -> Array:
    """Copy the upper triangle over the lower, in place and a cache-sized tile at a time."""
    for top in range(0, len(square), 64):
        for left in range(0, top + 1, 64):
            for i in range(top, min(top + 64, len(square))):
                for j in range(left, min(left + 64, i)):
                    square[i, j] = square[j, i]
    return square
