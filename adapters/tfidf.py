"""Content-based relevance feedback."""

from typing import Annotated

from recgrid import Adapter, Block, Count, Histories, Profile, Search, Train, kernels, padded_rows

from . import _text


class Tfidf(Adapter):
    """Your profile sums the TF-IDF vectors of your likes and keeps its heaviest terms; items score by dot product."""

    name = "tfidf"
    default_rows = ()
    libraries = _text.LIBRARIES
    needs = ("item features",)
    scores_new_items = True
    deterministic = True
    thread_safe = True
    terms: Annotated[Count, Search(5, 2000, log=True)] = 200

    def fit(self, train: Train) -> None:
        self.vectors = _text.tfidf(train.item_features)
        self.by_term, self.seed = self.vectors.T.tocsr(), train.seed

    def score_histories(self, histories: Histories) -> Block:
        width = self.vectors.shape[1]
        profiles = kernels.Product(histories.matrix, self.vectors)()
        terms, weights = kernels.top_n(profiles, min(self.terms, width), self.seed, histories.users)
        return kernels.Product(padded_rows(terms, weights, width), self.by_term)()

    def memory(self, data: Profile) -> float:
        return _text.tfidf_memory(data.item_features) + 50e6
