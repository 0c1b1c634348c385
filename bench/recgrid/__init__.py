"""recgrid: benchmark recommender systems on the same folds, under one evaluator.

Names load on first use, so that a worker process never imports what only the main process needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recgrid.contract.grammar import Count, Limit, NonNegative, Positive, Search
from recgrid.errors import RecgridError, Skip
from recgrid.version import VERSION as __version__

if TYPE_CHECKING:
    from recgrid.api import run, split
    from recgrid.contract.adapter import Adapter
    from recgrid.contract.arrays import Array, Block, columns_of, occupied, padded_rows, row_of_entries, with_data
    from recgrid.contract.features import Features, words
    from recgrid.contract.histories import Histories
    from recgrid.contract.train import Profile, Train
    from recgrid.serving.api import fit, load, recommend
    from recgrid.serving.model import Model

__all__ = [
    "Adapter", "Array", "Block", "Count", "Features", "Histories", "Limit", "Model", "NonNegative", "Positive",
    "Profile", "RecgridError", "Search", "Skip", "Train", "__version__", "columns_of", "fit", "load", "occupied",
    "padded_rows", "recommend", "row_of_entries", "run", "split", "with_data", "words",
]  # fmt: skip

_HOMES = {
    "api": ("run", "split"),
    "contract.adapter": ("Adapter",),
    "contract.arrays": ("Array", "Block", "columns_of", "occupied", "padded_rows", "row_of_entries", "with_data"),
    "contract.features": ("Features", "words"),
    "contract.histories": ("Histories",),
    "contract.train": ("Profile", "Train"),
    "serving.api": ("fit", "load", "recommend"),
    "serving.model": ("Model",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
