"""Surprise fits; scores are computed in blocks from its fitted arrays."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Count, NonNegative, Positive, Profile, Search, Skip, Train, occupied, with_data

from ._factors import Factors, KnownFactors, rescaled, with_biases
from ._neighbours import RatingKnn, working_memory

LIBRARIES = {"surprise": "scikit-surprise"}
BYTES_PER_RATING = 300
BYTES_PER_SIMILARITY = {"pearson": 56, "cosine": 40, "pearson-baseline": 40, "msd": 24}
STARS, NARROWEST, WIDEST = (1.0, 5.0), 2, 10
"""Surprise's starting values and rates are meant for stars. On scales far from those, it does worse than the mean."""


class Wrapped:
    """A Surprise algorithm, fitted on the users and items that have ratings. Raw ids are our positions."""

    def __init__(self, algorithm: Any, train: Train) -> None:
        from surprise import Trainset

        self.algorithm, self.known = algorithm, occupied(train.ratings)
        users, items = map(np.flatnonzero, self.known)
        compact = train.ratings[users][:, items]
        inner_ids = ({raw: inner for inner, raw in enumerate(ids.tolist())} for ids in (users, items))
        lists = _lists(compact), _lists(compact.T.tocsr())
        try:
            algorithm.fit(Trainset(*lists, *compact.shape, compact.nnz, train.scale, *inner_ids))
        except ZeroDivisionError:
            raise Skip("Surprise divides by zero on these ratings (zeros, or no spread); use knn or nmf-kl") from None

    def padded(self, values: Array, side: int) -> Array:
        """A row for every user (side 0) or item (side 1): zeros for those that Surprise never saw."""
        result = np.zeros((len(self.known[side]), *np.shape(values)[1:]))
        result[self.known[side]] = values
        return result

    def baselines(self) -> tuple[Array, Array]:
        algorithm = self.algorithm
        return algorithm.trainset.global_mean + self.padded(algorithm.bu, 0), self.padded(algorithm.bi, 1)

    def biased(self, users: Array, items: Array) -> tuple[Array, Array]:
        user_biases, item_biases = self.baselines()
        return with_biases(self.padded(users, 0), user_biases, self.padded(items, 1), item_biases)


def _lists(matrix: csr_array) -> dict[int, list[tuple[int, float]]]:
    entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return defaultdict(list, enumerate(entries[start:stop] for start, stop in pairwise(matrix.indptr.tolist())))


class SurpriseKnn(RatingKnn):
    """Surprise's KNNBasic; with center, KNNWithMeans or KNNBaseline."""

    name = "surprise-knn"
    libraries = LIBRARIES
    lighter = "knn"
    default_rows = ("based=user,item:sim=pearson,cosine,msd,pearson-baseline",)
    extra_rows = ("based=user,item:sim=pearson:center=mean", "based=item:sim=pearson-baseline:center=baseline")

    def fit(self, train: Train) -> None:
        import surprise

        kind = {"none": surprise.KNNBasic, "mean": surprise.KNNWithMeans, "baseline": surprise.KNNBaseline}[self.center]
        options = {"name": self.sim.replace("-", "_"), "user_based": self.based == "user"}
        self.wrapped = wrapped = Wrapped(kind(k=self.k, sim_options=options, verbose=False), train)
        inner = np.nan_to_num(wrapped.algorithm.sim, copy=False, posinf=0, neginf=0)  # Pearson on constant decimals
        known = wrapped.known[0 if self.based == "user" else 1]
        places = np.where(known, known.cumsum() - 1, 0)

        def similar(chosen: Array) -> Array:
            block: Array = inner[places[chosen]].take(places, axis=1) * (known[chosen, None] & known)
            return block

        self.assemble(train, similar, wrapped.baselines() if self.center == "baseline" else None)

    def memory(self, data: Profile) -> float:
        side = data.users if self.based == "user" else data.items
        scoring = working_memory(data.users, data.items, data.interactions, self.based == "user")
        return BYTES_PER_SIMILARITY[self.sim] * side**2 + BYTES_PER_RATING * data.interactions + scoring


class _Model(Factors):
    unsaved = ("wrapped",)
    libraries = LIBRARIES
    predicts_ratings = True

    def memory(self, data: Profile) -> float:
        return BYTES_PER_RATING * data.interactions + 48 * (data.users + data.items) * (getattr(self, "factors", 0) + 8)


