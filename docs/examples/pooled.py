from collections.abc import Iterator

import numpy as np

from recgrid import Adapter, Histories, Train


class Pooled(Adapter):
    """The mean of your last few items' vectors predicts your next item."""

    name = "pooled"
    default_rows = ()
    libraries = {"torch": "torch"}
    needs = ("order",)
    width: int = 32
    window: int = 10

    def fit(self, train: Train) -> Iterator[None]:
        import torch

        histories, count = train.histories, len(train.item_ids)
        self.network = torch.nn.Sequential(
            torch.nn.EmbeddingBag(count + 1, self.width, padding_idx=count), torch.nn.Linear(self.width, count)
        )
        self.padding, events = count, np.arange(len(histories.items))
        pasts = torch.tensor(self.before(histories, events, histories.owners))
        targets = torch.tensor(histories.items, dtype=torch.int64)
        optimiser = torch.optim.Adam(self.network.parameters(), lr=0.01)
        for _ in range(100):
            for batch in torch.randperm(len(targets)).split(512):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(self.network(pasts[batch]), targets[batch]).backward()
                optimiser.step()
            yield  # recgrid measures it on validation data here, and stops in time

    def score_histories(self, histories: Histories) -> np.ndarray:
        import torch

        pasts = self.before(histories, histories.indptr[1:], np.arange(len(histories)))
        with torch.no_grad():
            return self.network(torch.tensor(pasts)).numpy()

    def before(self, histories: Histories, ends: np.ndarray, people: np.ndarray) -> np.ndarray:
        """For each of these places among the events, its person's items just before it."""
        places = ends[:, None] - np.arange(1, self.window + 1)
        is_own = places >= histories.indptr[people, None]
        return np.append(histories.items, self.padding)[np.where(is_own, places, -1)]
