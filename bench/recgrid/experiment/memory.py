"""How much memory a cell will take."""

from recgrid.cell.metrics import length
from recgrid.contract.adapter import Adapter
from recgrid.contract.train import Profile
from recgrid.data.fold import HELD, Fold

WORKER_BYTES, BYTES_PER_EVENT, BYTES_PER_LIST_ENTRY = 400e6, 56, 48
"""What a cell takes before its adapter takes anything: libraries, the fold, and lists with their hits."""


def cell_memory(adapter: Adapter, profile: Profile, fold: Fold, stepwise: bool, metrics: tuple[str, ...]) -> float:
    lists = int((fold.roles == HELD).sum()) if stepwise else profile.users
    entries = lists * min(profile.items, max(map(length, metrics)))
    harness = WORKER_BYTES + BYTES_PER_EVENT * len(fold.events) + BYTES_PER_LIST_ENTRY * entries
    return harness + float(adapter.memory(profile))
