"""What both blends do: hear every member on validation data, learn from a few, and fit those on all of training."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from recgrid.blend.selection import MOST_MEMBERS, Learner
from recgrid.cell.ensemble import Ensemble
from recgrid.cell.fit import fit_for, learning_curve, prepared
from recgrid.cell.result import Blending
from recgrid.contract.adapter import Adapter
from recgrid.contract.train import Profile, Train
from recgrid.data.protocol import Protocol
from recgrid.data.queries import Queries
from recgrid.errors import Skip, describe


class Blend(Ensemble):
    lighter = "a blend of fewer or lighter models"
    combiner: Any
    """What it has learnt."""

    @classmethod
    def of(cls, members: Mapping[str, Adapter]) -> Self:
        blend = cls()
        blend.members = dict(members)
        return blend

    @property
    def deterministic(self) -> bool:
        return all(member.deterministic for member in self.members.values())

    @property
    def scores_new_items(self) -> bool:
        return all(member.scores_new_items for member in self.members.values())

    @property
    def libraries(self) -> Mapping[str, str]:
        return {module: name for member in self.members.values() for module, name in member.libraries.items()}

    def memory(self, data: Profile) -> float:
        return sum(sorted(member.memory(data) for member in self.members.values())[-MOST_MEMBERS:])

    @property
    def has_trees(self) -> bool:
        """What it has learnt needs LightGBM."""
        return False

    def learner(self, inner: Train, queries: Queries) -> Learner:
        raise NotImplementedError

    def take_in(self, train: Train, protocol: Protocol) -> None:
        """Note what the blend itself must know of the training data."""
        raise NotImplementedError

    def learn(self, train: Train, inner: Train, queries: Queries) -> None:
        learner, self.epochs = self.learner(inner, queries), {}
        answers: dict[str, Any] = {}
        faults: dict[str, str] = {}
        ready: dict[str, Adapter] = {}  # those whose one fit was on all of training
        for label, member in self.members.items():
            twin = copy.deepcopy(member)
            try:
                answers[label], self.epochs[label] = _audition(twin, inner, queries, learner)
            except Exception as error:  # one member's trouble costs the blend only that member
                faults[label] = describe(error)
                continue
            if queries.protocol.split.validates_on_context and self.epochs[label] is None:
                ready[label] = twin
        if not answers:
            raise Skip("no member could be fitted: " + "; ".join(f"{label}: {why}" for label, why in faults.items()))

        found = learner.conclude(answers)
        self.combiner, self.blending = found.combiner, Blending(found.method, found.shares, faults)
        self.members = {label: ready.get(label, self.members[label]) for label in found.shares}
        for label, member in self.members.items():
            if label not in ready:
                with prepared(member, train):
                    fit_for(member, train, self.epochs[label])
        self.take_in(train, queries.protocol)


def _audition(member: Adapter, inner: Train, queries: Queries, learner: Learner) -> tuple[Any, int | None]:
    """The member's answer; and if its `fit` yields, the best number of epochs, at which that answer was given."""
    answers: list[Any] = []

    def ask() -> None:
        answers[:] = [learner.ask(member)]

    with prepared(member, inner):
        curve = learning_curve(member, inner, queries, at_best=ask)
        if curve is None:
            ask()
    return answers[0], None if curve is None else curve.best_epoch
