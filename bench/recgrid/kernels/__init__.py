"""The hot loops, compiled by numba. Names load on first use, so listing adapters never imports numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recgrid.kernels.filters import Chebyshev, Times
    from recgrid.kernels.neighbours import neighbour_means, neighbour_means_at
    from recgrid.kernels.overlap import Nearest, gram, mirror, nearest
    from recgrid.kernels.product import Product, strongest, sum_rows
    from recgrid.kernels.ridge import local_ridge
    from recgrid.kernels.sessions import Sessions
    from recgrid.kernels.similarity import rating_similarity
    from recgrid.kernels.topn import top_n

__all__ = [
    "Chebyshev",
    "Nearest",
    "Product",
    "Sessions",
    "Times",
    "gram",
    "local_ridge",
    "mirror",
    "nearest",
    "neighbour_means",
    "neighbour_means_at",
    "rating_similarity",
    "strongest",
    "sum_rows",
    "top_n",
]

_MODULES = ("topn", "product", "overlap", "neighbours", "similarity", "filters", "ridge", "sessions")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]
