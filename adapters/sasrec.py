"""SASRec (Kang and McAuley, 2018), trained with a sampled softmax."""

from typing import Annotated

import numpy as np

from recgrid import Adapter, Array, Count, Histories, Limit, Positive, Profile, Search, Skip, Train

from ._recency import like_sequence

LONG_HISTORY, MOST_TARGETS, WARM_UP = 30, 16_000_000, 0.05


class SasRec(Adapter):
    """A causal transformer that reads your latest likes and predicts the next."""

    name = "sasrec"
    default_rows = ()
    libraries = {"torch": "torch"}
    needs = ("order",)
    lighter = "rules"
    width: Annotated[Count, Search(32, 256, log=True)] = 64
    layers: Annotated[Count | None, Search(1, 3)] = None
    """By default 1, or 2 where histories are long."""
    window: Annotated[Count | None, Search(16, 200, log=True)] = None
    """How many of the latest likes it reads. By default 32, or 64 where histories are long."""
    dropout: Annotated[float | None, Limit(0, 0.95), Search(0, 0.6)] = None
    """By default from 0.5 at 10 likes for each item, down to 0.1 at 300."""
    epochs: Annotated[Count | None, Search(5, 60, log=True)] = None
    """By default 30; on large data fewer, down to 3."""
    lr: Annotated[Positive, Search(0.001, 0.02, log=True)] = 0.006
    batch: Count | None = None
    """In likes. By default 2,048; on small data fewer, down to 512."""
    negatives: Count | None = None
    """By default from 256 to 1,024, by the size of the catalogue."""

    def fit(self, train: Train) -> None:
        import torch

        from ._sequence_batches import SequenceBatches
        from ._training import run_epoch
        from ._transformer import Transformer

        sequences, items = SequenceBatches(train.histories), len(train.item_ids)
        if not sequences.per_epoch:
            raise Skip("needs users with two likes or more, and this data has none")
        self.layers, self.window, self.dropout = self._architecture(train)
        self.epochs = self.epochs or _clipped(MOST_TARGETS // sequences.per_epoch, 3, 30)
        self.batch = self.batch or _clipped(sequences.per_epoch // 64, 512, 2048)
        self.negatives = self.negatives or _clipped(items // 24, 256, 1024)
        self.network = Transformer(items, self.width, self.layers, self.window, self.dropout).to(train.device)
        optimiser = torch.optim.AdamW(self.network.parameters(), self.lr, betas=(0.9, 0.98), fused=True)
        steps = self.epochs * sequences.steps(self.batch, self.window)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _learning_rate_share((step + 0.5) / steps))
        for _ in range(self.epochs):
            run_epoch(optimiser, sequences.losses(self.network, self.batch, self.window, self.negatives), schedule)
        self.network.eval()
        self.reads, self.repeats = self.window, sequences.repeats

    def _architecture(self, train: Train) -> tuple[int, int, float]:
        """The layers, window and dropout."""
        items, following, _ = like_sequence(train.histories)
        user_count, liked_items = np.count_nonzero(following == 0), np.count_nonzero(np.bincount(items))
        layers, window = (2, 64) if len(items) >= LONG_HISTORY * user_count else (1, 32)
        dropout = float(np.interp(np.log(len(items) / liked_items), np.log([10, 300]), [0.5, 0.1]))
        return self.layers or layers, self.window or window, dropout if self.dropout is None else self.dropout

    def score_histories(self, histories: Histories) -> Array:
        items, following, owners = like_sequence(histories)
        length, read = min(self.reads, following.max(initial=0) + 1), following < self.reads
        rows = np.full((len(histories), length), -1)
        rows[owners[read], length - 1 - following[read]] = items[read]
        scores = self.network.scores(rows)
        scores[rows[:, -1] < 0] = -np.inf
        if not self.repeats:  # then training never scored these
            scores[owners, items] = -np.inf
        return scores

    def memory(self, data: Profile) -> float:
        window = self.window or 64
        step = (self.batch or 2048) * (self.layers or 2) * (120 * self.width + 50 * window)
        return 100e6 + step + 150 * data.events + 24 * self.width * data.items


def _clipped(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def _learning_rate_share(progress: float) -> float:
    """The share of the learning rate: it rises during the warm-up, then falls to nothing."""
    return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
