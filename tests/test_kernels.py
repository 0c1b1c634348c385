"""Each kernel against a slow, obvious twin."""

import numpy as np
import pytest
from scipy.sparse import csr_array, hstack, random_array

from recgrid import kernels
from recgrid.contract.arrays import dense
from recgrid.data.events import sort_order
from recgrid.errors import AdapterFault
from recgrid.kernels import hubs, overlap


def ones(rows, columns, density, seed=0):
    return csr_array(np.random.default_rng(seed).random((rows, columns)) < density, dtype=np.float32)


def tie_key(seed, user, item):
    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    return mix(((mix((mix(seed + 1) + user) % 2**64) | 1) + item) % 2**64) >> 32


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("width", "n"), [(1, 1), (7, 10), (130, 3), (900, 10), (900, 200), (5003, 1), (5003, 30)])
@pytest.mark.parametrize("levels", [1, 4, 10**6])
def test_top_n_equals_a_full_sort(dtype, width, n, levels):
    random = np.random.default_rng(width + levels)
    scores = (random.integers(levels, size=(6, width)) - levels // 2).astype(dtype)
    scores[random.random(scores.shape) < np.linspace(0, 1, 6)[:, None]] = -np.inf
    users, seen, allowed = np.arange(3, 9), ones(9, width, 0.2), random.random(width) < 0.9
    stored = np.nonzero(np.isfinite(scores))
    for block in (scores, csr_array((scores[stored], stored), shape=scores.shape)):
        items, values = kernels.top_n(block, n, 5, users, allowed, (seen, users))
        for row, user in enumerate(users.tolist()):
            open_items = np.flatnonzero(allowed & (seen.toarray()[user] == 0) & np.isfinite(scores[row])).tolist()
            best = sorted(open_items, key=lambda item: (scores[row, item], tie_key(5, user, item)), reverse=True)[:n]
            assert items[row].tolist() == best + [-1] * (n - len(best))
            assert values[row, : len(best)].tolist() == scores[row, best].tolist()


@pytest.mark.parametrize("levels", [1, 30, 300, 10**6])
@pytest.mark.parametrize("opinions", [1, 0.001])
def test_top_n_of_one_row_for_everyone_equals_that_of_its_copies(levels, opinions):
    random = np.random.default_rng(levels)
    row = np.where(random.random(5000) < opinions, random.integers(levels, size=5000), -np.inf)
    seen = csr_array((random.random((9, 5000)) < 0.5) & (row >= np.sort(row)[-200]) & (random.random(5000) < 0.9))
    users, allowed, shared = np.arange(3, 9), random.random(5000) < 0.9, np.broadcast_to(row, (6, 5000))
    for hidden in (None, (seen, users)):
        found, wanted = (kernels.top_n(block, 10, 5, users, allowed, hidden) for block in (shared, shared.copy()))
        assert np.array_equal(found, wanted)
    with pytest.raises(AdapterFault, match="NaN"):
        kernels.top_n(np.broadcast_to(np.append(row, np.nan), (6, 5001)), 10, 5, users)


def test_sorting_in_pieces_equals_one_sort():
    random = np.random.default_rng(0)
    users = np.sort(np.append(random.integers(400, size=9000), [7] * 3000))
    times, ties = random.integers(9, size=len(users)) / 2, random.random(len(users)) < 0.5
    for first in (users, users[::-1]):
        assert np.array_equal(sort_order(first, times, ties), np.lexsort((ties, times, first)))


def test_top_n_keeps_double_precision_and_extreme_values_apart():
    block = np.array([[1700000001.0, 1700000030.0, -1e308, 1e308, *range(300)]])
    items, _ = kernels.top_n(block, 3, 0, np.array([0]))
    assert items.tolist() == [[3, 1, 0]]


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, r"\+inf")])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_top_n_names_bad_values_even_on_hidden_items(value, name, form):
    with pytest.raises(AdapterFault, match=name):
        kernels.top_n(form(np.array([[1, value]])), 1, 0, np.array([0]), np.array([True, False]))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("density", "bit_sets"), [(0.002, True), (0.05, False), (0.05, True), (0.4, True)])
