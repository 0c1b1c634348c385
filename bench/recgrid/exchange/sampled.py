"""Recognising lists that were ranked among the targets and sampled negatives, and not among all items.

A list that is cut from a full ranking loses targets: if many lie in its lower half, more lie beyond its end.
A sampled list loses none, since its targets were put in by hand.
"""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, among, pair_keys, row_of_entries, with_data
from recgrid.data.events import changes, sort_order
from recgrid.data.queries import Queries

SHORTEST_LIST = 20
"""Nobody samples fewer candidates, and a few likely items may well hold every target."""
LARGEST_SHARE = 0.5
"""Of the items that could be listed. A longer list may hold every target by its length alone."""
MOST_MISSING = 0.01
LOW_PER_MISSING = 10
"""So many targets in the lower halves of the lists should mean at least one that is missing."""
MOST_OVERLAP = 0.5


def is_sampled(scores: csr_array, queries: Queries) -> bool:
    """`scores` is users x items. Repeats are no evidence, as a list of a user's own items holds them all."""
    lists, targets = scores[queries.users], queries.targets
    lengths = np.diff(lists.indptr)
    chosen = queries.relevant & ~queries.repeated & queries.allowed[targets.items]
    chosen &= (queries.counted & (lengths > 0))[targets.users]
    owners, items = targets.users[chosen], targets.items[chosen]
    if not len(owners) or not _are_sample_sized(lengths, queries):
        return False
    depths = _depths(lists, owners, items)
    first_hits = np.minimum.reduceat(depths, np.flatnonzero(changes(owners)))  # some sample one target for each user
    return (_loses_none(depths) or _loses_none(first_hits)) and _overlap(lists, owners, items) < MOST_OVERLAP


def _are_sample_sized(lengths: Array, queries: Queries) -> bool:
    possible = np.full(len(queries), queries.allowed.sum())
    if queries.protocol.split.cold != "items":
        possible -= queries.history
    given = lengths > 0
    shares = lengths[given] / np.maximum(possible[given], 1)
    return bool(np.median(lengths[given]) >= SHORTEST_LIST and np.median(shares) <= LARGEST_SHARE)


def _depths(lists: csr_array, owners: Array, items: Array) -> Array:
    """The share of its list that ranks above each target; infinite where the list lacks it."""
    rows, wanted = row_of_entries(lists), pair_keys(owners, items)
    listed = pair_keys(rows, lists.indices)[np.lexsort((-lists.data, rows))]
    places = np.flatnonzero(among(listed, wanted))
    starts, sizes = lists.indptr[rows[places]], np.diff(lists.indptr)[rows[places]]
    depths = np.full(len(wanted), np.inf)
    depths[np.searchsorted(wanted, listed[places])] = (places - starts) / sizes
    return depths


def _loses_none(depths: Array) -> bool:
    missing = np.isinf(depths)
    low = (depths >= 0.5) & ~missing
    return bool(missing.mean() <= MOST_MISSING and low.sum() >= LOW_PER_MISSING * (missing.sum() + 1))


def _overlap(lists: csr_array, owners: Array, items: Array) -> float:
    """The share of a list that is also in the list of another user with the same target.

    Honest lists can hold every target where users choose within a small range, such as this week's stock or one
    region's. Then they share that range, while samples are drawn for each user apart.
    """
    order = sort_order(items)
    owners, alike = owners[order], ~changes(items[order])[1:]
    pairs = np.flatnonzero(alike)
    pairs = pairs[:: 1 + len(pairs) // lists.shape[0]]  # so that the copies below are no larger than the lists
    members = with_data(lists, np.ones(lists.nnz, bool))
    first, second = members[owners[pairs]], members[owners[pairs + 1]]
    return float(first.multiply(second).nnz / max(first.nnz, 1))
