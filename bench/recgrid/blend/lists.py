"""`blend`: its members' best items, ordered by a ranker that is learnt on validation data."""

from collections.abc import Mapping

import numpy as np

from recgrid import kernels
from recgrid.blend import trees
from recgrid.blend.base import Blend
from recgrid.blend.candidates import PROPOSED, Candidates, Opinion
from recgrid.blend.list_learner import ListLearner, learner_memory
from recgrid.blend.ranker import Ranker, features_of
from recgrid.blend.signals import Signals
from recgrid.cell.ensemble import Reranker
from recgrid.cell.rank import Ranking, Request
from recgrid.contract.arrays import Array, with_data
from recgrid.contract.train import Profile, Train
from recgrid.data.protocol import Protocol
from recgrid.data.queries import Queries

QUERIES_AT_ONCE = 4096


class ListBlend(Blend, Reranker):
    """The best items of several models, put in order by a ranker that is learnt on validation data."""

    name = "blend"
    combiner: Ranker | None

    @property
    def libraries(self) -> Mapping[str, str]:
        boosting = {"lightgbm": "lightgbm"} if trees.available() else {}
        return {**super().libraries, **boosting, "scipy.optimize": "scipy"}

    @property
    def has_trees(self) -> bool:
        return self.combiner is not None and bool(self.combiner.trees)

    def advice(self, data: Profile) -> str | None:
        return None if trees.available() else f"is linear, as {trees.obstacle()}"

    def memory(self, data: Profile) -> float:
        return super().memory(data) + learner_memory(data, len(self.members))

    def learner(self, inner: Train, queries: Queries) -> ListLearner:
        return ListLearner(inner, queries)

    def take_in(self, train: Train, protocol: Protocol) -> None:
        self.signals = Signals(train, protocol)

    def rank(self, request: Request, train: Train) -> tuple[Array, Array]:
        if self.combiner is None:
            (only,) = self.members.values()
            ranking = Ranking(request).fill(only, train)
            return ranking.lists, ranking.scores
        blocks = (slice(start, start + QUERIES_AT_ONCE) for start in range(0, len(request.users), QUERIES_AT_ONCE))
        lists, scores = zip(*(self._rank_block(self.combiner, request.take(own), train) for own in blocks), strict=True)
        return np.vstack(lists), np.vstack(scores)

    def _rank_block(self, ranker: Ranker, request: Request, train: Train) -> tuple[Array, Array]:
        """A candidate's score is its chance. Items that only fill a long list follow, with negative scores."""
        opinions = [Opinion.of(member, request, train) for member in self.members.values()]
        candidates = Candidates.proposed_by(opinions)
        features = features_of(candidates, opinions, self.signals, request.pasts(train))
        block = candidates.block(1 + ranker.chances(candidates, features, train.threads), len(request.allowed))
        if request.top > PROPOSED:
            for places in (opinion.places(request.top) for opinion in opinions):
                block = block.maximum(with_data(places, 1 / (1 + places.data)))
        lists, scores = kernels.top_n(block, request.top, train.seed, request.users)
        return lists, scores - 1
