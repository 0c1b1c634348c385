"""Array types and the few array idioms that every stage uses."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
Block: TypeAlias = "Array | csr_array"
"""Scores for some users: dense with -inf for "no opinion", or sparse with unstored for it."""


class Distinct(csr_array):  # type: ignore[misc]
    """A sparse block known to store no position twice, which spares the harness a sort."""


def frozen(array: Any, dtype: DTypeLike | None = None) -> Array:
    """A contiguous, read-only view; a copy only where the type or layout asks for one."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def row_of_entries(matrix: csr_array) -> Array:
    """The row of each stored entry, in the order of `matrix.data`."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_data(matrix: csr_array, data: Array) -> csr_array:
    """The same stored positions with other values."""
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def occupied(matrix: csr_array) -> tuple[Array, Array]:
    """Which rows and which columns hold a stored entry."""
    columns = np.zeros(matrix.shape[1], bool)
    columns[matrix.indices] = True
    return np.diff(matrix.indptr) > 0, columns


def dense(block: Block) -> Array:
    """A block of scores in its dense form."""
    if isinstance(block, np.ndarray):
        return block
    stored = with_data(block, np.ones(len(block.data), bool)).toarray()
    return np.where(stored, block.toarray(), -np.inf)


def columns_of(matrix: csr_array, index: int) -> Array:
    """The columns stored in one row."""
    columns: Array = matrix.indices[matrix.indptr[index] : matrix.indptr[index + 1]]
    return columns


def padded_rows(columns: Array, values: Array, width: int) -> Distinct:
    """A sparse matrix from equally long rows of distinct columns, in which -1 is padding."""
    stored = columns >= 0
    indptr = np.concatenate([[0], stored.sum(axis=1).cumsum()]).astype(np.int32)
    return Distinct((values[stored], columns[stored], indptr), shape=(len(columns), width))


def pair_keys(users: Array, items: Array) -> Array:
    """A number for each (user, item) that sorts as the pair does."""
    keys: Array = (users.astype(np.int64) << 32) + items
    return keys


def among(keys: Array, ascending: Array) -> Array:
    """Which keys occur in a sorted array."""
    if not len(ascending):
        return np.zeros(keys.shape, bool)
    found: Array = ascending.take(np.searchsorted(ascending, keys), mode="clip") == keys
    return found
