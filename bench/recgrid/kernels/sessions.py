"""The nearest sessions among the latest that share an item, at a cost that does not grow with the log."""

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen, padded_rows, row_of_entries
from recgrid.kernels.jit import Csr, csr, kernel
from recgrid.kernels.product import touched_row
from recgrid.kernels.selection import IN_ORDER, Scratch, label, scratch, select


class Sessions:
    """Finds the k rows with the largest product with a query, among the `sample` first that share a column with it.

    The rows are sessions with positive values, the latest first. A tie goes to the later one.
    """

    def __init__(self, sessions: csr_array, k: int, sample: int) -> None:
        self.count = sessions.shape[0]
        self.k, self.sample = min(k, sample, self.count), min(sample, self.count)
        # One of the first rows of several lists together is among the first of each list that holds it.
        lists = sessions.T.tocsr()
        places = np.arange(lists.nnz) - lists.indptr[row_of_entries(lists)]
        lists.data[places > self.sample] = 0  # one is spare, for the query's own row
        lists.eliminate_zeros()
        self.lists = csr(lists)

    def __call__(self, queries: csr_array, selves: Array) -> csr_array:
        """queries x rows. `selves` names the row that each query is, or -1; that row is left out."""
        others, values = np.full((len(selves), self.k), -1, np.int32), np.empty((len(selves), self.k), np.float32)
        space = scratch(self.count, self.sample, np.float32)
        _nearest(csr(queries), self.lists, frozen(selves, np.int64), self.count, self.sample, space, others, values)
        return csr_array(padded_rows(others, values, self.count))


@kernel
def _nearest(
    queries: Csr, lists: Csr, selves: Array, count: int, sample: int, space: Scratch, others: Array, values: Array
) -> None:
    sums, touched = np.full(count, -0.0, np.float32), np.empty(count + 1, np.uint32)
    products, lateness = np.empty(count, np.float32), np.empty(count, np.float32)
    for row, itself in enumerate(selves):
        size = touched_row(queries, lists, row, sums, touched, products)
        for j in range(size):
            lateness[j] = count - touched[j] if touched[j] != itself else 0
        oldest = np.float32(1)
        if size > sample:
            select(lateness[:size], touched, sample, 0.0, IN_ORDER, space)
            oldest = space[1][0]
        for j in range(size):
            products[j] = products[j] if lateness[j] >= oldest else 0
        for j in range(select(products[:size], touched, others.shape[1], 0.0, IN_ORDER, space)):
            others[row, j], values[row, j] = label(space[2][j]), space[1][j]