def test_nearest_and_gram_equal_dense_algebra_by_every_way_of_counting(density, bit_sets, threads, monkeypatch):
    if not bit_sets:
        monkeypatch.setattr(overlap, "WORDS_PER_TERM", 0)
    matrix = ones(300, 410, density)
    counts = (matrix @ matrix.T).toarray()
    assert np.array_equal(kernels.gram(matrix, matrix.T.tocsr(), threads), counts)
    sizes = np.maximum(counts.diagonal(), 1)
    cosines = counts / np.sqrt(np.outer(sizes, sizes))
    np.fill_diagonal(cosines, 0)
    for k in (1, 20, 1000):
        found = kernels.nearest(matrix, matrix.T.tocsr(), k, 0, threads).toarray()
        assert np.allclose(found[found > 0], cosines[found > 0])
        expected = -np.sort(-cosines)
        expected[:, k:] = 0
        assert np.allclose(-np.sort(-found), expected)


@pytest.mark.parametrize(("density", "hub_count"), [(0.002, 0), (0.3, 0), (0.001, 1), (0.001, 3)])
def test_the_nearest_rows_to_other_rows_equal_dense_algebra_with_hubs_too(density, hub_count, monkeypatch):
    monkeypatch.setattr(hubs, "LONG_LIST", 1000 if hub_count else 10**6)
    whole = hstack([ones(3040, hub_count, 0.7, 1), ones(3040, 900, density)], format="csr")
    matrix, queries, selves = whole[:3000], whole[2960:], np.where(np.arange(80) < 40, np.arange(2960, 3040), -1)
    search = kernels.Nearest(matrix, matrix.T.tocsr(), 7, 0)
    assert len(search.hubs) == hub_count
    sizes = [np.maximum(side.sum(axis=1), 1) for side in (queries, matrix)]
    cosines = (queries @ matrix.T).toarray() / np.sqrt(np.outer(*sizes))
    cosines[np.arange(40), selves[:40]] = 0
    found = search(queries, selves).toarray()
    assert np.allclose(found[found > 0], cosines[found > 0])
    assert np.allclose(np.sort(found)[:, -7:], np.sort(cosines)[:, -7:]) and ((found > 0).sum(axis=1) <= 7).all()
    if hub_count:  # the work no longer grows with the hubs' audiences
        assert np.diff(search.lists[0].astype(int))[:hub_count].max() <= 8 * 2**hub_count


@pytest.mark.parametrize(("density", "sparse"), [(0.01, True), (0.3, False)])
def test_product_equals_scipy_and_has_no_opinion_without_terms(density, sparse):
    left, right = ones(40, 90, density), random_array((90, 200), density=density, format="csr", rng=1)
    right.data = np.sign(right.data - 0.5)  # so that some sums cancel to exactly zero
    product, chosen = kernels.Product(left, right), np.array([39, 2, 2, 11])
    assert product.sparse == sparse
    expected = np.where((left @ abs(right)).toarray() > 0, (left @ right).toarray(), -np.inf)
    assert np.allclose(dense(product(chosen)), expected[chosen])


def test_sum_rows_and_mirror():
    matrix, weights = ones(30, 150, 0.1), np.random.default_rng(0).random((150, 150), np.float32)
    assert np.allclose(kernels.sum_rows(matrix, weights), matrix @ weights, atol=1e-4)
    assert np.array_equal(kernels.mirror(weights.copy()), np.triu(weights) + np.triu(weights, 1).T)


@pytest.mark.parametrize("k", [1, 4, 500])
def test_neighbour_means_take_the_k_nearest_holders_with_ties_in_order(k):
    random = np.random.default_rng(k)
    similarities = random.integers(-2, 6, (5, 300)) / 5
    values = random_array((300, 12), density=0.6, format="csr", rng=2)
    expected = np.full((5, 12), np.nan)
    for target, column in np.ndindex(5, 12):
        holders = [n for n in np.flatnonzero(values.toarray()[:, column]) if similarities[target, n] > 0]
        near = sorted(holders, key=lambda n: -similarities[target, n])[:k]
        expected[target, column] = np.average(values.toarray()[near, column], weights=similarities[target, near])
    assert np.allclose(kernels.neighbour_means(similarities, values, k), expected)
    targets, columns = np.divmod(np.arange(60), 12)
    assert np.allclose(
        kernels.neighbour_means_at(similarities, values.T.tocsr(), targets, columns, k), expected.ravel()
    )
