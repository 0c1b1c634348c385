"""The weights by recency that several models share, worked by hand."""

import numpy as np
import pytest

from helpers import data_of, train_of
from recgrid.catalogue.folder import BUILT_IN, Folder

recency = Folder(BUILT_IN).load("_recency.py")
ROWS = [("u", "a", 5, 100), ("u", "b", 1, 200), ("u", "a", 5, 200), ("v", "b", 4, 300), ("v", "c", 4, 500)]
TIMED = train_of(data_of(ROWS, ordered=True), relevant=3).histories


def test_likes_and_visits_are_counted_back_from_each_persons_last():
    assert recency.likes_back(TIMED).tolist() == [1, 1, 0, 1, 0]
    assert recency.visits_back(TIMED).tolist() == [1, 0, 0, 1, 0]


def test_weights_are_summed_over_the_liked_events():
    assert recency.weighted(TIMED, np.array([3, 2, 1, 2, 1])).toarray().tolist() == [[4, 0, 0], [0, 2, 1]]


def test_weights_fade_by_time_or_else_by_position():
    assert recency.fading(TIMED, 0.25) == pytest.approx([1 / 16, 1 / 8, 1 / 8, 1 / 4, 1])
    untimed = train_of(data_of([row[:2] for row in ROWS], ordered=True)).histories
    assert recency.fading(untimed, 1 / 6) == pytest.approx([1 / 16, 1 / 4, 1, 1 / 8, 1])
