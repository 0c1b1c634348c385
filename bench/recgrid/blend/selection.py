"""Choosing on validation data: which members to keep, and whom to keep back from the learning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array

MOST_MEMBERS = 8
PARTS = 4
"""Validation users are dealt into this many parts. What is learnt is judged on a part that it did not see."""
SURE = 2
"""A gain is believed from this many standard errors."""
ALONE = "the best member alone, as no blend did better on validation data"
Gains = Callable[[list[str], list[str]], list[Array]]
"""Given some members and some others: for each of the others, how far it would lower each user's loss."""


@dataclass(frozen=True)
class Conclusion:
    method: str
    """For people."""
    shares: dict[str, float]
    """Of each member that is kept, the best first."""
    combiner: Any = None
    """None where one member does best alone."""


class Learner(Protocol):
    """One blend's work on validation data."""

    def ask(self, member: Adapter) -> Any:
        """What a fitted member says of the validation queries."""

    def conclude(self, answers: dict[str, Any]) -> Conclusion: ...


def helpful(by_merit: list[str], gains: Gains, worth: float) -> list[str]:
    """The best member, then again and again the one that adds most, for as long as that is sure and worth its time."""
    kept, rest = by_merit[:1], by_merit[1:]
    while rest and len(kept) < MOST_MEMBERS:
        found = dict(zip(rest, gains(kept, rest), strict=True))
        useful = {label: own.mean() for label, own in found.items() if is_sure(own) and own.mean() > worth}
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


def is_sure(gains: Array) -> bool:
    return len(gains) > 1 and bool(gains.mean() > SURE * gains.std(ddof=1) / np.sqrt(len(gains)))


def dealt(users: Array, seed: int) -> Array:
    """Each entry's part. A user's entries share one."""
    distinct, places = np.unique(users, return_inverse=True)
    parts: Array = np.random.default_rng([seed, 1]).permutation(len(distinct))[places] % PARTS
    return parts


def sampled(among: Array, most: int, seed: int) -> Array:
    """A mask with at most so many of the entries that `among` chooses."""
    chosen = np.zeros(len(among), bool)
    chosen[np.random.default_rng([seed, 2]).permutation(np.flatnonzero(among))[:most]] = True
    return chosen


def shares_of(kept: list[str], gains: Gains) -> dict[str, float]:
    """By what each member adds to all the others. Weights would mislead, as two like members can cancel out."""
    if len(kept) == 1:
        return {kept[0]: 1.0}
    added = {label: gains([other for other in kept if other != label], [label])[0] for label in kept}
    worths = {label: float(own.mean()) if own.sum() > 0 else 0.0 for label, own in added.items()}
    total = sum(worths.values())
    return {label: worth / total if total else 1 / len(kept) for label, worth in worths.items()}
