"""Learning `blend` on validation data: its members, and then trees, a linear ranker or the best member alone."""

import numpy as np

from recgrid import kernels
from recgrid.blend import trees
from recgrid.blend.candidates import HEARD, PROPOSED, Candidates, Opinion
from recgrid.blend.ranker import Ranker, features_of
from recgrid.blend.selection import (
    ALONE,
    MOST_MEMBERS,
    PARTS,
    Conclusion,
    by_user,
    dealt,
    helpful,
    is_sure,
    sampled,
    shares_of,
)
from recgrid.blend.signals import Signals
from recgrid.blend.softmax import Examples, linear_weights
from recgrid.cell import metrics as m
from recgrid.cell.rank import Request
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, among, pair_keys
from recgrid.contract.train import Profile, Train
from recgrid.data.queries import Queries

MOST_QUERIES = 40_000
MOST_EXAMPLES, EXAMPLES_TO_CHOOSE = 20_000, 6000
"""Queries with a hit among their candidates: for learning the ranker, and for choosing its members."""
FEWEST_FOR_TREES = 500
WORTH = 0.002
"""The least fall in the loss for which a member is kept, as a share of what the hits are worth."""
TOP = 10
"""It aims at NDCG at this length, whatever is measured, so that asking for another metric changes no figure."""


class ListLearner:
    def __init__(self, train: Train, queries: Queries) -> None:
        self.train, self.signals = train, Signals(train, queries.protocol)
        self.asked = np.flatnonzero(sampled(queries.counted, MOST_QUERIES, train.seed))
        self.request = Request.of(queries, [f"ndcg@{TOP}"]).take(self.asked)
        self.targets, self.wanted = queries.targets.keys[queries.relevant], queries.wanted[self.asked]

    def ask(self, member: Adapter) -> Opinion:
        return Opinion.of(member, self.request, self.train)

    def conclude(self, answers: dict[str, Opinion]) -> Conclusion:
        everyone = np.arange(len(self.asked))
        merits = {label: self._ndcg(opinion.lists, everyone) for label, opinion in answers.items()}
        by_merit = sorted(answers, key=lambda label: -merits[label].sum())

        def gains(kept: list[str], rest: list[str]) -> list[Array]:
            return self._gains([answers[label] for label in kept], [answers[label] for label in rest])

        kept = helpful(by_merit, gains, WORTH)
        examples, people = self._examples([answers[label] for label in kept], MOST_EXAMPLES)
        parts = dealt(self.request.users[people], self.train.seed)
        if not len(people) or self._linear_merit(examples, people, parts) <= merits[kept[0]][people].sum():
            return Conclusion(ALONE, {kept[0]: 1.0})
        method, ranker = self._with_trees(examples, people, parts > 0, linear_weights(examples))
        return Conclusion(method, shares_of(kept, gains), ranker)

    def _gains(self, kept: list[Opinion], rest: list[Opinion]) -> list[Array]:
        """On the kept members' candidates. Its own would flatter a bad member, which can tell that they are bad."""
        examples, people = self._examples(kept, EXAMPLES_TO_CHOOSE)
        if not len(people):
            return [np.zeros(0) for _ in rest]

        def losses(features: Array) -> Array:
            own = Examples(examples.candidates, features, examples.worths)
            return own.losses(features @ linear_weights(own))

        before = losses(examples.features)
        widened = (np.hstack([examples.features, each.take(people).features(examples.candidates)]) for each in rest)
        return [by_user(before - losses(features), self.request.users[people]) for features in widened]

    def _examples(self, opinions: list[Opinion], most: int) -> tuple[Examples, Array]:
        """Of the queries with a hit among their candidates, as no others teach anything; and those queries."""
        proposed = Candidates.proposed_by(opinions)
        hits = self._are_hits(proposed.owners, proposed.items)
        chosen = sampled(proposed.reduced(np.logical_or, hits), most, self.train.seed)
        candidates, people = proposed.of(chosen), np.flatnonzero(chosen)
        histories = self.request.take(people).pasts(self.train)
        features = features_of(candidates, [each.take(people) for each in opinions], self.signals, histories)
        best_possible = m.ideal_gain(np.minimum(self.wanted[people], TOP))  # so that a hit is worth what it is to NDCG
        worths = hits[proposed.spread(chosen)] / candidates.spread(best_possible)
        if len(people):
            worths *= len(people) / worths.sum()
        return Examples(candidates, features, worths.astype(np.float32)), people

    def _linear_merit(self, examples: Examples, people: Array, parts: Array) -> float:
        """The summed NDCG of the queries, each ranked by weights that were learnt without its user."""
        candidates, scores = examples.candidates, np.zeros(len(examples.worths), np.float32)
        for part in range(PARTS):
            own = candidates.spread(parts == part)
            scores[own] = examples.features[own] @ linear_weights(examples.of(parts != part))
        return self._merit(candidates, scores, people)

    def _with_trees(self, examples: Examples, people: Array, learns: Array, weights: Array) -> tuple[str, Ranker]:
        """Trees must surely lower the loss of queries that they do not learn from, and raise their NDCG too."""
        if trees.available() and len(learns) >= FEWEST_FOR_TREES and learns.any():
            learning, kept_back = examples.of(learns), examples.of(~learns)
            start = linear_weights(learning)
            linear = kept_back.features @ start
            rounds, boosted = trees.best_rounds(learning, kept_back, start, self.train)
            before, after = (self._merit(kept_back.candidates, own, people[~learns]) for own in (linear, boosted))
            gains = by_user(kept_back.losses(linear) - kept_back.losses(boosted), self.request.users[people[~learns]])
            if after > before and is_sure(gains):
                grown = trees.grown(examples, weights, rounds, self.train)
                return "a linear ranker, corrected by boosted trees", Ranker(weights, grown)
        return "a linear ranker", Ranker(weights)

    def _merit(self, candidates: Candidates, scores: Array, people: Array) -> float:
        block = candidates.block(scores, len(self.request.allowed))
        lists, _ = kernels.top_n(block, TOP, self.train.seed, self.request.users[people])
        return float(self._ndcg(lists, people).sum())

    def _ndcg(self, lists: Array, people: Array) -> Array:
        lists = lists[:, :TOP]
        owners, ranks = np.nonzero(self._are_hits(people[:, None], lists) & (lists >= 0))
        return m.from_hits(f"ndcg@{TOP}", m.Hits(owners, ranks, ranks), self.wanted[people])

    def _are_hits(self, people: Array, items: Array) -> Array:
        return among(pair_keys(self.asked[people], items), self.targets)


def learner_memory(data: Profile, members: int) -> float:
    queries = min(data.events if data.new_histories else data.users, MOST_QUERIES)
    opinions = (8 * members + 24) * queries * min(HEARD, data.items)
    candidates = min(queries, MOST_EXAMPLES) * min(PROPOSED * min(members, MOST_MEMBERS), data.items)
    return opinions + 400 * candidates + 160 * data.events
