"""Content-based relevance feedback."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from recgrid import Adapter, Array, Block, Count, Profile, Search, Train, kernels
from recgrid.contract.arrays import padded_rows

from . import _text


class Tfidf(Adapter):
    """Your profile sums the TF-IDF vectors of your likes and keeps its heaviest terms; items score by dot product."""

    name = "tfidf"
    default_rows = ()
    libraries = _text.LIBRARIES
    needs = ("item features",)
    scores_new_items = True
    thread_safe = True
    terms: Annotated[Count, Search(5, 2000, log=True)] = 200

    def fit(self, train: Train) -> None:
        self.vectors = _text.tfidf(train.item_features)
        self.profiles, self.by_term = kernels.Product(train.matrix, self.vectors), self.vectors.T.tocsr()
        self.nothing = csr_array((len(train.user_ids), self.vectors.shape[1]))
        self.seed = train.seed

    def score(self, users: Array) -> Block:
        width = self.vectors.shape[1]
        everything, kept = np.ones(width, bool), min(self.terms, width)
        terms, weights = kernels.top_n(self.profiles(users), users, self.nothing, everything, kept, self.seed)
        return kernels.Product(padded_rows(terms, weights, width), self.by_term)(np.arange(len(users)))

    def memory(self, data: Profile) -> float:
        return 4000 * data.items + 50e6
