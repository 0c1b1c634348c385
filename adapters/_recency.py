"""Weighing the events of histories by how recent they are."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Histories

FAINTEST = 0.001
"""`recent` leaves out the events that weigh less, which bounds the work for a long history."""


def likes_back(histories: Histories) -> Array:
    """For each event, how many liked events of that user follow it."""
    so_far = histories.liked.cumsum()
    likes: Array = so_far[histories.indptr[histories.owners + 1] - 1] - so_far
    return likes


def first_in_visit(histories: Histories) -> Array:
    """Which events are not a further line for the same item in the same visit."""
    visits = histories.indptr[histories.owners].astype(np.int64) + histories.visits
    first = np.zeros(len(visits), bool)
    first[np.unique((visits << 32) + histories.items, return_index=True)[1]] = True
    return first


def like_sequence(histories: Histories) -> tuple[Array, Array, Array]:
    """For each like, in order: its item, how many of its user's likes follow it, and the user."""
    liked = histories.liked
    return histories.items[liked], likes_back(histories)[liked], histories.owners[liked]


def weighted(histories: Histories, weights: Array) -> csr_array:
    """users x items in float32: the summed weights of the liked events, from a weight for each event."""
    liked = histories.liked
    positions = histories.owners[liked], histories.items[liked]
    return csr_array((weights[liked].astype(np.float32), positions), shape=histories.ratings.shape)


def recent(histories: Histories, decay: float) -> csr_array:
    """users x items: a user's last like weighs 1, and each one before it `decay` times as much as the next."""
    weights = decay ** likes_back(histories)
    matrix = weighted(histories, np.where(weights < FAINTEST, 0, weights))
    matrix.eliminate_zeros()
    return matrix
