"""The items that are most like an item."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import eye_array

from recgrid import kernels
from recgrid.cell.rank import Ranker, Request
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array
from recgrid.data.events import Events
from recgrid.serving.export import Batch
from recgrid.serving.items import Catalogue
from recgrid.serving.lists import BATCH_ENTRIES, Server
from recgrid.serving.reasons import BLOCK_ENTRIES


def similar_batches(server: Server, catalogue: Catalogue, items: Array, top: int, allowed: Array) -> Iterator[Batch]:
    """The columns are item, title, rank, similar, similar_title, score and basis. `catalogue` has the new items too."""
    # A blend's ranker would favour popular items over the one item's neighbours, so its leading member answers.
    adapter = next((part.adapter for part in server.fitted.parts if _relates_items(part.adapter)), None)
    top, step = min(top, len(allowed)), max(1, min(BATCH_ENTRIES // top, BLOCK_ENTRIES // len(catalogue.ids)))
    for start in range(0, len(items), step):
        part = items[start : start + step]
        is_liked, by_model = server.similarity.is_liked(part), np.zeros(len(part), bool)
        lists, scores = np.full((len(part), top), -1), np.zeros((len(part), top))
        if adapter and (by_model := is_liked | (adapter.scores_new_items & (part < len(allowed)))).any():
            lists[by_model], scores[by_model] = _by_model(server, adapter, part[by_model], top, allowed)
        if not by_model.all():
            others = part[~by_model]
            cosines = server.similarity.cosines(others)
            selves = eye_array(len(catalogue.ids), len(allowed), format="csr")
            ranked = kernels.top_n(cosines, top, server.train.seed, others, allowed, hidden=(selves, others))
            lists[~by_model], scores[~by_model] = ranked
        owners, ranks = np.nonzero(lists >= 0)
        basis = np.select([by_model, is_liked], ["model", "audience"], "features").astype(object)
        yield {
            "item": catalogue.ids[part[owners]],
            "title": catalogue.titles[part[owners]],
            "rank": ranks + 1,
            "similar": catalogue.ids[lists[owners, ranks]],
            "similar_title": catalogue.titles[lists[owners, ranks]],
            "score": scores[owners, ranks],
            "basis": basis[owners],
        }


def _relates_items(adapter: Adapter) -> bool:
    """Whether its list for a history of one item says anything about that item."""
    return adapter.personalised and provides(adapter, "score_histories") and not adapter.predicts_ratings


def _by_model(server: Server, adapter: Adapter, items: Array, top: int, allowed: Array) -> tuple[Array, Array]:
    names = np.full(len(items), None, object)
    queries = server.query_builder.new_users(names, Events(np.arange(len(items), dtype=np.int32), items))
    with server.fitted.scoring():
        answers = Ranker(adapter, server.train).answer(Request(queries.users, allowed, top, True, queries.histories))
    return answers.lists, answers.scores
