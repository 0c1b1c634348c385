"""The network of `sasrec`, and its loss. Imported only by a cell that fits it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recgrid import Array

from ._training import fast_products, fast_type

HEADS, EXPANSION, START_SPREAD = 2, 2, 0.02
LARGEST_EXPONENT = 60


class Dropout(nn.Module):
    """Masks are slices of one long mask, at random places: drawing each afresh takes longer than a layer does."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.pool = rate, torch.empty(0)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        size = values.numel()
        if len(self.pool) < 2 * size:
            self.pool = functional.dropout(torch.ones(8 * size), self.rate).to(values)
        start = int(torch.randint(len(self.pool) - size, ()))
        return values * self.pool[start : start + size].view_as(values)


class Layer(nn.Module):
    """Attention, then a small network at each position. Each head learns a bias for each distance."""

    def __init__(self, width: int, window: int, drop: Dropout) -> None:
        super().__init__()
        self.drop = drop
        self.project, self.merge = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        self.widen, self.narrow = nn.Linear(width, EXPANSION * width), nn.Linear(EXPANSION * width, width, bias=False)
        slopes = torch.linspace(1, 0, HEADS + 1)[:-1]
        self.nearness = nn.Parameter(-torch.arange(window).log1p()[:, None] * slopes)

    def forward(self, states: Tensor, distances: Tensor, barred: Tensor) -> Tensor:
        rows, length, width = states.shape
        projected = self.project(_normalised(states)).view(rows, length, 3, HEADS, -1)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).contiguous()
        biases = functional.embedding(distances, self.nearness).permute(2, 0, 1).to(states.dtype).contiguous()
        affinities = (queries * (width / HEADS) ** -0.5) @ keys.mT + biases + barred
        attended = (affinities.softmax(dim=-1) @ values).transpose(1, 2).flatten(2)
        states = states + self.drop(self.merge(attended))
        inner = self.drop(functional.gelu(self.widen(_normalised(states))))
        states = states + self.drop(self.narrow(inner))
        return states


class Transformer(nn.Module):
    """A row may hold several people's likes, one after another. A like attends to its own person's, up to itself."""

    def __init__(self, items: int, width: int, layers: int, window: int, dropout: float) -> None:
        super().__init__()
        self.vectors = nn.Parameter(START_SPREAD * torch.randn(items, width))
        self.drop = Dropout(dropout)
        self.layers = nn.ModuleList(Layer(width, window, self.drop) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, vectors: Tensor, people: Tensor) -> Tensor:
        """The state after each like, from rows x length x width item vectors and the person at each place."""
        places = torch.arange(people.shape[1], device=people.device)
        distances = places[:, None] - places
        visible = (people[:, None, :, None] == people[:, None, None, :]) & (distances >= 0)
        barred = torch.where(visible, 0, -torch.inf).to(vectors.dtype)
        states = self.drop(_normalised(vectors))
        for layer in self.layers:
            states = layer(states, distances.abs(), barred)
        final: Tensor = self.norm(states)
        return final

    @torch.no_grad()
    def scores(self, items: Array) -> Array:
        """rows x all items, from a row of likes for each person, in which -1 pads on the left."""
        rows = torch.from_numpy(items).to(self.vectors.device)
        states = self(self.vectors[rows], rows >= 0)
        scores: Array = (states[:, -1] @ self.vectors.T).cpu().numpy()
        return scores


class Lessons:
    """Each like but a person's last, with the like that came next, in batches that need no padding.

    An epoch lays the people end to end in a new order and cuts that into rows, so windows begin at new places.
    """

    def __init__(self, items: Array, following: Array, people: Array, window: int, batch: int) -> None:
        """Each array has an entry for each like: its item, how many of its person's follow it, and the person."""
        asked = np.flatnonzero(following)
        self.table = torch.from_numpy(np.stack([items[asked], items[asked + 1], people[asked]]).astype(np.int64))
        self.shape = max(1, batch // window), window
        self.steps = -(-len(asked) // (self.shape[0] * window))
        likes = torch.from_numpy(np.bincount(items))
        self.chances = (likes / likes.sum() + likes.sign() / likes.count_nonzero()) / 2

    def batches(self) -> Tensor:
        """steps x (item, next item, person) x rows x window. The first lessons come again to fill the last row."""
        people, (rows, window) = self.table[2], self.shape
        order = torch.randperm(int(people[-1]) + 1)[people].argsort(stable=True)
        stream = order[torch.arange(self.steps * rows * window) % len(order)].view(-1, window)
        return self.table[:, stream[torch.randperm(len(stream))]].view(3, self.steps, rows, window).transpose(0, 1)

    def losses(self, network: Transformer, negatives: int) -> Iterator[Tensor]:
        """One epoch. A batch shares its negatives, which are drawn half by popularity and half evenly."""
        device, dtype = network.vectors.device, fast_type(network.vectors.device)
        drawn = torch.multinomial(self.chances, self.steps * negatives, replacement=True).view(self.steps, -1)
        corrections = -(negatives * self.chances[drawn]).log().to(device, dtype)
        for batch, others, correction in zip(self.batches().to(device), drawn.to(device), corrections, strict=True):
            items, targets, people = batch
            # One look-up, as each makes a gradient as large as the whole table.
            vectors = functional.embedding(torch.cat([items.flatten(), targets.flatten(), others]), network.vectors)
            given, wanted, unwanted = vectors.to(dtype).split([items.numel(), items.numel(), negatives])
            with fast_products(device):
                states = network(given.view(*items.shape, -1), people).flatten(0, 1)
            yield sampled_loss(states, wanted, unwanted, correction)


def sampled_loss(states: Tensor, wanted: Tensor, unwanted: Tensor, corrections: Tensor) -> Tensor:
    """A loss with the gradient of the cross-entropy of each state's wanted vector among all the unwanted ones.

    That gradient needs the softmax only as fixed weights, which spares autograd several passes over every logit.
    """
    with torch.no_grad():
        odds = torch.addmm(corrections, states, unwanted.T)
        odds -= (states * wanted).sum(dim=1, keepdim=True)
        total = odds.clamp_(max=LARGEST_EXPONENT).exp_().sum(dim=1, keepdim=True)
    pull = (odds @ unwanted - total * wanted) / (1 + total)
    return (states * pull).sum() / len(states)


def _normalised(states: Tensor) -> Tensor:
    return functional.layer_norm(states, states.shape[-1:])
