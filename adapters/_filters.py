"""The base of models that filter a history through the graph of users and items."""

from functools import cached_property

import numpy as np

from recgrid import Adapter, Array, Histories, Profile, Train, kernels

from ._graph import degrees, filter_memory, leading_vectors, normalised, scaled


class GraphFilter(Adapter):
    """A polynomial in the items' normalised Gram matrix, plus a projection on that matrix's leading vectors."""

    deterministic = True
    thread_safe = True
    default_rows = ()
    rank: int | None

    def assemble(self, train: Train, coefficients: Array, weight: float, powers: tuple[float, float]) -> None:
        """Each part divides the history by a power of the items' degrees, and multiplies its result by the same."""
        matrix, popularity = normalised(train.matrix), degrees(train.matrix, 1)
        scale, projection_scale = (popularity**power for power in powers)
        self.left, self.right = scaled(matrix, columns=1 / scale), scaled(matrix, columns=scale)
        self.coefficients = coefficients
        self.rank = self.rank or usual_rank(*train.matrix.shape)
        vectors = leading_vectors(matrix, self.rank, train.seed, train.threads)
        self.into = np.ascontiguousarray((vectors / projection_scale).T)
        self.out_of = weight * vectors * projection_scale

    @cached_property
    def filters(self) -> "kernels.Chebyshev":
        return kernels.Chebyshev(self.left.T, self.right)

    def score_histories(self, histories: Histories) -> Array:
        projected = kernels.sum_rows(histories.matrix, self.into) @ self.out_of
        return self.filters(histories.matrix, self.coefficients, onto=projected)

    def memory(self, data: Profile) -> float:
        return filter_memory(data, self.rank or usual_rank(data.users, data.items))


def usual_rank(users: int, items: int) -> int:
    return min(int(1.5 * min(users, items) ** 0.5), 256)
