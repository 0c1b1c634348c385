"""Keeping the search for neighbours near linear where a few columns, the hubs, are held by very many rows.

Among rows that hold the same hubs and share nothing else with the query, the shortest are the nearest by cosine.
So a hub's list need only name the k + 1 shortest rows of each combination of hubs.
"""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, row_of_entries

LONG_LIST, MOST_HUBS = 10_000, 8


def find_hubs(transposed: csr_array) -> Array:
    sizes = np.diff(transposed.indptr)
    long = np.flatnonzero(sizes > LONG_LIST)
    return long[np.argsort(-sizes[long], kind="stable")[:MOST_HUBS]]


def signatures(matrix: csr_array, hubs: Array) -> Array:
    """For each row, a bit for each hub that it holds."""
    if not len(hubs):
        return np.zeros(matrix.shape[0], np.uint64)
    bits = np.zeros(matrix.shape[1], np.float32)
    bits[hubs] = 2 ** np.arange(len(hubs))
    return np.asarray(matrix @ bits, np.uint64)


def shortened(matrix: csr_array, transposed: csr_array, hubs: Array, k: int, seed: int) -> csr_array:
    """The inverted lists with the hubs' cut short. Those weigh nothing, as `signatures` counts shared hubs."""
    if not len(hubs):
        return transposed
    groups = signatures(matrix, hubs)
    order = np.lexsort((np.random.default_rng(seed).random(len(groups)), np.diff(matrix.indptr), groups))
    named = np.empty(len(groups), bool)
    named[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order]) <= k
    of_hub = np.isin(row_of_entries(transposed), hubs)
    kept = ~of_hub | named[transposed.indices]
    indptr = np.append(0, kept.cumsum())[transposed.indptr]
    return csr_array(((~of_hub[kept]).astype(np.float32), transposed.indices[kept], indptr), shape=transposed.shape)
