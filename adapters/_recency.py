"""Weighing the events of histories by how recent they are."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Histories, Train

FAINTEST = 0.001
"""`recent` leaves out the events that weigh less, which bounds the work for a long history."""
TREND_HALF_LIFE = 0.03


def owners(histories: Histories) -> Array:
    """Each event's person."""
    return np.repeat(np.arange(len(histories), dtype=np.int32), np.diff(histories.indptr))


def visits_back(histories: Histories) -> Array:
    """For each event, how many visits of that person follow its own."""
    visits: Array = histories.visits[_latest(histories)] - histories.visits
    return visits


def likes_back(histories: Histories) -> Array:
    """For each event, how many liked events of that person follow it."""
    so_far = histories.liked.cumsum()
    likes: Array = so_far[_latest(histories)] - so_far
    return likes


def share_back(histories: Histories) -> Array:
    """For each event, the share of that person's visits that follow its own."""
    later = visits_back(histories)
    shares: Array = later / (histories.visits + later + 1)
    return shares


def first_in_visit(histories: Histories) -> Array:
    """Which events are not a further line for the same item in the same visit."""
    visits = histories.indptr[owners(histories)].astype(np.int64) + histories.visits
    first = np.zeros(len(visits), bool)
    first[np.unique((visits << 32) + histories.items, return_index=True)[1]] = True
    return first


def like_sequence(histories: Histories) -> tuple[Array, Array, Array]:
    """For each like, in order: its item, how many of its person's likes follow it, and the person."""
    liked = histories.liked
    return histories.items[liked], likes_back(histories)[liked], owners(histories)[liked]


def weighted(histories: Histories, weights: Array) -> csr_array:
    """people x items in float32: the summed weights of the liked events, from a weight for each event."""
    liked = histories.liked
    positions = owners(histories)[liked], histories.items[liked]
    return csr_array((weights[liked].astype(np.float32), positions), shape=histories.ratings.shape)


def recent(histories: Histories, decay: float) -> csr_array:
    """people x items: a person's last like weighs 1, and each one before it `decay` times as much as the next."""
    weights = decay ** likes_back(histories)
    matrix = weighted(histories, np.where(weights < FAINTEST, 0, weights))
    matrix.eliminate_zeros()
    return matrix


def fading(histories: Histories, half_life: float) -> Array:
    """A weight for each event, which halves with each `half_life` of its age, as a share of these histories' span.

    Without times, each person's visits are taken to be spread evenly over the span.
    """
    if histories.times is None:
        ages = share_back(histories)
    else:
        ages = (histories.times.max() - histories.times) / (np.ptp(histories.times) or 1)
    weights: Array = 0.5 ** (ages / half_life)
    return weights


def trend(train: Train, half_life: float = TREND_HALF_LIFE) -> Array:
    """Each item's likes, summed with their `fading` weights."""
    histories, liked = train.histories, train.histories.liked
    return np.bincount(histories.items[liked], fading(histories, half_life)[liked], len(train.item_ids))


def _latest(histories: Histories) -> Array:
    """For each event, the position of its person's last event."""
    return np.repeat(histories.indptr[1:] - 1, np.diff(histories.indptr))
