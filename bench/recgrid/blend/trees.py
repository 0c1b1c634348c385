"""Boosted trees that correct a linear ranker. They need LightGBM."""

from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from recgrid.blend.softmax import Examples, log_softmax
from recgrid.contract.arrays import Array
from recgrid.contract.train import Train

MOST_ROUNDS, PATIENCE = 200, 15
SETTINGS = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 5,
    "lambda_l2": 10,
    "max_bin": 63,
    "metric": "none",
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}


@cache
def obstacle() -> str | None:
    """Why LightGBM cannot be used here, with the fix."""
    try:
        import_module("lightgbm")
    except ImportError:
        return "LightGBM is not installed: pip install lightgbm"
    except OSError:
        return "LightGBM cannot load its OpenMP library: brew install libomp on a Mac, or install libgomp on Linux"
    return None


def best_rounds(learning: Examples, held_out: Examples, weights: Array, train: Train) -> tuple[int, Array]:
    """How many rounds suit the examples that are held out, and those examples' scores after that many."""
    import lightgbm

    def loss(scores: Array, _: object) -> tuple[str, float, bool]:
        return "loss", float(held_out.losses(scores).sum()), False

    stopping = [lightgbm.early_stopping(PATIENCE, verbose=False)]
    watching = {"valid_sets": [_dataset(held_out, weights)], "feval": loss, "callbacks": stopping}
    booster = _boosted(learning, weights, MOST_ROUNDS, train, **watching)
    start = log_softmax(held_out.candidates, held_out.features @ weights)
    return booster.best_iteration, corrected(booster.model_to_string(), held_out.features, start, train.threads)


def grown(examples: Examples, weights: Array, rounds: int, train: Train) -> str:
    """The trees, in LightGBM's text."""
    return str(_boosted(examples, weights, rounds, train).model_to_string())


def corrected(trees: str, features: Array, linear: Array, threads: int) -> Array:
    """`linear` is the logarithm of each candidate's probability under the linear ranker."""
    if not len(linear):
        return linear
    scores: Array = linear + _booster(trees).predict(np.column_stack([features, linear]), num_threads=threads)
    return scores


@lru_cache(maxsize=4)
def _booster(trees: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=trees)


def _dataset(examples: Examples, weights: Array) -> Any:
    import lightgbm

    start = log_softmax(examples.candidates, examples.features @ weights)
    return lightgbm.Dataset(np.column_stack([examples.features, start]), examples.labels, init_score=start)


def _boosted(examples: Examples, weights: Array, rounds: int, train: Train, **watching: Any) -> Any:
    import lightgbm

    def gradient_and_hessian(scores: Array, _: object) -> tuple[Array, Array]:
        probabilities = np.exp(log_softmax(examples.candidates, scores.astype(np.float32)))
        return examples.gradient(probabilities), examples.label_sums * probabilities * (1 - probabilities)

    settings = {"objective": gradient_and_hessian, "num_threads": train.threads, "seed": train.seed}
    return lightgbm.train(SETTINGS | settings, _dataset(examples, weights), rounds, **watching)
