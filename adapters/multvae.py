"""Mult-VAE (Liang et al., 2018)."""

from collections.abc import Iterator
from typing import Annotated

from recgrid import Adapter, Array, Count, Histories, Limit, NonNegative, Positive, Profile, Search, Train


class MultVae(Adapter):
    """A variational autoencoder of each user's likes, with a multinomial likelihood."""

    name = "multvae"
    default_rows = ()
    libraries = {"torch": "torch"}
    lighter = "itemcf"
    hidden: Annotated[Count, Search(64, 1024, log=True)] = 256
    latent: Annotated[Count, Search(16, 256, log=True)] = 64
    dropout: Annotated[float, Limit(0, 0.95), Search(0.1, 0.8)] = 0.5
    beta: Annotated[NonNegative, Search(0.01, 1, log=True)] = 0.1
    """The weight of the code's divergence from its prior."""
    lr: Annotated[Positive, Search(0.0003, 0.01, log=True)] = 0.002
    batch: Count | None = None
    """In users. By default from 32 to 512, by their number."""
    epochs: Count = 200
    """At most; recgrid chooses the number on validation data."""

    def fit(self, train: Train) -> Iterator[None]:
        import torch

        from ._autoencoder import Autoencoder
        from ._training import run_epoch

        self.network = Autoencoder(train.matrix, self.hidden, self.latent).to(train.device)
        optimiser = torch.optim.Adam(self.network.parameters(), self.lr, fused=True)
        self.batch = self._batch(len(train.user_ids))
        for _ in range(self.epochs):
            run_epoch(optimiser, self.network.losses(train.matrix, self.batch, self.dropout, self.beta))
            yield

    def score_histories(self, histories: Histories) -> Array:
        return self.network.scores(histories.matrix)

    def _batch(self, users: int) -> int:
        return self.batch or min(max(users // 32, 32), 512)

    def memory(self, data: Profile) -> float:
        return 150e6 + (40 * self.hidden + 20 * self._batch(data.users)) * data.items
