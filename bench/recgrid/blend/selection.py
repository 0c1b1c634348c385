"""Choosing a blend's members on validation data, by forward selection."""

from collections.abc import Callable

import numpy as np

from recgrid.contract.arrays import Array

MOST_MEMBERS = 8
FOLDS = 4
"""Validation users are cross-validated in this many folds: what is learnt is judged on users that it did not see."""
SURE = 2
"""A gain is believed from this many standard errors."""
ALONE = "the best member alone, as no blend did better on validation data"

Gains = Callable[[list[str], list[str]], list[Array]]
"""Given some members and some others: for each of the others, how far it would lower each user's loss."""


def forward_selection(best_first: list[str], gains: Gains, least_gain: float) -> list[str]:
    """The best member, then again and again the one that adds most, for as long as that is sure and worth its time."""
    kept, rest = best_first[:1], best_first[1:]
    while rest and len(kept) < MOST_MEMBERS:
        found = zip(rest, gains(kept, rest), strict=True)
        useful = {label: gain.mean() for label, gain in found if is_significant(gain) and gain.mean() > least_gain}
        if not useful:
            break
        best = max(useful, key=lambda label: useful[label])
        kept.append(best)
        rest.remove(best)
    return kept


def by_user(gains: Array, users: Array) -> Array:
    """From a gain for each query, one for each user, with the same mean. One user's queries are not independent."""
    distinct, places = np.unique(users, return_inverse=True)
    return np.bincount(places, gains) * len(distinct) / len(users)


def is_significant(gains: Array) -> bool:
    return len(gains) > 1 and bool(gains.mean() > SURE * gains.std(ddof=1) / np.sqrt(len(gains)))


def assign_folds(users: Array, seed: int) -> Array:
    """Each entry's fold. A user's entries share one."""
    distinct, places = np.unique(users, return_inverse=True)
    folds: Array = np.random.default_rng([seed, 1]).permutation(len(distinct))[places] % FOLDS
    return folds


def shares_of(kept: list[str], gains: Gains) -> dict[str, float]:
    """By what each member adds to all the others. Weights would mislead, as two like members can cancel out."""
    if len(kept) == 1:
        return {kept[0]: 1.0}
    added = {label: gains([other for other in kept if other != label], [label])[0] for label in kept}
    means = {label: float(gain.mean()) if gain.sum() > 0 else 0.0 for label, gain in added.items()}
    total = sum(means.values())
    return {label: mean / total if total else 1 / len(kept) for label, mean in means.items()}
