"""The two towers of `cbrs`, and their losses. Imported only by a cell that fits it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from recgrid import Array, Features, occupied, row_of_entries, words

EMBEDDING, WINDOW, MOST_WORDS, MOST_VALUES = 32, 3, 12, 8
START_SPREAD, SHARPNESS = 0.1, 6
MOST_CANDIDATES = 8192
"""The softmax runs over a sample of this many items on larger catalogues."""


class Tower(nn.Module):
    """The id, each attribute and the text: embedded, each through its own dense layer, and summed.

    What no trained user or item has (an id, a value, a word) is padding, which adds nothing.
    """

    def __init__(self, features: Features, trained: Array, width: int, device: str) -> None:
        super().__init__()
        ids = np.where(trained, trained.cumsum(), 0)[:, None]
        attributes = (_padded(_rows(features.indicators(name)), trained, MOST_VALUES) for name in features.attributes)
        self.fields = [torch.from_numpy(codes).to(device) for codes in (ids, *attributes)]
        text = _padded([words(text) for text in features.documents()], trained, MOST_WORDS)
        self.text = torch.from_numpy(text).to(device)
        self.embeddings = nn.ModuleList(_embedding(codes) for codes in (*self.fields, self.text))
        self.convolution = nn.Linear(WINDOW * EMBEDDING, EMBEDDING)
        # The sum of one dense layer for each field is one dense layer over all the fields, side by side.
        self.dense = nn.Linear(EMBEDDING * len(self.embeddings), width)
        self.has_text = bool(self.text.any())
        self.to(device)  # only now, so that it starts from the same weights on every device

    def forward(self, chosen: Tensor) -> Tensor:
        chosen = chosen.to(self.text.device)
        parts = [embed(codes[chosen]).sum(dim=1) for embed, codes in zip(self.embeddings, self.fields, strict=False)]
        parts.append(self._read(self.text[chosen]) if self.has_text else torch.zeros_like(parts[0]))
        return functional.normalize(self.dense(torch.cat(parts, dim=1)), dim=1)

    def _read(self, text: Tensor) -> Tensor:
        """A convolution over the words, then the maximum over positions."""
        present = text > 0
        windows = functional.pad(text, (1, 1)).unfold(1, WINDOW, 1)[present]
        responses: Tensor = self.convolution(self.embeddings[-1](windows).flatten(1))
        owners = present.nonzero()[:, :1].expand_as(responses)
        return responses.new_zeros(len(text), EMBEDDING).scatter_reduce(0, owners, responses, "amax")

    def vectors(self) -> Array:
        with torch.no_grad():
            return torch.cat([self(part) for part in torch.arange(len(self.text)).split(4096)]).cpu().numpy()


def parameter_groups(towers: Sequence[Tower], decay: float) -> list[dict[str, Any]]:
    """For an optimiser. Only the embeddings decay."""
    embeddings = nn.ModuleList(tower.embeddings for tower in towers)
    layers = nn.ModuleList(layer for tower in towers for layer in (tower.convolution, tower.dense))
    return [{"params": embeddings.parameters(), "weight_decay": decay}, {"params": layers.parameters()}]


def _rows(matrix: csr_array) -> list[list[str]]:
    return [[str(value) for value in row] for row in np.split(matrix.indices, matrix.indptr[1:-1])]


def _padded(entries: list[list[str]], trained: Array, most: int) -> Array:
    """Codes from 1 for the values that two trained entries share (one would only repeat the id); 0 pads."""
    holders = Counter(
        value for entry, known in zip(entries, trained, strict=True) if known for value in dict.fromkeys(entry)
    )
    codes = {value: code for code, value in enumerate((value for value, n in holders.items() if n > 1), 1)}
    rows = [[codes[value] for value in entry if value in codes][:most] for entry in entries]
    width = max(1, *map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], np.int64)


def _embedding(codes: Tensor) -> nn.Embedding:
    embedding = nn.Embedding(int(codes.max()) + 1, EMBEDDING, padding_idx=0)
    embedding.weight.data *= START_SPREAD
    return embedding


def rating_losses(users: Tower, items: Tower, targets: csr_array, batch: int, /) -> Iterator[Tensor]:
    """One epoch of squared errors between the towers' cosine and targets on -1..1.

    Users and items are dealt into groups, and a batch is the ratings between two groups. So each tower runs once for
    many ratings.
    """
    groups = max(1, round((targets.nnz / batch) ** 0.5))
    sides = [torch.tensor(each, dtype=torch.int64) for each in (row_of_entries(targets), targets.indices)]
    values = torch.tensor(targets.data, dtype=torch.float32)
    user_groups, item_groups = (torch.randperm(size) % groups for size in targets.shape)
    batches = torch.randperm(groups**2)[user_groups[sides[0]] * groups + item_groups[sides[1]]]
    for part in batches.argsort(stable=True).split(batches.bincount().tolist()):
        if len(part):
            cosines = (_once_each(users, sides[0][part]) * _once_each(items, sides[1][part])).sum(dim=1)
            yield functional.mse_loss(cosines, values[part].to(cosines.device), reduction="sum") / batch


def _once_each(tower: Tower, chosen: Tensor) -> Tensor:
    distinct, places = chosen.unique(return_inverse=True)
    vectors: Tensor = tower(distinct)
    return vectors.index_select(0, places.to(vectors.device))


def ranking_losses(users: Tower, items: Tower, likes: csr_array, batch: int, /) -> Iterator[Tensor]:
    """One epoch of cross-entropies between each user's likes and a softmax over the items that have likes."""
    active, liked = (torch.from_numpy(np.flatnonzero(side)) for side in occupied(likes))
    for part in active[torch.randperm(len(active))].split(batch):
        batch_likes, candidates = likes[part.numpy()], liked
        if len(liked) > MOST_CANDIDATES:
            sample = liked[torch.randperm(len(liked))[:MOST_CANDIDATES]]
            candidates = torch.cat([sample, torch.from_numpy(batch_likes.indices)]).unique()
        logits = SHARPNESS * users(part) @ items(candidates).T
        targets = torch.from_numpy(batch_likes[:, candidates.numpy()].toarray()).to(logits.device)
        yield functional.cross_entropy(logits, targets / targets.sum(dim=1, keepdim=True))  # each user counts once
