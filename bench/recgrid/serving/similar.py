"""The items that are most like an item."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import eye_array

from recgrid import kernels
from recgrid.cell.ensemble import parts, scores_new_histories
from recgrid.cell.rank import Ranking, Request
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.data.events import Events
from recgrid.serving.export import Batch
from recgrid.serving.lists import BATCH_ENTRIES, Lister
from recgrid.serving.reasons import BLOCK_ENTRIES


def similar_batches(lister: Lister, items: Array, top: int, allowed: Array) -> Iterator[Batch]:
    """The columns are item, title, rank, similar, similar_title, score and basis."""
    stock, is_own = lister.stock, _has_a_view(lister.fitted.adapter)
    step = max(1, min(BATCH_ENTRIES // top, BLOCK_ENTRIES // len(allowed)))
    for start in range(0, len(items), step):
        part = items[start : start + step]
        by_model = is_own & (lister.similarity.liked[part] | lister.fitted.adapter.scores_new_items)
        lists = np.full((len(part), min(top, len(allowed))), -1)
        scores = np.zeros(lists.shape)
        for chosen, ranked in ((by_model, _by_model), (~by_model, _by_cosine)):
            if chosen.any():
                lists[chosen], scores[chosen] = ranked(lister, part[chosen], lists.shape[1], allowed)
        owners, ranks = np.nonzero(lists >= 0)
        basis = np.select([by_model, lister.similarity.liked[part]], ["model", "audience"], "features").astype(object)
        yield {
            "item": stock.ids[part[owners]],
            "title": stock.titles[part[owners]],
            "rank": ranks + 1,
            "similar": stock.ids[lists[owners, ranks]],
            "similar_title": stock.titles[lists[owners, ranks]],
            "score": scores[owners, ranks],
            "basis": basis[owners],
        }


def _has_a_view(adapter: Adapter) -> bool:
    """Whether its list for a history of one item says anything about that item."""
    follows_history = any(part.personalised for part in parts(adapter))
    return follows_history and scores_new_histories(adapter) and not adapter.predicts_ratings


def _by_model(lister: Lister, items: Array, top: int, allowed: Array) -> tuple[Array, Array]:
    people = lister.audience.strangers(lister.stock.ids[items], Events(np.arange(len(items), dtype=np.int32), items))
    with lister.fitted.scoring():
        ranking = Ranking(Request(people.users, allowed, top, True, people.histories))
        ranking.fill(lister.fitted.adapter, lister.train)
    return ranking.lists, ranking.scores


def _by_cosine(lister: Lister, items: Array, top: int, allowed: Array) -> tuple[Array, Array]:
    selves = eye_array(len(allowed), format="csr"), items
    return kernels.top_n(lister.similarity.cosines(items), top, lister.train.seed, items, allowed, selves)
