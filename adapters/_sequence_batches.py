"""The training batches and the loss of `sasrec`. Imported only by a cell that fits it."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from recgrid import Histories

from ._recency import like_sequence
from ._training import fast_products, fast_type
from ._transformer import Transformer

REACH = 50
"""Every epoch trains on this many of each user's latest likes. Earlier ones come ever less often."""
FEW_REPEATS = 0.01
LARGEST_EXPONENT = 60


class SequenceBatches:
    """Each like but a user's last, with the like that came next, in batches that need no padding.

    An epoch lays the users end to end in a new order and cuts that into rows, so windows begin at new places.
    """

    def __init__(self, histories: Histories) -> None:
        items, following, users = like_sequence(histories)
        asked = np.flatnonzero(following)
        columns = items[asked], items[asked + 1], users[asked], following[asked]
        self.table = torch.from_numpy(np.stack(columns).astype(np.int64))
        self.frequencies = torch.from_numpy(np.minimum(REACH / following[asked], 1))
        self.per_epoch = int(self.frequencies.sum())
        self.likes = torch.from_numpy(np.bincount(items))
        self.following = csr_array((following.astype(np.float32), (users, items)), shape=histories.matrix.shape)
        self.repeats = histories.matrix.nnz < (1 - FEW_REPEATS) * len(items)
        """Whether users return to items. If not, an item of the history is no rival of the next one."""

    def steps(self, batch: int, window: int) -> int:
        return math.ceil(self.per_epoch / (math.ceil(batch / window) * window))

    def batches(self, batch: int, window: int) -> Tensor:
        """steps x (item, next item, user, likes that follow) x rows x window. A few come twice, to fill it."""
        users, steps, rows = self.table[2], self.steps(batch, window), math.ceil(batch / window)
        order = torch.randperm(int(users[-1]) + 1)[users].argsort(stable=True)
        count = max(steps * rows, math.ceil(len(order) / window))
        windows = order[torch.arange(count * window) % len(order)].view(count, window)
        draws = torch.rand(count) / self.frequencies[windows].mean(dim=1)
        chosen = draws.argsort()[torch.randperm(steps * rows)]  # the lowest draws, shuffled
        return self.table[:, windows[chosen]].view(-1, steps, rows, window).transpose(0, 1)

    def losses(self, network: Transformer, batch: int, window: int, negatives: int) -> Iterator[Tensor]:
        """One epoch. A batch shares its negatives, which are drawn half by popularity and half evenly."""
        device, dtype = network.vectors.device, fast_type(network.vectors.device)
        probabilities = (self.likes / self.likes.sum() + self.likes.sign() / self.likes.count_nonzero()) / 2
        batches = self.batches(batch, window)
        drawn = torch.multinomial(probabilities, len(batches) * negatives, replacement=True).view(-1, negatives)
        for (items, targets, users, following), others in zip(batches, drawn, strict=True):
            # One look-up, as each makes a gradient as large as the whole table.
            needed = torch.cat([items.flatten(), targets.flatten(), others]).to(device)
            vectors = functional.embedding(needed, network.vectors).to(dtype)
            given, wanted, unwanted = vectors.split([items.numel(), items.numel(), negatives])
            with fast_products(device):
                states = network(given.view(*items.shape, -1), users.to(device)).flatten(0, 1)
            weights = (1 / (negatives * probabilities[others])).to(device, dtype)
            if not self.repeats:
                weights = weights * self.unseen(users.flatten(), following.flatten(), others).to(device, dtype)
            yield sampled_loss(states, wanted, unwanted, weights)

    def unseen(self, users: Tensor, following: Tensor, others: Tensor) -> Tensor:
        """sequences x others: 1 where the user had not yet liked that item."""
        distinct, places = users.unique_consecutive(return_inverse=True)
        theirs = self.following[distinct.numpy()][:, others.numpy()].toarray()
        unseen = theirs[places.numpy()] < following.numpy().astype(np.float32)[:, None]
        return torch.from_numpy(unseen.view(np.uint8))


def sampled_loss(states: Tensor, wanted: Tensor, unwanted: Tensor, weights: Tensor) -> Tensor:
    """A loss with the gradient of the cross-entropy of each state's wanted vector among the unwanted ones.

    `weights` say how many items each of those stands for. The gradient needs the softmax only as constants, which
    spares autograd several passes over every logit.
    """
    with torch.no_grad():
        odds = states @ unwanted.T
        odds -= (states * wanted).sum(dim=1, keepdim=True)
        odds.clamp_(max=LARGEST_EXPONENT).exp_().mul_(weights)
        total = odds.sum(dim=1, keepdim=True)
    pull = (odds @ unwanted - total * wanted) / (1 + total)
    return (states * pull).sum() / len(states)
