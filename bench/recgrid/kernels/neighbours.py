"""Similarity-weighted means over the k nearest neighbours that hold a value.

Only positive similarities count, and a tie goes to the lowest index. NaN marks "no neighbour".
"""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen
from recgrid.kernels.jit import Csr, csr, kernel, unsigned
from recgrid.kernels.selection import IN_ORDER, Scratch, label, scratch, select


def neighbour_means(similarities: Array, values: csr_array, k: int) -> Array:
    """targets x columns, from targets x neighbours similarities and neighbours x columns values."""
    similarities = frozen(similarities, np.float64)
    means = np.empty((len(similarities), values.shape[1]))
    _walk(similarities, np.argsort(-similarities, axis=1), csr(values, np.float64), k, means)
    return means


def neighbour_means_at(similarities: Array, transposed: csr_array, targets: Array, columns: Array, k: int) -> Array:
    """The entries (targets, columns) of `neighbour_means`, from the transposed values."""
    k = min(k, similarities.shape[1])
    means = np.empty(len(targets))
    space = scratch(similarities.shape[1], k, np.float64)
    holders = csr(transposed, np.float64)
    _pairs(frozen(similarities, np.float64), holders, unsigned(targets), unsigned(columns), k, space, means)
    return means


@kernel
def _settle_ties(similarities: Array, order: Array, settled: Array) -> None:
    """Order equal similarities by index: numpy's unstable sort plus this beats its stable sort severalfold."""
    run_of, next_place = np.empty(len(order), np.int64), np.arange(len(order))
    run = 0
    for place in range(len(order)):
        if similarities[order[place]] != similarities[order[run]]:
            run = place
        run_of[order[place]] = run
    for neighbour in range(len(order)):
        settled[next_place[run_of[neighbour]]] = neighbour
        next_place[run_of[neighbour]] += 1


@kernel
def _walk(similarities: Array, orders: Array, values: Csr, k: int, means: Array) -> None:
    """Visit a target's neighbours once, nearest first, counting for every column how many it has taken."""
    indptr, indices, data = values
    width = means.shape[1]
    order = np.empty(similarities.shape[1], np.int64)
    taken, sums = np.empty(width, np.int32), np.empty((width, 2))
    open_columns = np.empty(width + 1, np.uint32)
    for target in range(len(means)):
        _settle_ties(similarities[target], orders[target], order)
        taken[:] = 0
        sums[:] = 0
        for neighbour in order:
            weight = similarities[target, neighbour]
            if not weight > 0:
                break
            size = np.uint64(0)
            for p in range(indptr[neighbour], indptr[neighbour + 1]):
                open_columns[size] = p
                size += np.uint64(taken[indices[p]] < k)
            for j in range(size):
                column = indices[open_columns[j]]
                taken[column] += 1
                sums[column, 0] += weight * data[open_columns[j]]
                sums[column, 1] += weight
        for column in range(width):
            means[target, column] = sums[column, 0] / sums[column, 1]


@kernel
def _pairs(
    similarities: Array, holders: Csr, targets: Array, columns: Array, k: int, space: Scratch, means: Array
) -> None:
    indptr, indices, data = holders
    weights = np.empty(similarities.shape[1])
    places = np.arange(len(weights)).astype(np.uint32)
    for pair in range(len(means)):
        start, stop = indptr[columns[pair]], indptr[columns[pair] + 1]
        for p in range(start, stop):
            weights[p - start] = similarities[targets[pair], indices[p]]
        total = weight = 0.0
        for j in range(select(weights[: stop - start], places, k, 0.0, IN_ORDER, space)):
            total += space[1][j] * data[start + label(space[2][j])]
            weight += space[1][j]
        means[pair] = total / weight
