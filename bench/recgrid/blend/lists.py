"""`blend`: its members' best items, ordered by a ranker that is learnt on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recgrid import kernels
from recgrid.blend import trees
from recgrid.blend.candidates import PROPOSED, Candidates, ranks_of
from recgrid.blend.list_learning import MOST_EXAMPLES, ListLearner
from recgrid.blend.selection import MOST_MEMBERS
from recgrid.blend.signals import Signals
from recgrid.blend.softmax import log_softmax
from recgrid.cell.rank import Fallback, Ranker, Recommender, Request
from recgrid.cell.result import Answers, Blending
from recgrid.cell.run import DEPTH, MOST_QUERIES
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, with_data
from recgrid.contract.train import Profile, Train
from recgrid.data.protocol import Protocol

QUERIES_AT_ONCE = 4096


class ListBlend:
    """The best items of several models, put in order by a ranker that is learnt on validation data."""

    learner = ListLearner

    def __init__(self, blending: Blending, train: Train, protocol: Protocol) -> None:
        self.weights, self.trees = np.array(blending.weights, np.float32), blending.trees
        self.signals = Signals(train, protocol)

    @staticmethod
    def memory(members: Sequence[Adapter], data: Profile, queries: int) -> float:
        """Of learning, or of ranking for this many queries."""
        depth, kept = min(DEPTH, data.items), min(len(members), MOST_MEMBERS)
        validated = min(data.events if data.new_histories else data.users, MOST_QUERIES)
        candidates = min(validated, MOST_EXAMPLES) * min(PROPOSED * kept, data.items)
        learning = (8 * len(members) + 24) * validated * depth + 400 * candidates
        return max(learning, 8 * kept * queries * depth) + 160 * data.events

    def recommender(
        self, members: Sequence[Adapter], fallback: Fallback, answers: Sequence[Answers] = ()
    ) -> Recommender:
        """Given the members' `answers` to a fold's queries, they need not be fitted."""
        sources: list[Recommender] = [Ranker(each, fallback.train, fallback) for each in members]
        if answers:
            sources = [Replay(each) for each in answers]
        if not len(self.weights):
            return sources[0]
        return Reranker(self, sources, fallback, any(member.scores_new_users for member in members))


@dataclass(frozen=True)
class Replay:
    """It answers from stored answers."""

    stored: Answers

    def answer(self, request: Request, into: Answers | None = None) -> Answers:
        assert request.places is not None
        answers, stored = into or request.empty_answers(), self.stored.take(request.places)
        top = answers.lists.shape[1]
        answers.lists[:], answers.scores[:] = stored.lists[:, :top], stored.scores[:, :top]
        answers.by_fallback[:] = stored.by_fallback
        return answers


@dataclass(frozen=True)
class Reranker:
    blend: ListBlend
    members: Sequence[Recommender]
    fallback: Fallback
    scores_new_users: bool

    def answer(self, request: Request, into: Answers | None = None) -> Answers:
        answers = into or request.empty_answers()
        for start in range(0, len(request.users), QUERIES_AT_ONCE):
            queries = slice(start, start + QUERIES_AT_ONCE)
            part = request.take(queries)
            deep = [member.answer(replace(part, top=max(part.top, DEPTH))) for member in self.members]
            answers.lists[queries], answers.scores[queries] = self._ranked(part, deep, answers.lists.shape[1])
            if not self.scores_new_users:
                answers.by_fallback[queries] = np.any([each.by_fallback for each in deep], axis=0)
        return self.fallback.fill(answers, request)

    def _ranked(self, request: Request, deep: list[Answers], top: int) -> tuple[Array, Array]:
        """A candidate scores its probability. Items that only fill a long list follow, with negative scores."""
        train, width, candidates = self.fallback.train, len(request.allowed), Candidates.proposed_by(deep)
        features = self.blend.signals.features(candidates, deep, request.histories_in(train))
        # A sparse block cannot hold a score of 0, so all scores are 1 higher until they have been ranked.
        block = candidates.block(1 + self._probabilities(candidates, features), width)
        if top > PROPOSED:
            for ranks in (ranks_of(each.lists[:, :top], width) for each in deep):
                block = block.maximum(with_data(ranks, 1 / (1 + ranks.data)))
        lists, scores = kernels.top_n(block, top, train.seed, request.users)
        return lists, scores - 1

    def _probabilities(self, candidates: Candidates, features: Array) -> Array:
        """Of each candidate being the hit, were exactly one of its query's candidates a hit."""
        blend, threads = self.blend, self.fallback.train.threads
        logs = log_softmax(candidates, features @ blend.weights)
        if blend.trees:
            logs = log_softmax(candidates, trees.corrected(blend.trees, features, logs, threads))
        return np.exp(logs, dtype=np.float64)
