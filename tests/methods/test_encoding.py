import numpy as np

from app.methods.encoding import MOST_LEVELS, Encoding
from app.methods.repeats import among

nan = np.nan


def test_numbers_get_their_median_and_categories_their_shares():
    rows = np.array([[1, 0, 5], [2, 0, 5], [9, 2, 5], [nan, 2, 5], [nan, 1, 5], [2, nan, 5]])
    encoding = Encoding.fit(rows, {1: True, 0: False})
    new = np.array([[1.5, 2, 0], [nan, nan, 0], [3, 1, 0], [3, 7, 0]])
    assert encoding.apply(new).tolist() == [[0, 1, 1.5], [0.4, 0.4, 2], [0, 0, 3], [0, 0, 3]]


def test_complete_numbers_are_unchanged():
    rows = np.random.default_rng(0).normal(size=(9, 3))
    assert (Encoding.fit(rows, dict.fromkeys(range(3), False)).apply(rows) == rows).all()


def test_a_column_of_names_does_not_swamp_the_others():
    names = np.arange(200.0)[:, None]
    assert not Encoding.fit(names, {0: True}).apply(names).any()
    assert Encoding.fit(names // 2, {0: True}).apply(names).shape[1] == MOST_LEVELS


def test_a_missing_value_repeats_only_a_missing_value():
    old = np.array([[1.5, nan], [2.5, 7], [3.5, 8]])
    assert among(np.array([[1.5, nan], [1.5, 8], [3.5, nan]]), old).tolist() == [True, False, False]
