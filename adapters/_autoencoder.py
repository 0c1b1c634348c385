"""The network of `multvae`, and its loss. Imported only by a cell that fits it."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from recgrid import Array, occupied, row_of_entries

from ._training import fast_products

START_SPREAD = 0.1


class Autoencoder(nn.Module):
    """Likes, scaled to length one, to a Gaussian code, and from that to a softmax over the items."""

    def __init__(self, likes: csr_array, hidden: int, latent: int) -> None:
        super().__init__()
        items = likes.shape[1]
        self.vectors = nn.Parameter(START_SPREAD * torch.randn(items, hidden))
        self.vectors.data[torch.from_numpy(~occupied(likes)[1])] = 0  # an item that training lacks adds no noise
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.encoder = nn.Linear(hidden, 2 * latent)
        self.decoder = nn.Sequential(nn.Linear(latent, hidden), nn.Tanh(), nn.Linear(hidden, items))
        self.decoder[2].bias.data = torch.from_numpy(likes.sum(axis=0)).log1p()  # it starts as `popularity`

    def encode(self, likes: csr_array, dropout: float = 0) -> tuple[Tensor, Tensor]:
        """The code's means and log variances."""
        sizes = np.diff(likes.indptr)
        unit_rows = torch.tensor(sizes[row_of_entries(likes)] ** -0.5, dtype=torch.float32)
        weights = functional.dropout(unit_rows, dropout).to(self.vectors.device)
        items, starts = self._tensor(likes.indices), self._tensor(likes.indptr[:-1])
        sums = functional.embedding_bag(items, self.vectors, starts, mode="sum", per_sample_weights=weights)
        means, log_variances = self.encoder(torch.tanh(sums + self.bias)).float().chunk(2, dim=1)
        return means, log_variances

    def loss(self, likes: csr_array, dropout: float, beta: float) -> Tensor:
        """For each user: the likes' negative log-likelihood, plus beta times the code's divergence from N(0, 1)."""
        with fast_products(self.vectors.device):
            means, log_variances = self.encode(likes, dropout)
            codes = means + torch.randn(means.shape).to(means.device) * (log_variances / 2).exp()
            logits = self.decoder(codes)
        liked = logits.float().log_softmax(dim=1)[self._tensor(row_of_entries(likes)), self._tensor(likes.indices)]
        divergence = (means**2 + log_variances.exp() - log_variances - 1).sum() / 2
        loss: Tensor = (beta * divergence - liked.sum()) / likes.shape[0]
        return loss

    def losses(self, likes: csr_array, batch: int, dropout: float, beta: float) -> Iterator[Tensor]:
        """One epoch, over the users that have likes."""
        active = torch.from_numpy(np.flatnonzero(occupied(likes)[0]))
        for part in active[torch.randperm(len(active))].split(batch):
            yield self.loss(likes[part.numpy()], dropout, beta)

    @torch.no_grad()
    def scores(self, likes: csr_array) -> Array:
        scores: Array = self.decoder(self.encode(likes)[0]).cpu().numpy()
        return scores

    def _tensor(self, positions: Array) -> Tensor:
        return torch.tensor(positions, dtype=torch.int64, device=self.vectors.device)
