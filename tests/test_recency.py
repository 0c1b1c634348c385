"""The weights by recency that several models share, worked by hand."""

import numpy as np
import pytest

from helpers import data_of, train_of
from recgrid.plugins.folder import BUILT_IN, Folder

recency = Folder(BUILT_IN).load("_recency.py")
ROWS = [("u", "a", 5, 100), ("u", "b", 1, 200), ("u", "a", 5, 200), ("v", "b", 4, 300), ("v", "c", 4, 500)]
TIMED = train_of(data_of(ROWS, ordered=True), relevant=3).histories


def test_likes_and_visits_are_counted_back_from_each_persons_last():
    assert recency.likes_back(TIMED).tolist() == [1, 1, 0, 1, 0]
    assert TIMED.visits_back.tolist() == [1, 0, 0, 1, 0]


def test_weights_are_summed_over_the_liked_events():
    assert recency.weighted(TIMED, np.array([3, 2, 1, 2, 1])).toarray().tolist() == [[4, 0, 0], [0, 2, 1]]


def test_ages_go_by_time_or_else_by_position():
    assert TIMED.ages == pytest.approx([1, 3 / 4, 3 / 4, 1 / 2, 0])
    untimed = train_of(data_of([row[:2] for row in ROWS], ordered=True)).histories
    assert untimed.ages == pytest.approx([2 / 3, 1 / 3, 0, 1 / 2, 0])
