"""The closed-form and graph models, timed in this process from a ready matrix to the last list."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import similaripy
from models import as_lists, irspack_lists, ours
from numpy.polynomial.chebyshev import chebvander
from scipy.sparse import csr_array, diags_array
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits
from timing import Bench, Split, race

from recgrid import Array

TOP, BLOCK, POWER_ROUNDS, SAMPLE = 20, 64, 7, 1920
RECALL = f"recall@{TOP}"


def rp3beta(bench: Bench) -> None:
    from irspack import RP3betaRecommender

    def with_similaripy(split: Split) -> Any:
        options = {"verbose": False, "num_threads": split.train.threads, "format_output": "csr"}
        walks = similaripy.rp3beta(
            split.likes.T, alpha=0.75, beta=0.4, k=301, **options
        )  # its k counts the item itself
        walks.setdiag(0)
        return similaripy.dot_product(
            split.likes, similaripy.normalize(walks, "l1"), k=TOP, filter_cols=split.likes, **options
        )

    def with_irspack(split: Split) -> Array:
        model = RP3betaRecommender(split.likes, 0.75, 0.4, 300, normalize_weight=True, n_threads=split.train.threads)
        return irspack_lists(model.learn(), split, TOP)

    split = Split("gowalla", threads=2)
    ourselves = partial(ours, "rp3beta:k=300:alpha=0.75:beta=0.4", split, TOP)

    def recall(found: Any) -> str:
        return split.figure(as_lists(found, TOP), RECALL)

    race("gowalla", {"recgrid": ourselves, "similaripy": partial(with_similaripy, split)}, recall, min(bench.runs, 3))
    race("gowalla", {"recgrid": ourselves, "irspack": partial(with_irspack, split)}, recall, 1, warm=False)


def edlae(bench: Bench) -> None:
    from irspack import EDLAERecommender

    def theirs(split: Split) -> Array:
        return irspack_lists(EDLAERecommender(split.likes, reg=100, dropout_p=0.3).learn(), split)

    for threads in (1, 2):
        split = Split(bench.ml_1m, threads)
        with threadpool_limits(threads):
            entrants = {"recgrid": partial(ours, "ease:reg=100:dropout=0.3", split), "irspack": partial(theirs, split)}
            race(f"ml-1m, {threads} threads", entrants, split.figure, min(bench.runs, 3))


def filters(_: Bench) -> None:
    """SciPy's sparse products have one thread, so both sides get one. Scoring is timed on a sample, and scaled."""
    ours("gfcf", Split("demo"))  # compiles
    split = Split("gowalla")
    share, split.users = SAMPLE / len(split.users), split.users[:SAMPLE]
    for text, theirs in (("gfcf:rank=256", _gfcf), ("chebycf:phi=1.5:rank=512:beta=0.4", _chebycf)):
        seconds = {}
        for name, fit in (("recgrid", partial(_ranker, text)), ("scipy", theirs)):
            with threadpool_limits(1):
                started = time.perf_counter()
                rank = fit(split)
                fitted = time.perf_counter()
                lists = rank()
                seconds[name] = fitted - started + (time.perf_counter() - fitted) / share
            everyone = np.pad(lists, ((0, split.likes.shape[0] - SAMPLE), (0, 0)), constant_values=-1)
            print(
                f"{text}: {name} {seconds[name]:.1f} s ({float(split.figure(everyone, RECALL)) / share:.3f})",
                flush=True,
            )
        print(f"{text}: ratio {seconds['scipy'] / seconds['recgrid']:.1f}x")


def _ranker(text: str, split: Split) -> Callable[[], Array]:
    return partial(split.lists, split.fitted(text), TOP)


class _Graph:
    def __init__(self, split: Split, rank: int) -> None:
        self.likes = csr_array(split.likes)
        users, self.items = (np.maximum(self.likes.sum(axis=side), 1) for side in (1, 0))
        self.matrix = (diags_array(users**-0.5) @ self.likes @ diags_array(self.items**-0.5)).tocsr()
        self.transposed = self.matrix.T.tocsr()
        self.vectors = np.asfortranarray(randomized_svd(self.matrix, rank, n_iter=POWER_ROUNDS, random_state=0)[2])

    def gram(self, signals: Array) -> Any:
        return self.transposed @ (self.matrix @ signals)

    def projected(self, likes: csr_array, power: float) -> Any:
        return (likes @ diags_array(self.items**-power) @ self.vectors.T) @ self.vectors * self.items**power

    def lists(self, score: Any) -> Array:
        found = []
        for start in range(0, SAMPLE, BLOCK):
            likes = self.likes[start : start + BLOCK]
            scores = score(likes)
            scores[likes.nonzero()] = -np.inf
            found.append(np.argpartition(scores, -TOP)[:, -TOP:])  # recall needs no order
        return np.vstack(found)


def _gfcf(split: Split) -> Callable[[], Array]:
    graph = _Graph(split, 256)
    return partial(graph.lists, lambda likes: graph.gram(likes.T.toarray("C")).T + 0.3 * graph.projected(likes, 0.5))


def _chebycf(split: Split) -> Callable[[], Array]:
    graph, places = _Graph(split, 512), np.arange(9)
    points, nodes = np.cos((8 - places) * np.pi / 8), np.cos((8.5 - places) * np.pi / 9)
    coefficients = (2 / 9 * (0.5 - 0.5 * np.sign(points) * abs(points) ** 1.5) @ chebvander(nodes, 8)).astype(
        np.float32
    )
    scale = graph.items[:, None] ** 0.4

    def score(likes: csr_array) -> Any:
        previous = likes.T.toarray("C") / scale
        current = previous - 2 * graph.gram(previous)
        total = coefficients[0] / 2 * previous + coefficients[1] * current
        for coefficient in coefficients[2:]:
            previous, current = current, 2 * (current - 2 * graph.gram(current)) - previous
            total += coefficient * current
        return (total * scale).T + 0.2 * graph.projected(likes, 0.4)

    return partial(graph.lists, score)
