"""recgrid: benchmark recommender systems on the same folds, under one evaluator.

Names load on first use, so that a worker process never imports what only the main process needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recgrid.contract.grammar import Count, Limit, NonNegative, Positive, Search
from recgrid.errors import RecgridError, Skip
from recgrid.version import VERSION as __version__

if TYPE_CHECKING:
    from recgrid.api import recommend, run
    from recgrid.contract.adapter import Adapter
    from recgrid.contract.arrays import Array, Block
    from recgrid.contract.features import Features
    from recgrid.contract.train import Profile, Train

__all__ = [
    "Adapter", "Array", "Block", "Count", "Features", "Limit", "NonNegative", "Positive", "Profile",
    "RecgridError", "Search", "Skip", "Train", "__version__", "recommend", "run",
]  # fmt: skip

_HOMES = {
    "Adapter": "contract.adapter",
    "Array": "contract.arrays",
    "Block": "contract.arrays",
    "Features": "contract.features",
    "Profile": "contract.train",
    "Train": "contract.train",
    "recommend": "api",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
