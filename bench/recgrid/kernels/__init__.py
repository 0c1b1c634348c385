"""The hot loops, compiled by numba. Names load on first use, so listing adapters never imports numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recgrid.kernels.neighbours import neighbour_means, neighbour_means_at
    from recgrid.kernels.overlap import Nearest, gram, mirror, nearest
    from recgrid.kernels.product import Product, sum_rows
    from recgrid.kernels.sessions import Sessions
    from recgrid.kernels.similarity import rating_similarity
    from recgrid.kernels.topn import top_n

__all__ = [
    "Nearest",
    "Product",
    "Sessions",
    "gram",
    "mirror",
    "nearest",
    "neighbour_means",
    "neighbour_means_at",
    "rating_similarity",
    "sum_rows",
    "top_n",
]

_MODULES = ("topn", "product", "overlap", "neighbours", "similarity", "sessions")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]
