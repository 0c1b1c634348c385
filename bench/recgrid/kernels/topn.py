"""From a block of scores to ranked lists."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, Block, frozen
from recgrid.errors import AdapterFault
from recgrid.kernels.jit import Csr, csr, kernel, unsigned
from recgrid.kernels.product import SPARSE_BELOW
from recgrid.kernels.selection import Scratch, label, salt, scratch, select, sift

Mask: TypeAlias = tuple[Array, Array, Array, Array]
"""The hidden columns' indptr and indices; each row's place in those; the allowed columns."""
_NOTHING = csr_array((1, 1))


def top_n(
    block: Block,
    n: int,
    seed: int,
    users: Array,
    allowed: Array | None = None,
    hidden: tuple[csr_array, Array] | None = None,
) -> tuple[Array, Array]:
    """Each row's n best columns and their scores; a short list ends in -1 and -inf. Ties break by seed and user.

    `hidden` is a matrix, and for each row of the block, the row of it that names the columns to leave out.
    """
    dtype = np.float32 if block.dtype == np.float32 else np.float64
    count, width = block.shape
    items, scores = np.full((count, n), -1, np.int32), np.full((count, n), -np.inf)
    seen, places = hidden or (_NOTHING, np.zeros(count))
    allowed = np.ones(width, bool) if allowed is None else allowed
    mask = (unsigned(seen.indptr), unsigned(seen.indices), unsigned(places), frozen(allowed))
    common = (unsigned(users), mask, seed, scratch(width, n, dtype), items, scores)
    if isinstance(block, np.ndarray) and block.strides[0] == 0:  # one row, broadcast for everyone
        longest_history = int((seen.indptr[mask[2] + 1] - seen.indptr[mask[2]]).max(initial=0))
        block = _contenders(block, allowed, n + longest_history)
    if isinstance(block, np.ndarray):
        finite = _rank_dense(frozen(block, dtype), *common)
    else:
        finite = _rank_sparse(csr(block, dtype), *common)
    if not finite:
        values = block if isinstance(block, np.ndarray) else block.data
        raise AdapterFault(f"score returned {'NaN' if np.isnan(values).any() else '+inf'}")
    return items, scores


def _contenders(block: Array, allowed: Array, depth: int) -> Block:
    """Of equal rows, just the columns that can be among the best `depth`; or, if those are many, the one row."""
    count, width = block.shape
    if not count or depth > SPARSE_BELOW * width:
        return block[:1]
    row = block[0]
    offered = np.where(allowed, row, -np.inf)
    columns = np.flatnonzero(offered >= np.partition(offered, -depth)[-depth])
    if len(columns) > SPARSE_BELOW * width or not (row < np.inf).all():
        return block[:1]
    rows = np.tile(row[columns], count), np.tile(columns, count), len(columns) * np.arange(count + 1)
    return csr_array(rows, shape=block.shape)


@kernel
def _write(row: Array, labels: Array, ties: np.uint64, space: Scratch, items: Array, scores: Array) -> None:
    _, values, keys, _ = space
    for last in range(select(row, labels, len(items), -np.inf, ties, space) - 1, -1, -1):
        items[last], scores[last] = label(keys[0]), values[0]
        sift(values, keys, np.int64(0), last, values[last], keys[last])


@kernel
def _rank_dense(block: Array, users: Array, mask: Mask, seed: int, space: Scratch, items: Array, scores: Array) -> bool:
    indptr, seen, places, allowed = mask
    row = np.empty(len(allowed), block.dtype)
    labels = np.arange(len(allowed)).astype(np.uint32)
    nothing = block.dtype.type(-np.inf)
    faults = np.int32(0)
    for r, user in enumerate(users):
        own = block[r % len(block)]  # one row may serve for all
        for j in range(len(row)):
            score = own[j]
            faults |= np.int32(not score < -nothing)
            row[j] = score if allowed[j] else nothing
        if faults:
            return False
        for p in range(indptr[places[r]], indptr[places[r] + 1]):
            row[seen[p]] = nothing
        _write(row, labels, salt(seed, user), space, items[r], scores[r])
    return True


@kernel
def _rank_sparse(block: Csr, users: Array, mask: Mask, seed: int, space: Scratch, items: Array, scores: Array) -> bool:
    starts, columns, values = block
    indptr, seen, places, allowed = mask
    row = np.empty(len(allowed) + 1, values.dtype)
    labels = np.empty(len(allowed) + 1, np.uint32)
    unseen = allowed.copy()
    for r, user in enumerate(users):
        for p in range(indptr[places[r]], indptr[places[r] + 1]):
            unseen[seen[p]] = False
        size = np.uint64(0)
        for p in range(starts[r], starts[r + 1]):
            if not values[p] < np.inf:
                return False
            row[size], labels[size] = values[p], columns[p]
            size += np.uint64(unseen[columns[p]])
        for p in range(indptr[places[r]], indptr[places[r] + 1]):
            unseen[seen[p]] = allowed[seen[p]]
        _write(row[:size], labels, salt(seed, user), space, items[r], scores[r])
    return True
