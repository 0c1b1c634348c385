"""SASRec (Kang and McAuley, 2018), trained with a sampled softmax."""

from typing import Annotated

import numpy as np

from recgrid import Adapter, Array, Count, Histories, Limit, Positive, Profile, Search, Skip, Train

from ._recency import likes_back, owners

WARM_UP = 0.05


class SasRec(Adapter):
    """A causal transformer that reads your latest likes and predicts the next."""

    name = "sasrec"
    default_rows = ()
    libraries = {"torch": "torch"}
    needs = ("order",)
    width: Annotated[Count, Search(32, 256, log=True)] = 64
    layers: Annotated[Count, Search(1, 3)] = 1
    window: Annotated[Count, Search(8, 200, log=True)] = 32
    dropout: Annotated[float, Limit(0, 0.95), Search(0, 0.7)] = 0.5
    epochs: Annotated[Count, Search(5, 60, log=True)] = 20
    lr: Annotated[Positive, Search(0.001, 0.01, log=True)] = 0.004
    batch: Count = 2048
    negatives: Count = 512

    def fit(self, train: Train) -> None:
        import torch

        from ._training import run_epoch
        from ._transformer import Lessons, Transformer

        items, following, people = _likes(train.histories)
        if not following.any():
            raise Skip("needs users with two likes or more, and this data has none")
        batch = min(self.batch, max(256, len(items) // 16))
        lessons = Lessons(items, following, people, self.window, batch)
        self.network = Transformer(len(train.item_ids), self.width, self.layers, self.window, self.dropout)
        self.network.to(train.device)
        optimiser = torch.optim.AdamW(self.network.parameters(), self.lr, (0.9, 0.98), fused=True)
        steps = self.epochs * lessons.steps
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _pace((step + 0.5) / steps))
        for _ in range(self.epochs):
            run_epoch(optimiser, lessons.losses(self.network, self.negatives), schedule)
        self.network.eval()

    def score_histories(self, histories: Histories) -> Array:
        items, following, people = _likes(histories)
        length, read = min(self.window, following.max(initial=0) + 1), following < self.window
        rows = np.full((len(histories), length), -1)
        rows[people[read], length - 1 - following[read]] = items[read]
        scores = self.network.scores(rows)
        scores[rows[:, -1] < 0] = -np.inf
        return scores

    def memory(self, data: Profile) -> float:
        return 100e6 + 200 * data.events + 20 * self.width * data.items


def _likes(histories: Histories) -> tuple[Array, Array, Array]:
    """For each like: its item, how many of its person's likes follow it, and the person."""
    liked = histories.liked
    return histories.items[liked], likes_back(histories)[liked], owners(histories)[liked]


def _pace(progress: float) -> float:
    """The share of the learning rate: it rises during the warm-up, then falls to nothing."""
    return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
