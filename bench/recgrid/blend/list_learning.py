"""Learning `blend` from validation answers: its members, and then trees, a linear ranker or the best member alone."""

import numpy as np

from recgrid import kernels
from recgrid.blend import trees
from recgrid.blend.candidates import Candidates
from recgrid.blend.selection import ALONE, FOLDS, assign_folds, by_user, forward_selection, is_significant, shares_of
from recgrid.blend.signals import Signals
from recgrid.blend.softmax import Examples, linear_weights
from recgrid.cell import metrics as m
from recgrid.cell.result import Answers, Blending
from recgrid.cell.run import sample, validation_request
from recgrid.contract.arrays import Array, among, pair_keys
from recgrid.contract.train import Train
from recgrid.data.queries import Queries

MOST_EXAMPLES, EXAMPLES_TO_CHOOSE = 20_000, 6000
"""Queries with a hit among their candidates: for learning the ranker, and for choosing its members."""
FEWEST_FOR_TREES = 500
LEAST_GAIN = 0.002
"""The least fall in the loss for which a member is kept, where a query's labels sum to 1 on average."""
TOP = 10
"""It aims at NDCG at this length, whatever is measured, so that asking for another metric changes no figure."""


class ListLearner:
    """A query goes by its position in the validation request."""

    def __init__(self, train: Train, queries: Queries, answers: dict[str, Answers]) -> None:
        self.train, self.answers, self.signals = train, answers, Signals(train, queries.protocol)
        self.request = validation_request(queries, of_ratings=False)
        assert self.request.places is not None
        self.places, self.users = self.request.places, self.request.users
        self.targets, self.wanted = queries.targets.keys[queries.relevant], queries.wanted[self.places]

    def learn(self) -> Blending:
        ndcgs = {label: self._ndcg(each.lists, np.arange(len(self.users))) for label, each in self.answers.items()}
        kept = forward_selection(sorted(ndcgs, key=lambda label: -ndcgs[label].sum()), self._gains, LEAST_GAIN)
        examples, queries = self._examples(kept, MOST_EXAMPLES)
        folds = assign_folds(self.users[queries], self.train.seed)
        if not len(queries) or self._cross_validated(examples, queries, folds) <= ndcgs[kept[0]][queries].sum():
            return Blending(ALONE, {kept[0]: 1.0})
        weights, shares = linear_weights(examples), shares_of(kept, self._gains)
        if rounds := self._rounds_of_trees(examples, queries, folds > 0):
            grown = trees.grown(examples, weights, rounds, self.train)
            return Blending("a linear ranker, corrected by boosted trees", shares, weights.tolist(), grown)
        return Blending("a linear ranker", shares, weights.tolist())

    def _gains(self, kept: list[str], rest: list[str]) -> list[Array]:
        """On the kept members' candidates only: a bad member would gain just by marking its own candidates as bad."""
        examples, queries = self._examples(kept, EXAMPLES_TO_CHOOSE)
        if not len(queries):
            return [np.zeros(0) for _ in rest]
        candidates, width = examples.candidates, len(self.request.allowed)

        def losses(*more_features: Array) -> Array:
            widened = Examples(candidates, np.hstack([examples.features, *more_features]), examples.labels)
            return widened.losses(widened.features @ linear_weights(widened))

        before = losses()
        afters = (losses(candidates.features(self.answers[label].take(queries), width)) for label in rest)
        return [by_user(before - after, self.users[queries]) for after in afters]

    def _examples(self, members: list[str], most: int) -> tuple[Examples, Array]:
        """Of the queries with a hit among their candidates, as no others have a gradient; and those queries."""
        proposed = Candidates.proposed_by(self.answers[label] for label in members)
        hits = self._are_hits(proposed.owners, proposed.items)
        chosen = sample(proposed.reduced(np.logical_or, hits), most, self.train.seed)
        candidates, queries = proposed.of(chosen), np.flatnonzero(chosen)
        answers = (self.answers[label].take(queries) for label in members)
        features = self.signals.features(candidates, answers, self.request.take(queries).histories_in(self.train))
        best_possible = m.ideal_gain(np.minimum(self.wanted[queries], TOP))  # so that a hit counts as it does to NDCG
        labels = hits[proposed.spread(chosen)] / candidates.spread(best_possible)
        if len(queries):
            labels *= len(queries) / labels.sum()
        return Examples(candidates, features, labels.astype(np.float32)), queries

    def _cross_validated(self, examples: Examples, queries: Array, folds: Array) -> float:
        """The summed NDCG of the queries, each ranked by weights that were learnt without its user."""
        candidates, scores = examples.candidates, np.zeros(len(examples.labels), np.float32)
        for fold in range(FOLDS):
            held_out = candidates.spread(folds == fold)
            scores[held_out] = examples.features[held_out] @ linear_weights(examples.of(folds != fold))
        return self._summed_ndcg(candidates, scores, queries)

    def _rounds_of_trees(self, examples: Examples, queries: Array, learns: Array) -> int:
        """0 unless trees surely lower the loss of queries that they do not learn from, and raise their NDCG too."""
        if len(learns) < FEWEST_FOR_TREES or not learns.any() or trees.obstacle():
            return 0
        learning, held_out, queries = examples.of(learns), examples.of(~learns), queries[~learns]
        weights = linear_weights(learning)
        linear = held_out.features @ weights
        rounds, boosted = trees.best_rounds(learning, held_out, weights, self.train)
        before, after = (self._summed_ndcg(held_out.candidates, scores, queries) for scores in (linear, boosted))
        gains = by_user(held_out.losses(linear) - held_out.losses(boosted), self.users[queries])
        return rounds if after > before and is_significant(gains) else 0

    def _summed_ndcg(self, candidates: Candidates, scores: Array, queries: Array) -> float:
        block = candidates.block(scores, len(self.request.allowed))
        lists, _ = kernels.top_n(block, TOP, self.train.seed, self.users[queries])
        return float(self._ndcg(lists, queries).sum())

    def _ndcg(self, lists: Array, queries: Array) -> Array:
        lists = lists[:, :TOP]
        owners, ranks = np.nonzero(self._are_hits(queries[:, None], lists) & (lists >= 0))
        hits = m.Hits(owners, ranks, targets=lists[owners, ranks])
        return m.from_hits(f"ndcg@{TOP}", hits, self.wanted[queries])

    def _are_hits(self, queries: Array, items: Array) -> Array:
        return among(pair_keys(self.places[queries], items), self.targets)
