"""What each column of a table means, in plain words."""

from recgrid.cell import metrics as m

_MEANINGS = {
    "rmse": "the typical error of a predicted rating, with large errors counting extra; lower is better",
    "mae": "the average error of a predicted rating; lower is better",
    "ndcg": "the hits in the top {k}, early ones counting most; 0 is none, and 1 a perfect list",
    "precision": "the share of the top {k} that are hits",
    "recall": "the share of a user's held-out items that are in the top {k}",
    "map": "the precision at each hit in the top {k}, averaged; 1 is a perfect list",
    "mrr": "1 over the place of the first hit, or 0 if the top {k} has none",
    "hit": "the hit rate, or the share of lists with a hit in the top {k}",
    "coverage": "the share of items that reach someone's top {k}",
    "gini": "how unequally items are listed, from 0 for all alike to 1 for always the same few",
    "novelty": "how little known the listed items are; 1 more is half as popular",
    m.RATED: "of a user's {k} best-predicted held-out items, the share of those called good that are rated so",
    "no_opinion": "the share of ratings that the model left to the mean",
    "±": "the 95% interval of the figure to its left",
    "fit_s": "seconds to train",
    "score_s": "seconds to answer for all users",
    "peak_mb": "memory, in MB",
    "tune_s": "seconds to search, for one fold",
}


def meaning(column: str) -> str:
    return _MEANINGS[m.kind(column)].format(k=m.length(column))


def meanings(columns: list[str]) -> dict[str, str]:
    """Of those columns that hold figures."""
    return {column: meaning(column) for column in columns if m.kind(column) in _MEANINGS}
