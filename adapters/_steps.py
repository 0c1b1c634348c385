"""Which items follow which."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Histories

from ._recency import like_sequence


def followers(histories: Histories, weights: Array) -> csr_array:
    """items x items: each two likes of one history add a weight to [earlier, later]; `weights[0]` if adjacent."""
    items, following, _ = like_sequence(histories)
    shape = (histories.ratings.shape[1],) * 2
    total = csr_array(shape, dtype=np.float32)
    for gap, weight in enumerate(weights[: following.max(initial=0)], 1):
        earlier = np.flatnonzero(following >= gap)
        total += csr_array((np.full(len(earlier), weight, np.float32), (items[earlier], items[earlier + gap])), shape)
    return total
