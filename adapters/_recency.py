"""Weighing the events of histories by how recent they are."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Histories


def owners(histories: Histories) -> Array:
    """Each event's person."""
    return np.repeat(np.arange(len(histories), dtype=np.int32), np.diff(histories.indptr))


def steps_back(histories: Histories) -> Array:
    """For each event, how many events of that person follow it."""
    steps: Array = _latest(histories) - np.arange(len(histories.items))
    return steps


def visits_back(histories: Histories) -> Array:
    """For each event, how many visits of that person follow its own."""
    visits: Array = histories.visits[_latest(histories)] - histories.visits
    return visits


def weighted(histories: Histories, weights: Array) -> csr_array:
    """people x items in float32: the summed weights of the liked events, from a weight for each event."""
    liked = histories.liked
    positions = owners(histories)[liked], histories.items[liked]
    return csr_array((weights[liked].astype(np.float32), positions), shape=histories.ratings.shape)


def fading(histories: Histories, half_life: float) -> Array:
    """A weight for each event, which halves with each `half_life` of its age, as a share of these histories' span.

    Without times, each person's visits are taken to be spread evenly over the span.
    """
    if histories.times is None:
        later = visits_back(histories)
        ages = later / (histories.visits + later + 1)
    else:
        ages = (histories.times.max() - histories.times) / (np.ptp(histories.times) or 1)
    weights: Array = 0.5 ** (ages / half_life)
    return weights


def _latest(histories: Histories) -> Array:
    """For each event, the position of its person's last event."""
    return np.repeat(histories.indptr[1:] - 1, np.diff(histories.indptr))
