"""The graph of users and items: its degrees, its normalised matrix, and that matrix's leading vectors."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Profile, kernels, with_data

PLAIN = np.array([0.5, -0.5])
"""The Chebyshev coefficients that give the plain product."""
SPARE = 0.2
"""Further vectors, as a share of those wanted, which make the last wanted ones converge."""
DEGREE, MOST_GAIN = 16, 1e4
"""The filters' total degree; and how far one may favour the first vector before float32 would lose the last."""


def degrees(likes: csr_array, side: int) -> Array:
    """Of each user (side 0) or item (side 1); 1 for those with no likes."""
    counts = np.bincount(likes.indices, minlength=likes.shape[1]) if side else np.diff(likes.indptr)
    return np.maximum(counts, 1).astype(np.float32)


def scaled(matrix: csr_array, rows: Array | None = None, columns: Array | None = None) -> csr_array:
    """With each row, and each column, times its own factor."""
    data = matrix.data
    if rows is not None:
        data = data * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        data = data * columns[matrix.indices]
    return with_data(matrix, data)


def normalised(likes: csr_array) -> csr_array:
    """Its singular values lie between 0 and 1."""
    return scaled(likes, degrees(likes, 0) ** -0.5, degrees(likes, 1) ** -0.5)


def leading_vectors(matrix: csr_array, rank: int, seed: int, threads: int) -> Array:
    """rank x items: the top right singular vectors of a normalised matrix, by filtered subspace iteration.

    Each round applies a Chebyshev polynomial that is small wherever the unwanted values lie. Plain powers would need
    far more rounds, as the values fall so slowly.
    """
    if not matrix.nnz:
        return np.zeros((0, matrix.shape[1]), np.float32)
    filters, count = kernels.Chebyshev(matrix.T, matrix), min(int(rank * (1 + SPARE)) + 10, *matrix.shape)
    vectors = np.random.default_rng(seed).standard_normal((count, matrix.shape[1]), np.float32)
    vectors, degree = _orthonormal(filters(vectors, PLAIN, threads=threads)), 0
    while degree < DEGREE:
        weakest = matrix @ vectors[0]
        unwanted_below = float(np.clip(weakest @ weakest, 1 / MOST_GAIN, 0.9))
        step = max(1, int(np.log(MOST_GAIN) / np.arccosh(2 / unwanted_below - 1)))
        vectors = _orthonormal(filters(vectors, np.eye(step + 1)[step], unwanted_below, threads))
        degree += step
    _, rotation = np.linalg.eigh(filters(vectors, PLAIN, threads=threads) @ vectors.T)
    leading: Array = rotation[:, ::-1][:, :rank].T @ vectors
    return leading


def _orthonormal(vectors: Array) -> Array:
    """Rows that span the same space, the weakest direction first, less those that rounding alone gives."""
    parts = (part.astype(np.float64) for part in np.array_split(vectors, vectors.shape[1] // 1024 + 1, axis=1))
    values, rotation = np.linalg.eigh(sum(part @ part.T for part in parts))
    real = values > 1e-12 * values[-1]
    return np.asarray((rotation[:, real] / np.sqrt(values[real])).T, np.float32) @ vectors


def filter_memory(data: Profile, rank: int) -> float:
    """Of finding `rank` vectors, and of filtering blocks of histories."""
    return 16 * (rank + 10) * data.items + 4000 * data.items + 400 * data.users + 48 * data.interactions + 20e6
