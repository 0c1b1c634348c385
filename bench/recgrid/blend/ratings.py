"""`blend-ratings`: a weighted sum of its members' predictions, whose weights follow how much is known of the pair."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from recgrid.blend.base import Blend
from recgrid.blend.selection import ALONE, PARTS, Conclusion, by_user, dealt, helpful, shares_of
from recgrid.cell.rank import Ranking, Request
from recgrid.cell.score import score_histories, score_users
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, dense
from recgrid.contract.histories import Histories
from recgrid.contract.train import Profile, Train
from recgrid.data.events import Events
from recgrid.data.protocol import Protocol
from recgrid.data.queries import Queries

MOST_PAIRS = 500_000
RIDGE = 10
"""Pulls the weights towards the best member alone, as this many pairs would."""
WORTH = 0.0005
"""The least fall in the squared error for which a member is kept, as a share of the best member's."""
TERMS = 3


class Terms:
    """What the weights multiply. Each member gives its prediction, and that times the support of the user and item."""

    def __init__(self, train: Train) -> None:
        ratings = train.ratings
        self.mean, self.spread, self.scale = float(ratings.data.mean()), float(ratings.data.std()) or 1.0, train.scale
        self.sizes, holders = np.diff(ratings.indptr), np.bincount(ratings.indices, minlength=ratings.shape[1])
        # Relative to the usual pair's, since a blend learns on part of the data and then serves on all.
        self.usual_user = float(np.average(np.log1p(self.sizes), weights=self.sizes))
        self.item_support = np.log1p(holders) - np.average(np.log1p(holders), weights=holders)

    def __call__(self, predictions: Iterable[Array], sizes: Array, items: Array | slice) -> Iterator[Array]:
        """The first `TERMS` stand for no member. `sizes` count the users' ratings."""
        supports = np.ones(1), np.log1p(sizes) - self.usual_user, self.item_support[items]
        yield from supports
        for own in map(self.standardised, predictions):
            yield from (own * support for support in supports)

    def standardised(self, ratings: Array) -> Array:
        """No opinion counts as the mean."""
        return np.where(np.isinf(ratings), 0, (np.clip(ratings, *self.scale) - self.mean) / self.spread)


class RatingLearner:
    def __init__(self, train: Train, queries: Queries) -> None:
        pairs = queries.targets
        if len(pairs) > MOST_PAIRS:
            pairs = pairs.take(np.random.default_rng(train.seed).random(len(pairs)) < MOST_PAIRS / len(pairs))
        assert pairs.ratings is not None
        self.train, self.terms, self.pairs = train, Terms(train), pairs
        self.request = replace(Request.of(queries, ["rmse"]), pairs=pairs)
        self.truth, self.sizes = self.terms.standardised(pairs.ratings), queries.history[pairs.users]

    def ask(self, member: Adapter) -> Array:
        return Ranking(self.request).fill(member, self.train).predictions

    def conclude(self, answers: dict[str, Array]) -> Conclusion:
        errors = {label: (self.terms.standardised(own) - self.truth) ** 2 for label, own in answers.items()}
        by_merit = sorted(answers, key=lambda label: errors[label].sum())
        parts, least = dealt(self.request.users[self.pairs.users], self.train.seed), errors[by_merit[0]].sum()

        def design(labels: list[str]) -> Array:
            terms = self.terms((answers[label] for label in labels), self.sizes, self.pairs.items)
            return np.column_stack(np.broadcast_arrays(*terms))

        def gains(kept: list[str], rest: list[str]) -> list[Array]:
            before = self._losses(design(kept), parts)
            return [by_user(before - self._losses(design([*kept, label]), parts), self.request.users) for label in rest]

        kept = helpful(by_merit, gains, WORTH * least / len(self.request.users))
        terms = design(kept)
        if self._losses(terms, parts).sum() >= least:
            return Conclusion(ALONE, {kept[0]: 1.0})
        return Conclusion("a weighted sum", shares_of(kept, gains), _weights(terms, self.truth))

    def _losses(self, terms: Array, parts: Array) -> Array:
        """Each query's summed squared errors, under weights that were learnt without its user."""
        predictions = np.empty(len(terms))
        for part in range(PARTS):
            own = parts == part
            predictions[own] = terms[own] @ _weights(terms[~own], self.truth[~own])
        return np.bincount(self.pairs.users, (predictions - self.truth) ** 2, len(self.request.users))


def _weights(terms: Array, truth: Array) -> Array:
    best_alone = np.eye(terms.shape[1])[TERMS]
    gram = terms.T @ terms + RIDGE * np.eye(terms.shape[1])
    return np.linalg.solve(gram, terms.T @ truth + RIDGE * best_alone)


class RatingBlend(Blend):
    """A weighted sum of several models' predictions, with weights that are learnt on validation data."""

    name = "blend-ratings"
    predicts_ratings = True
    combiner: Array | None

    def memory(self, data: Profile) -> float:
        return super().memory(data) + (8 * len(self.members) + 600) * min(data.interactions, MOST_PAIRS) + 200e6

    def learner(self, inner: Train, queries: Queries) -> RatingLearner:
        return RatingLearner(inner, queries)

    def take_in(self, train: Train, protocol: Protocol) -> None:
        self.train, self.terms = train, Terms(train)

    def score(self, users: Array) -> Array:
        blocks = (dense(score_users(member, self.train, users)) for member in self.members.values())
        return self._combined(blocks, self.terms.sizes[users, None], slice(None))

    def score_histories(self, histories: Histories) -> Array:
        blocks = (dense(score_histories(member, self.train, histories)) for member in self.members.values())
        return self._combined(blocks, np.diff(histories.ratings.indptr)[:, None], slice(None))

    def predict(self, users: Array, items: Array) -> Array:
        """The pairs come sorted by user."""
        people, places = np.unique(users, return_inverse=True)
        request = Request(people, np.ones(len(self.train.item_ids), bool), 0, pairs=Events(places, items))
        predictions = (Ranking(request).fill(member, self.train).predictions for member in self.members.values())
        return self._combined(predictions, self.terms.sizes[users], items)

    def _combined(self, predictions: Iterator[Array], sizes: Array, items: Array | slice) -> Array:
        if self.combiner is None:
            return next(predictions)
        terms = zip(self.combiner, self.terms(predictions, sizes, items), strict=True)
        return np.asarray(self.terms.mean + self.terms.spread * sum(weight * term for weight, term in terms))
