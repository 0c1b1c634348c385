"""`blend-ratings`: a weighted sum of its members' predictions, whose weights follow how much is known of the pair."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from recgrid.blend.selection import ALONE, FOLDS, MOST_MEMBERS, assign_folds, by_user, forward_selection, shares_of
from recgrid.cell.rank import Fallback, Ranker, Recommender, Request
from recgrid.cell.result import Answers, Blending
from recgrid.cell.run import MOST_PAIRS, validation_request
from recgrid.cell.score import score_histories, score_users
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, dense
from recgrid.contract.histories import Histories
from recgrid.contract.train import Profile, Train
from recgrid.data.events import Events
from recgrid.data.protocol import Protocol
from recgrid.data.queries import Queries

RIDGE = 10
"""Pulls the weights towards the best member alone, as this many pairs would."""
LEAST_GAIN = 0.0005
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
        for predicted in map(self.standardised, predictions):
            yield from (predicted * support for support in supports)

    def standardised(self, ratings: Array) -> Array:
        """No opinion counts as the mean."""
        return np.where(np.isinf(ratings), 0, (np.clip(ratings, *self.scale) - self.mean) / self.spread)


class RatingLearner:
    def __init__(self, train: Train, queries: Queries, answers: dict[str, Answers]) -> None:
        pairs = validation_request(queries, of_ratings=True).pairs
        assert pairs is not None and pairs.ratings is not None
        self.answers, self.terms, self.pairs, self.users = answers, Terms(train), pairs, queries.users
        self.truth, self.sizes = self.terms.standardised(pairs.ratings), queries.history[pairs.users]
        self.folds = assign_folds(queries.users[pairs.users], train.seed)

    def learn(self) -> Blending:
        errors = {
            label: ((self.terms.standardised(answers.predictions) - self.truth) ** 2).sum()
            for label, answers in self.answers.items()
        }
        best_first, least = sorted(errors, key=lambda label: errors[label]), min(errors.values())
        kept = forward_selection(best_first, self._gains, LEAST_GAIN * least / len(self.users))
        if self._losses(kept).sum() >= least:
            return Blending(ALONE, {kept[0]: 1.0})
        weights = _weights(self._design(kept), self.truth)
        return Blending("a weighted sum", shares_of(kept, self._gains), weights.tolist())

    def _gains(self, kept: list[str], rest: list[str]) -> list[Array]:
        before = self._losses(kept)
        return [by_user(before - self._losses([*kept, label]), self.users) for label in rest]

    def _design(self, members: list[str]) -> Array:
        terms = self.terms((self.answers[label].predictions for label in members), self.sizes, self.pairs.items)
        return np.column_stack(np.broadcast_arrays(*terms))

    def _losses(self, members: list[str]) -> Array:
        """Each query's summed squared errors, under weights that were learnt without its user."""
        terms, predictions = self._design(members), np.empty(len(self.truth))
        for fold in range(FOLDS):
            held_out = self.folds == fold
            predictions[held_out] = terms[held_out] @ _weights(terms[~held_out], self.truth[~held_out])
        return np.bincount(self.pairs.users, (predictions - self.truth) ** 2, len(self.users))


def _weights(terms: Array, truth: Array) -> Array:
    best_alone = np.eye(terms.shape[1])[TERMS]
    gram = terms.T @ terms + RIDGE * np.eye(terms.shape[1])
    return np.linalg.solve(gram, terms.T @ truth + RIDGE * best_alone)


class RatingBlend:
    """A weighted sum of several models' predictions, with weights that are learnt on validation data."""

    learner = RatingLearner

    def __init__(self, blending: Blending, train: Train, protocol: Protocol) -> None:
        self.weights, self.terms = np.array(blending.weights), Terms(train)

    @staticmethod
    def memory(members: Sequence[Adapter], data: Profile, queries: int) -> float:
        fitted = sum(sorted(member.memory(data) for member in members)[-MOST_MEMBERS:])
        return fitted + (8 * len(members) + 600) * min(data.interactions, MOST_PAIRS) + 200e6

    def recommender(
        self, members: Sequence[Adapter], fallback: Fallback, answers: Sequence[Answers] = ()
    ) -> Recommender:
        """The members are fitted: any item may lead a weighted sum, so no list of their best would serve."""
        adapter = WeightedSum(self, members, fallback.train) if len(self.weights) else members[0]
        return Ranker(adapter, fallback.train, fallback)


class WeightedSum(Adapter):
    name = "weighted-sum"
    predicts_ratings = True

    def __init__(self, blend: RatingBlend, members: Sequence[Adapter], train: Train) -> None:
        self.weights, self.terms, self.members, self.train = blend.weights, blend.terms, members, train

    def score(self, users: Array) -> Array:
        blocks = (dense(score_users(member, self.train, users)) for member in self.members)
        return self._summed(blocks, self.terms.sizes[users, None], slice(None))

    def score_histories(self, histories: Histories) -> Array:
        blocks = (dense(score_histories(member, self.train, histories)) for member in self.members)
        return self._summed(blocks, np.diff(histories.ratings.indptr)[:, None], slice(None))

    def predict(self, users: Array, items: Array) -> Array:
        """The pairs come sorted by user."""
        distinct, places = np.unique(users, return_inverse=True)
        request = Request(distinct, np.ones(len(self.train.item_ids), bool), 0, pairs=Events(places, items))
        predictions = (Ranker(member, self.train).answer(request).predictions for member in self.members)
        return self._summed(predictions, self.terms.sizes[users], items)

    def _summed(self, predictions: Iterator[Array], sizes: Array, items: Array | slice) -> Array:
        terms = zip(self.weights, self.terms(predictions, sizes, items), strict=True)
        return np.asarray(self.terms.mean + self.terms.spread * sum(weight * term for weight, term in terms))
