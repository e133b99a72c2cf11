import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.methods.repeats import beyond, same_measurements


@given(st.lists(st.integers(0, 4)), st.lists(st.integers(0, 4)))
def test_merging_keeps_the_greater_count_of_each_row(stored, sent):
    new = beyond(np.reshape(sent, (-1, 1)) / 3, np.reshape(stored, (-1, 1)) / 3)
    merged = [*stored, *np.array(sent)[new]]
    assert all(merged.count(v) == max(stored.count(v), sent.count(v)) for v in range(5))


def test_a_spreadsheets_15_digits_are_the_same_row():
    rows = np.r_[np.random.default_rng(0).normal(size=(50, 20)), np.zeros((1, 20))]
    saved = np.vectorize(lambda value: float(f"{value or -0.0:.15g}"))(rows)
    assert not beyond(saved, rows).any()
    assert beyond(rows + 1e-7, rows).all()


def test_old_measurements_are_told_from_new_ones_at_old_settings():
    rng = np.random.default_rng(0)
    x = np.arange(30.0)[:, None]
    old, new = np.round(x.T + rng.normal(0, 2, (2, 30)))
    assert 0 < (old == new).sum() < 15
    assert not same_measurements(x, new, x, old).any()
    assert same_measurements(x, old, x, old).all()
    assert same_measurements(x, 1.8 * old + 32, x, old).all()
    assert same_measurements(x + 29, np.full(30, old[-1]), x, old).sum() == 1
