"""Keeping one odd row or user, such as a mistyped date or a crawler, from setting a time scale or a default."""

import numpy as np

from recgrid.contract.arrays import Array

FEW = 0.01
"""The share of the users, of the events or of the time span that counts as small."""
BUSY_RANK, FEWEST_EVENTS = 5, 20


def outsized_users(sizes: Array, times_busier: float = 3, share: float = FEW) -> Array:
    """From each user's number of events: who has over `share` of all, and far more than the fifth busiest user."""
    if np.count_nonzero(sizes) <= BUSY_RANK:
        return np.zeros(len(sizes), bool)
    busy = np.partition(sizes, -BUSY_RANK)[-BUSY_RANK]
    outsized: Array = sizes > max(times_busier * busy, share * sizes.sum(), FEWEST_EVENTS)
    return outsized


def of_ordinary_users(users: Array) -> Array:
    """Which events are not those of an outsized user."""
    ordinary: Array = ~outsized_users(np.bincount(users))[users]
    return ordinary


def time_span(times: Array, users: Array) -> tuple[float, float]:
    """The first and the last time, leaving out a few users whom a gap parts from all the others."""
    firsts, lasts = np.full(users.max() + 1, np.inf), np.full(users.max() + 1, -np.inf)
    np.minimum.at(firsts, users, times)
    np.maximum.at(lasts, users, times)
    present = np.isfinite(lasts)
    count = int(present.sum())
    if count <= BUSY_RANK:
        return float(times.min()), float(times.max())
    few = max(1, int(FEW * count))
    # Both run outwards, from the last user who is not among the few.
    earliest, latest = np.sort(firsts[present])[few::-1], np.sort(lasts[present])[-few - 1 :]
    longest_gap = FEW * (latest[0] - earliest[0])
    return _before_gap(earliest, longest_gap), _before_gap(latest, longest_gap)


def ages_in_span(times: Array, users: Array) -> Array:
    """From 0 at the end of the `time_span` to 1 at its start."""
    first, last = time_span(times, users)
    ages: Array = np.clip((last - times) / (last - first or 1), 0, 1)
    return ages


def _before_gap(times: Array, longest_gap: float) -> float:
    gaps = np.flatnonzero(abs(np.diff(times)) > longest_gap)
    return float(times[gaps[0] if len(gaps) else -1])
