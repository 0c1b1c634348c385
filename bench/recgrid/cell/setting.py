"""From a fold to what an adapter is given."""

from dataclasses import dataclass

import numpy as np

from recgrid.contract.arrays import Array, frozen
from recgrid.contract.features import Features
from recgrid.contract.train import Profile, Train
from recgrid.data.dataset import Dataset
from recgrid.data.fold import CONTEXT, TRAINING, Fold
from recgrid.data.histories import Matrices, Timeline
from recgrid.data.protocol import Protocol, TooLittle
from recgrid.data.queries import Queries


@dataclass(frozen=True)
class Setting:
    """What every fold of a run shares."""

    user_ids: Array
    item_ids: Array
    user_features: Features
    item_features: Features
    protocol: Protocol
    threads: int
    device: str

    @classmethod
    def of(cls, data: Dataset, protocol: Protocol, threads: int = 1, device: str = "cpu") -> "Setting":
        return cls(data.user_ids, data.item_ids, data.user_features, data.item_features, protocol, threads, device)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_ids), len(self.item_ids)

    def queries(self, fold: Fold) -> Queries:
        return Queries(self.protocol, fold, self.shape)

    def validation(self, fold: Fold, run: int = 0) -> tuple[Train, Queries]:
        """Both cut from the fold's training events."""
        queries = self.validation_queries(fold)
        return self.train(queries.fold, run), queries

    def validation_queries(self, fold: Fold) -> Queries:
        queries = self.queries(self.protocol.validation(fold))
        if not queries.counted.any():
            raise TooLittle(f"the split {self.protocol.split} leaves no user to validate on; choose another --split")
        return queries

    def profile(self, fold: Fold) -> Profile:
        events, training = fold.events, fold.roles == TRAINING
        latest = training & np.append(events.firsts()[1:] | ~training[1:], True)
        asks_stepwise = self.protocol.split.stepwise and not training.all()
        return Profile(
            users=self.shape[0],
            items=self.shape[1],
            interactions=int(latest.sum()),
            events=int(training.sum()),
            scale=(1.0, 1.0) if events.ratings is None else _scale(events.ratings[latest]),
            has_counts=events.counts is not None,
            has_times=events.times is not None,
            has_order=bool(events.chronology),
            new_histories=asks_stepwise or bool((fold.roles == CONTEXT).any()),
            seen=self.protocol.seen,
            user_features=self.user_features,
            item_features=self.item_features,
        )

    def train(self, fold: Fold, run: int = 0) -> Train:
        """Fresh read-only copies, which share no memory with anything held out."""
        protocol, events = self.protocol, fold.side(TRAINING)
        pairs = events.merged()
        matrices = Matrices(pairs, self.shape, protocol.relevant)
        return Train(
            matrix=matrices.likes,
            ratings=matrices.ratings,
            counts=matrices.of(pairs.counts),
            times=matrices.of(pairs.times),
            seen=matrices.seen(events),
            histories=Timeline.plain(events, self.shape, protocol).histories(np.arange(self.shape[0])),
            user_ids=frozen(self.user_ids),
            item_ids=frozen(self.item_ids),
            user_features=self.user_features.take(np.arange(self.shape[0])),
            item_features=self.item_features.take(np.arange(self.shape[1])),
            scale=_scale(matrices.ratings.data),
            seed=_seed_of_run(protocol.seed, run),
            fold=fold.number,
            threads=self.threads,
            device=self.device,
        )


def _scale(ratings: Array) -> tuple[float, float]:
    return float(ratings.min()), float(ratings.max())


def _seed_of_run(seed: int, run: int) -> int:
    """The first run has `--seed` itself."""
    return int(np.random.default_rng([seed, run]).integers(2**31 - 1)) if run else seed
