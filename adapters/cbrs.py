"""A content-based two-tower network in torch."""

from typing import Annotated, Literal

from recgrid import Count, NonNegative, Positive, Profile, Search, Train, occupied, with_data

from ._factors import Factors, rescaled

LAST_RATE = 0.25
"""The share of the learning rate in the last epoch of a fit to ratings, which lets it settle."""


class Cbrs(Factors):
    """The cosine of a user tower and an item tower, built from ids and whatever features the data has."""

    name = "cbrs"
    extra_rows = ("loss=softmax",)
    libraries = {"torch": "torch"}
    unsaved = ("towers",)
    scores_new_items = True
    loss: Literal["mse", "softmax"] = "mse"
    """Fit the ratings, or learn to rank the likes."""
    width: Annotated[Count, Search(16, 256, log=True)] = 64
    lr: Annotated[Positive, Search(0.001, 0.05, log=True)] = 0.01
    epochs: Annotated[Count | None, Search(2, 60, log=True)] = None
    """By default 5, or 30 for softmax."""
    batch: Annotated[Count | None, Search(64, 4096, log=True)] = None
    """By default four times the root of the number of ratings, and at least 256; or 128 users for softmax."""
    reg: Annotated[NonNegative | None, Search(0.1, 100, log=True)] = None
    """Pulls the embeddings towards zero, which holds back rare items. By default 20, or 0 for softmax."""

    @property
    def predicts_ratings(self) -> bool:
        return self.loss == "mse"

    def fit(self, train: Train) -> None:
        import torch

        from ._towers import Tower, parameter_groups, ranking_losses, rating_losses
        from ._training import run_epoch

        middle, reach = sum(train.scale) / 2, (train.scale[1] - train.scale[0]) / 2
        if self.loss == "mse":
            losses, targets = rating_losses, with_data(train.ratings, (train.ratings.data - middle) / reach)
            epochs, batch, reg = 5, max(256, int(4 * targets.nnz**0.5)), 20.0
        else:
            losses, targets = ranking_losses, train.matrix
            epochs, batch, reg = 30, 128, 0.0
        self.epochs, self.batch = self.epochs or epochs, self.batch or batch
        self.reg = reg if self.reg is None else self.reg
        known_users, known_items = occupied(targets)
        self.towers = (
            Tower(train.user_features, known_users, self.width, train.device),
            Tower(train.item_features, known_items, self.width, train.device),
        )
        decay = self.reg / max(targets.nnz, 1)
        optimiser = torch.optim.Adam(parameter_groups(self.towers, decay), self.lr, fused=True)
        for epoch in range(self.epochs):
            if self.loss == "mse" and epoch == max(self.epochs - 1, 1):
                for group in optimiser.param_groups:
                    group["lr"] *= LAST_RATE
            run_epoch(optimiser, losses(*self.towers, targets, self.batch))
        users, items = (tower.vectors() for tower in self.towers)
        if self.loss == "mse":
            users, items = rescaled(users, items, reach, middle)
        self.user_vectors, self.item_vectors = users, items

    def memory(self, data: Profile) -> float:
        softmax = 16 * (self.batch or 128) * data.items + 8000 * data.items if self.loss == "softmax" else 0
        sides = data.user_features, data.item_features
        features = sum(100 * side.tag_count + 1000 * side.value_count + 10 * side.text_length for side in sides)
        return (
            100e6 + features + (2000 + 24 * self.width) * (data.users + data.items) + 56 * data.interactions + softmax
        )
