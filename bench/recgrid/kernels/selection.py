"""Choosing the k largest of a row, for lists and for neighbourhoods alike."""

from typing import TypeAlias

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.kernels.jit import kernel

Scratch: TypeAlias = tuple[Array, Array, Array, Array]
"""Lanes; the values and keys of a shortlist, then of the heap; and a byte for each entry of the row."""
IN_ORDER = np.uint64(0)
"""The salt that gives a tie to the lowest label."""


def scratch(length: int, k: int, dtype: type) -> Scratch:
    """Work space for `select` on rows of up to `length` values."""
    lanes = 64 * max(2, -(-max(3 * k, int((length * k) ** 0.5) // 2) // 64))
    shortlist: tuple[Array, Array] = np.empty(length + 1, dtype), np.empty(length + 1, np.uint64)
    return np.empty(lanes, dtype), *shortlist, np.empty(length // 8 + 1, np.uint64)


@kernel
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def salt(seed: int, row: int) -> np.uint64:
    """Breaks one row's ties by a hash of (seed, row, label)."""
    return mix(mix(np.uint64(seed) + np.uint64(1)) + np.uint64(row)) | np.uint64(1)


@kernel
def label(key: np.uint64) -> np.uint32:
    return np.uint32(key & np.uint64(0xFFFFFFFF))


@kernel
def _bound(lanes: Array, k: int, floor: float) -> float:
    """A value that at least k lanes exceed, and not many more; else `floor`."""
    low, high = np.inf, -np.inf
    for j in range(len(lanes)):
        low = min(low, lanes[j] if lanes[j] > floor else np.inf)
        high = max(high, lanes[j])
    bound = floor
    for _ in range(12 if low < high else 0):
        middle = lanes.dtype.type(low / 2 + high / 2)
        above = np.int32(0)
        for j in range(len(lanes)):
            above = np.int32(above + (lanes[j] > middle))
        if above < k:
            high = middle
            continue
        bound = low = middle
        if above <= k + k // 16:
            break
    return bound


@kernel
def sift(values: Array, keys: Array, at: int | np.int64, size: int, value: float, key: np.uint64) -> None:
    """Place an entry in a heap whose root is its worst, from position `at` downwards."""
    one = np.uint64(1)
    hole = np.uint64(at)
    while hole < np.uint64(size // 2):
        left = hole + hole + one
        right = min(left + one, np.uint64(size - 1))
        tied = (values[right] == values[left]) & (keys[right] < keys[left])
        child = left + np.uint64((values[right] < values[left]) | tied)
        if value < values[child] or (value == values[child] and key < keys[child]):
            break
        values[hole], keys[hole] = values[child], keys[child]
        hole = child
    values[hole], keys[hole] = value, key


@kernel
def _key(own: np.uint64, ties: np.uint64) -> np.uint64:
    """A label beneath its priority in a tie."""
    return own | ((mix(ties + own) if ties else ~own << np.uint64(32)) & np.uint64(0xFFFFFFFF00000000))


@kernel
def _fold(row: Array, lanes: Array) -> None:
    """Lane j takes the maximum of row[j::len(lanes)]."""
    length, width = np.uint64(len(row)), np.uint64(len(lanes))
    for j in range(width):
        lanes[j] = row[j]
    start = width
    while start < length:
        for j in range(min(width, length - start)):
            lanes[j] = row[start + j] if row[start + j] > lanes[j] else lanes[j]
        start += width


@kernel
def _above(row: Array, labels: Array, lanes: Array, bound: float, space: Scratch) -> int:
    """Gather the entries above a bound, from the lanes that hold any."""
    _, values, keys, _ = space
    found = np.uint64(0)
    for j in range(len(lanes)):
        if lanes[j] > bound:
            at = np.uint64(j)
            while at < np.uint64(len(row)):
                values[found], keys[found] = row[at], labels[at]
                found += np.uint64(row[at] > bound)
                at += np.uint64(len(lanes))
    return int(np.int64(found))


@kernel
def _thinned(row: Array, labels: Array, k: int, level: float, ties: np.uint64, space: Scratch) -> int:
    """Gather the entries above a level and, of the many at it, the k or so with the highest priorities."""
    _, values, keys, words = space
    tied = np.int32(0)
    for j in range(len(row)):
        tied = np.int32(tied + (row[j] == level))
    cutoff = np.uint64(max(0.0, 1 - (k + 4 * np.sqrt(k)) / tied) * 2.0**31) << np.uint64(33)
    marks, used = words.view(np.uint8), -(-len(row) // 8)
    words[used - 1] = 0
    for j in range(len(row)):
        marks[j] = (row[j] > level) | ((row[j] == level) & (_key(np.uint64(labels[j]), ties) >= cutoff))
    found = 0
    for word in range(used):
        if words[word]:
            for j in range(8 * word, min(8 * word + 8, len(row))):
                values[found], keys[found] = row[j], labels[j]
                found += marks[j]
    return found


@kernel
def select(row: Array, labels: Array, k: int, floor: float, ties: np.uint64, space: Scratch) -> int:
    """Put the k largest values above `floor` at the front of `space`, as a heap; return how many.

    The row is folded into lanes of running maxima, which vectorises. The k-th best lane bounds the k-th
    best value, so only a few lanes are read again and only a few values reach the heap.
    """
    _, values, keys, _ = space
    lanes = space[0][: len(row)]
    _fold(row, lanes)
    bound = _bound(lanes, k, floor) if len(lanes) > k else floor
    count = 0
    if ties and len(row) > 4 * len(lanes):
        passing, level = 0, np.inf
        for j in range(len(lanes)):
            passing += lanes[j] > bound
            level = min(level, lanes[j] if lanes[j] > bound else np.inf)
        if passing > max(2 * k, len(lanes) // 3):  # no bound tells these lanes apart: a mass of ties
            count = _thinned(row, labels, k, lanes.dtype.type(level), ties, space)
    if count < k:
        count = _above(row, labels, lanes, bound, space)
    for j in range(count):
        keys[j] = _key(keys[j], ties)

    size = min(k, count)
    for j in range(size // 2 - 1, -1, -1):
        sift(values, keys, j, size, values[j], keys[j])
    for j in range(size, count):
        if values[j] > values[0] or (values[j] == values[0] and keys[j] > keys[0]):
            sift(values, keys, np.int64(0), size, values[j], keys[j])
    return size