class _ByDescent(_Model):
    """Ratings on an unusual scale are fitted as stars, and the predictions are mapped back."""

    def fit(self, train: Train) -> None:
        low, high = train.scale
        if self._suits(low, high):
            self.user_vectors, self.item_vectors = self._fit_vectors(train)
            return
        stars = replace(
            train, ratings=with_data(train.ratings, np.interp(train.ratings.data, train.scale, STARS)), scale=STARS
        )
        slope = (high - low) / (STARS[1] - STARS[0])
        self.user_vectors, self.item_vectors = rescaled(*self._fit_vectors(stars), slope, low - slope * STARS[0])

    def _suits(self, low: float, high: float) -> bool:
        return NARROWEST <= high - low <= WIDEST

    def _fit_vectors(self, train: Train) -> tuple[Array, Array]:
        raise NotImplementedError


class SurpriseBaseline(_Model):
    """Surprise's BaselineOnly: the mean, plus a user's and an item's bias."""

    name = "surprise-baseline"
    default_rows = ()
    deterministic = True
    personalised = False
    reg_user: Annotated[NonNegative, Search(0.1, 100, log=True)] = 15
    reg_item: Annotated[NonNegative, Search(0.1, 100, log=True)] = 10

    def fit(self, train: Train) -> None:
        from surprise import BaselineOnly

        self.wrapped = Wrapped(BaselineOnly({"reg_u": self.reg_user, "reg_i": self.reg_item}, verbose=False), train)
        no_factors = (np.empty((known.sum(), 0)) for known in self.wrapped.known)
        self.user_vectors, self.item_vectors = self.wrapped.biased(*no_factors)


class SurpriseSvd(_ByDescent):
    """Surprise's SVD: biased matrix factorisation by gradient descent."""

    name = "surprise-svd"
    factors: Annotated[Count, Search(10, 300, log=True)] = 100
    epochs: Annotated[Count, Search(10, 100, log=True)] = 20
    lr: Annotated[Positive, Search(0.002, 0.03, log=True)] = 0.005
    reg: Annotated[NonNegative, Search(0.01, 0.3, log=True)] = 0.02

    def _fit_vectors(self, train: Train) -> tuple[Array, Array]:
        from surprise import SVD

        model = SVD(self.factors, self.epochs, lr_all=self.lr, reg_all=self.reg, random_state=train.seed)
        self.wrapped = Wrapped(model, train)
        return self.wrapped.biased(model.pu, model.qi)


class SurpriseSvdpp(SurpriseSvd):
    """Surprise's SVD++: SVD that also learns from which items a user rated."""

    name = "surprise-svdpp"
    default_rows = ()
    factors: Annotated[Count, Search(5, 100, log=True)] = 20
    lr: Annotated[Positive, Search(0.002, 0.03, log=True)] = 0.007

    def _fit_vectors(self, train: Train) -> tuple[Array, Array]:
        from surprise import SVDpp

        settings = {"lr_all": self.lr, "reg_all": self.reg, "random_state": train.seed, "cache_ratings": True}
        model = SVDpp(self.factors, self.epochs, **settings)
        self.wrapped = Wrapped(model, train)
        rated = ([item for item, _ in row] for row in model.trainset.ur.values())
        histories = np.array([model.yj[items].sum(axis=0) / np.sqrt(len(items)) for items in rated])
        return self.wrapped.biased(model.pu + histories, model.qi)


class SurpriseNmf(_ByDescent, KnownFactors):
    """Surprise's NMF: non-negative factors under squared error."""

    name = "surprise-nmf"
    factors: Annotated[Count, Search(2, 200, log=True)] = 15
    epochs: Annotated[Count, Search(20, 200, log=True)] = 50
    reg: Annotated[NonNegative, Search(0.01, 0.5, log=True)] = 0.06

    def _fit_vectors(self, train: Train) -> tuple[Array, Array]:
        from surprise import NMF

        model = NMF(self.factors, self.epochs, reg_pu=self.reg, reg_qi=self.reg, random_state=train.seed)
        self.wrapped = Wrapped(model, train)
        self.known = self.wrapped.known
        return self.wrapped.padded(model.pu, 0), self.wrapped.padded(model.qi, 1)

    def _suits(self, low: float, high: float) -> bool:
        return super()._suits(low, high) and low >= 0 and high <= WIDEST
