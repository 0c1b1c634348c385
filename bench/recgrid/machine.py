"""What this machine really offers: cores and memory, inside a container's limits too."""

import operator
import platform
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
USABLE_SHARE = 0.9


def usable_cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def available_memory() -> int:
    """Bytes that new work can take without swapping or hitting a container's limit."""
    room = [psutil.virtual_memory().available]
    for group in _memory_groups():
        limit = _words(group / "memory.max", group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            words = _words(group / "memory.stat")
            used = dict(zip(words[::2], words[1::2], strict=True))
            room.append(int(limit[0]) - int(used.get("anon", used.get("total_rss", "0"))))
    return min(room)


def usable_memory(limit: int = 0) -> float:
    """What cells may take together: most of what is available, or of a lower limit."""
    return USABLE_SHARE * min(available_memory(), limit or sys.maxsize)


def native_threads(limit: int, kind: str | None = None) -> AbstractContextManager[object]:
    """Limit the threads of BLAS and OpenMP, or of one `kind`."""
    limited: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=limit, user_api=kind)
    return limited


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def together(*steps: Callable[[], Any]) -> list[Any]:
    """Work on columns runs side by side, as Arrow and NumPy release the interpreter."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(operator.call, steps))


def description() -> str:
    total = size(psutil.virtual_memory().total)
    return f"{platform.system()} {platform.machine()}, {usable_cores()} cores, {total}"


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def too_big(need: float, budget: float, lighter: str) -> str:
    advice = f"use {lighter}, which needs far less" if lighter else "try --min-interactions, or a larger machine"
    return f"needs about {size(need)} of memory and {size(budget)} is available; {advice}"


def _memory_groups() -> Iterator[Path]:
    """This process's control group and its ancestors, in either version; none off Linux."""
    for line in _words(MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or "memory" in controllers.split(","):
            group_path = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / part for part in (group_path, *group_path.parents))


def _words(*files: Path) -> list[str]:
    return [word for file in files if file.is_file() for word in file.read_text().split()]
