"""The base of models that score by sparse weights between items."""

from scipy.sparse import csr_array

from recgrid import Adapter, Array, Block, Histories, columns_of, kernels


class ItemWeights(Adapter):
    """An item scores the sum of the weights that lead to it from your likes. `fit` ends with `use`."""

    deterministic = True
    thread_safe = True

    def use(self, likes: csr_array, weights: csr_array) -> None:
        self.likes, self.weights = likes, weights
        self.scores = kernels.Product(likes, weights)

    def score(self, users: Array) -> Block:
        return self.scores(users)

    def score_histories(self, histories: Histories) -> Block:
        return kernels.Product(histories.matrix, self.weights)()

    def explain(self, user: int, items: Array) -> Array:
        terms: Array = self.weights[columns_of(self.likes, user)][:, items].toarray().T
        return terms
