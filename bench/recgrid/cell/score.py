"""Asking an adapter for scores, and checking what comes back."""

import numpy as np
from scipy.sparse import csr_array, issparse

from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, Block, Distinct
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.errors import AdapterFault


def score_users(adapter: Adapter, train: Train, users: Array) -> Block:
    """From their histories in training."""
    if provides(adapter, "score_histories") and not provides(adapter, "score"):
        return score_histories(adapter, train, train.histories.take(users))
    return _checked(adapter.score(users.astype(np.int64)), (len(users), len(train.item_ids)), "score")


def score_histories(adapter: Adapter, train: Train, histories: Histories) -> Block:
    return _checked(adapter.score_histories(histories), (len(histories), len(train.item_ids)), "score_histories")


def predict(adapter: Adapter, users: Array, items: Array) -> Array:
    return finite(_checked(adapter.predict(users.copy(), items.copy()), items.shape, "predict"), "predict")


def finite(values: Array, method: str) -> Array:
    """Or -inf, for no opinion."""
    if not (values < np.inf).all():
        raise AdapterFault(f"{method} returned {'NaN' if np.isnan(values).any() else '+inf'}")
    return values.astype(np.float64)


def _checked(scores: Block, shape: tuple[int, ...], method: str) -> Block:
    if scores is None:
        raise AdapterFault(f"{method} returned None, not an array")
    if not issparse(scores):
        scores = np.asarray(scores)
    elif not isinstance(scores, Distinct):
        scores = csr_array(scores, copy=True)
        scores.sum_duplicates()
    if scores.shape != shape:
        raise AdapterFault(f"{method} returned shape {scores.shape}, not {shape}")
    if scores.dtype.kind not in "fiub":
        raise AdapterFault(f"{method} returned values of type {scores.dtype}, not numbers")
    return scores
