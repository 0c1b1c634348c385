"""Models that are made of other models. Fitting and ranking hand over to them."""

from typing import TYPE_CHECKING

from recgrid.cell.result import Blending
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array
from recgrid.contract.train import Train
from recgrid.data.queries import Queries

if TYPE_CHECKING:
    from recgrid.cell.rank import Request


class Ensemble(Adapter):
    members: dict[str, Adapter]
    """By label. After `learn`, only those that it kept, fitted."""
    blending: Blending
    epochs: dict[str, int | None]
    """The number that was chosen for each member whose `fit` yields."""
    unsaved = ("members", "blending", "epochs")
    """A model file holds these apart."""

    def learn(self, train: Train, inner: Train, queries: Queries) -> None:
        """In place of `fit`. `inner` and `queries` are the validation data, cut from `train`."""
        raise NotImplementedError


class Reranker(Ensemble):
    """It orders its members' lists, and so has no score for most items."""

    def rank(self, request: "Request", train: Train) -> tuple[Array, Array]:
        """The lists and their scores."""
        raise NotImplementedError


def parts(adapter: Adapter) -> list[Adapter]:
    """The models that do its scoring."""
    return list(adapter.members.values()) if isinstance(adapter, Ensemble) else [adapter]


def scores_new_histories(adapter: Adapter) -> bool:
    return all(provides(part, "score_histories") for part in parts(adapter))
