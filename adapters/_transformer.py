"""The network of `sasrec`. Imported only by a cell that fits it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from recgrid import Array

HEADS, EXPANSION, START_SPREAD = 2, 2, 0.02
LIKES_AT_ONCE = 2048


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
        joint = HEADS * math.ceil(width / HEADS)  # the width of all the heads together
        self.project, self.merge = nn.Linear(width, 3 * joint, bias=False), nn.Linear(joint, width, bias=False)
        self.widen, self.narrow = nn.Linear(width, EXPANSION * width), nn.Linear(EXPANSION * width, width, bias=False)
        slopes = torch.linspace(1, 0, HEADS + 1)[:-1]  # every head starts by favouring near likes, each by less
        self.nearness = nn.Parameter(-torch.arange(window).log1p()[:, None] * slopes)

    def forward(self, states: Tensor, distances: Tensor, barred: Tensor) -> Tensor:
        """`distances` are between any two places of a row, and `barred` is -inf where one may not see the other."""
        rows, length, _ = states.shape
        projected = self.project(_normalised(states)).view(rows, length, 3, HEADS, -1)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).contiguous()
        biases = functional.embedding(distances, self.nearness).permute(2, 0, 1).to(states.dtype).contiguous()
        # Spelt out, as torch's fused attention is several times slower in bfloat16 on a processor.
        affinities = (queries * queries.shape[-1] ** -0.5) @ keys.mT + biases + barred
        attended = (affinities.softmax(dim=-1) @ values).transpose(1, 2).flatten(2)
        states = states + self.drop(self.merge(attended))
        inner = functional.gelu(self.widen(_normalised(states)))
        changed: Tensor = states + self.drop(self.narrow(inner))
        return changed


class Transformer(nn.Module):
    """A row may hold several users' likes, one after another. A like attends to its own user's, up to itself."""

    def __init__(self, items: int, width: int, layers: int, window: int, dropout: float) -> None:
        super().__init__()
        self.vectors = nn.Parameter(START_SPREAD * torch.randn(items, width))
        self.drop = Dropout(dropout)
        self.layers = nn.ModuleList(Layer(width, window, self.drop) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, vectors: Tensor, users: Tensor) -> Tensor:
        """The state after each like, from rows x length x width item vectors and the user at each place."""
        places = torch.arange(users.shape[1], device=users.device)
        distances = places[:, None] - places
        visible = (users[:, None, :, None] == users[:, None, None, :]) & (distances >= 0)
        barred = torch.where(visible, 0, -torch.inf).to(vectors.dtype)
        states = self.drop(_normalised(vectors))
        for layer in self.layers:
            states = layer(states, distances.abs(), barred)
        final: Tensor = self.norm(states)
        return final

    @torch.no_grad()
    def scores(self, items: Array) -> Array:
        """rows x all items, from a row of likes for each user, in which -1 pads on the left."""
        rows = torch.from_numpy(items).to(self.vectors.device)
        parts = rows.split(max(1, LIKES_AT_ONCE // rows.shape[1]))
        states = torch.cat([self(self.vectors[part], part >= 0)[:, -1].clone() for part in parts])
        scores: Array = (states @ self.vectors.T).cpu().numpy()
        return scores


def _normalised(states: Tensor) -> Tensor:
    return functional.layer_norm(states, states.shape[-1:])
