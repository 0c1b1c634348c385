"""implicit fits; scores are computed in blocks from its similarities or factors."""

import warnings
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from recgrid import (
    Array,
    Count,
    Histories,
    NonNegative,
    Positive,
    Profile,
    Search,
    Train,
    occupied,
    row_of_entries,
    with_data,
)

from ._factors import KnownFactors
from ._weights import ItemWeights

LIBRARIES = {"implicit": "implicit"}


def _writable_copy(matrix: csr_array) -> csr_matrix:
    return csr_matrix(matrix, dtype=np.float32, copy=True)


class ImplicitKnn(ItemWeights):
    """implicit's item-kNN: each of your items votes for its k nearest."""

    name = "implicit-knn"
    unsaved = ("model",)
    libraries = LIBRARIES
    weighting: Annotated[Literal["cosine", "tfidf", "bm25"], Search()] = "cosine"
    k: Annotated[Count, Search(5, 2000, log=True)] = 20

    def fit(self, train: Train) -> None:
        from implicit.nearest_neighbours import BM25Recommender, CosineRecommender, TFIDFRecommender

        kind = {"cosine": CosineRecommender, "tfidf": TFIDFRecommender, "bm25": BM25Recommender}[self.weighting]
        self.model = kind(K=min(self.k + 1, len(train.item_ids)), num_threads=train.threads)  # K counts the item itself
        with warnings.catch_warnings(action="ignore"):  # it warns of its own conversion to COO
            self.model.fit(_writable_copy(train.matrix), show_progress=False)
        self.use(train.matrix, _others(csr_array(self.model.similarity), self.k))

    def memory(self, data: Profile) -> float:
        return 80 * data.items * min(self.k + 1, data.items) + 56 * data.interactions


def _others(similarity: csr_array, k: int) -> csr_array:
    """Without the diagonal, and cut to k in the rows where a tie had pushed the diagonal out."""
    rows = row_of_entries(similarity)
    others = with_data(similarity, np.where(rows == similarity.indices, 0, similarity.data)).copy()
    others.eliminate_zeros()
    for full in np.flatnonzero(np.diff(others.indptr) > k):
        values = others.data[others.indptr[full] : others.indptr[full + 1]]
        values[values.argmin()] = 0
    others.eliminate_zeros()
    return others


class _Factorised(KnownFactors):
    unsaved = ("model",)
    libraries = LIBRARIES
    factors: Annotated[Count, Search(8, 256, log=True)] = 64

    def fit_model(self, model: Any, matrix: csr_array) -> None:
        model.fit(_writable_copy(matrix), show_progress=False)
        self.model, self.known = model, occupied(matrix)
        self.user_vectors, self.item_vectors = model.user_factors, model.item_factors

    def memory(self, data: Profile) -> float:
        return 12 * self.factors * (data.users + data.items) + 32 * data.interactions


class ImplicitAls(_Factorised):
    """implicit's alternating least squares. A like's confidence is alpha x (1 + log(1 + count)), or alpha."""

    name = "implicit-als"
    reg: Annotated[NonNegative, Search(0.1, 500, log=True)] = 40
    alpha: Annotated[Positive, Search(0.5, 50, log=True)] = 4
    iterations: Annotated[Count, Search(5, 30)] = 15

    def fit(self, train: Train) -> None:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            self.fit_model(self._new_model(train.threads, train.seed), _confidence(train))

    def _new_model(self, threads: int, seed: int) -> Any:
        from implicit.als import AlternatingLeastSquares

        settings = {"iterations": self.iterations, "num_threads": threads, "random_state": seed}
        return AlternatingLeastSquares(self.factors, self.reg, self.alpha, use_gpu=False, **settings)

    @cached_property
    def model(self) -> Any:
        """For a saved model, which has only the vectors. `fit` puts the fitted one here."""
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            model = self._new_model(1, 0)
        model.item_factors = self.item_vectors
        return model

    def score_histories(self, histories: Histories) -> Array:
        """implicit solves for each user's vector, with the items' held fixed."""
        confidence = _writable_copy(_confidence(histories))
        vectors = self.model.recalculate_user(np.arange(len(histories)), confidence)
        return self.score_vectors(vectors, occupied(confidence)[0])


def _confidence(data: Train | Histories) -> csr_array:
    if data.counts is None:
        return data.matrix
    return data.matrix.multiply(with_data(data.counts, 1 + np.log1p(data.counts.data)))


class ImplicitBpr(_Factorised):
    """implicit's Bayesian personalised ranking. It fits on one thread, as it does not repeat on more."""

    name = "implicit-bpr"
    default_rows = ()
    lr: Annotated[Positive, Search(0.002, 0.2, log=True)] = 0.01
    reg: Annotated[NonNegative, Search(0.0001, 0.1, log=True)] = 0.01
    iterations: Annotated[Count, Search(20, 400, log=True)] = 100

    def fit(self, train: Train) -> None:
        from implicit.bpr import BayesianPersonalizedRanking

        settings = {"iterations": self.iterations, "num_threads": 1, "random_state": train.seed}
        self.fit_model(
            BayesianPersonalizedRanking(self.factors, self.lr, self.reg, use_gpu=False, **settings), train.matrix
        )
