"""How kernels are compiled, cached, fed and spread over threads."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import config
from numpy.typing import DTypeLike
from platformdirs import user_cache_path
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen

F = TypeVar("F", bound=Callable[..., Any])
Csr: TypeAlias = tuple[Array, Array, Array]
"""A CSR matrix as kernels take it: indptr, indices, data."""


def _cache_folder() -> str:
    # numba watches only a kernel's own file, and ours call across files: name the folder after them all.
    here = Path(__file__).parent
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(here.glob("*.py")))).hexdigest()
    default = here / "__pycache__" if os.access(here, os.W_OK) else user_cache_path("recgrid")
    return str(Path(os.environ.get("NUMBA_CACHE_DIR", default)) / f"kernels-{digest[:12]}")


_CACHE = _cache_folder()


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    settings = vars(config)
    users_own, settings["CACHE_DIR"] = settings["CACHE_DIR"], _CACHE
    try:
        with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
            compiled.enable_caching()
    finally:
        settings["CACHE_DIR"] = users_own
    return cast(F, compiled)


def unsigned(indices: Array) -> Array:
    """Read-only uint32: one signature to compile, and no check for negative indices in the loops."""
    return frozen(indices, np.int32).view(np.uint32)


def csr(matrix: csr_array, dtype: DTypeLike = np.float32) -> Csr:
    return unsigned(matrix.indptr), unsigned(matrix.indices), frozen(matrix.data, dtype)


def spread(work: Callable[[int, int], None], count: int, threads: int) -> None:
    """Call `work(start, stop)` on pieces that cover `range(count)`."""
    if threads == 1:
        return work(0, count)
    edges = np.linspace(0, count, 4 * threads + 1).astype(int).tolist()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, edges[:-1], edges[1:]))
    return None
