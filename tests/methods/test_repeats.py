import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.methods.repeats import among, beyond, same_measurements

SOME = st.lists(st.integers(0, 4), min_size=1)


def new_among(rows, old):
    return beyond(rows, np.zeros(len(rows), int), old, np.zeros(len(old), int))


@given(SOME, SOME)
def test_merging_keeps_the_greater_count_of_each_row(stored, sent):
    new = new_among(np.reshape(sent, (-1, 1)) / 3, np.reshape(stored, (-1, 1)) / 3)
    merged = [*stored, *np.array(sent)[new]]
    assert all(merged.count(v) == max(stored.count(v), sent.count(v)) for v in range(5))


@pytest.mark.parametrize("form", [".15g", ".10g", ".4g", ".6f", ".2f"])
def test_a_rounded_row_is_the_same_row(form):
    rows = np.r_[np.random.default_rng(0).normal(size=(50, 20)), np.zeros((1, 20))]
    saved = np.vectorize(lambda value: float(format(value or -0.0, form)))(rows)
    assert not new_among(saved, rows).any()
    assert not new_among(rows, saved).any()


def test_close_rows_of_one_precision_are_not():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    assert not among(rows + 1e-9, rows).any()
    assert not among(rows.round(4) + 1e-4 * np.eye(3)[2], rows.round(4)).any()
    doses = 10.0 ** np.arange(-3, 3)[:, None]
    assert not among(3 * doses, doses).any()
    times = 1.7e9 + np.arange(0, 40, 2.0)[:, None]
    assert not among(times + 1, times).any()


def test_equal_readings_of_other_samples_are_new():
    rows = np.array([[1.0, 0], [2, 1], [3, 1]])
    found = beyond(rows, np.array([7, 9, 0]), rows, np.array([7, 8, 9]))
    assert found.tolist() == [False, True, False]


def test_old_measurements_are_told_from_new_ones_at_old_settings():
    rng = np.random.default_rng(0)
    x = np.arange(30.0)[:, None]
    old, new = np.round(x.T + rng.normal(0, 2, (2, 30)))
    assert 0 < (old == new).sum() < 15
    assert not same_measurements(x, new, x, old).any()
    assert same_measurements(x, old, x, old).all()
    assert same_measurements(x, 1.8 * old + 32, x, old).all()
    assert same_measurements(x, old, x + 1e-5 / 3, old + 0.01 / 3).all()
    assert same_measurements(x + 29, np.full(30, old[-1]), x, old).sum() == 1
