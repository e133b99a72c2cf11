import numpy as np
import pytest

from app.methods.intervals import bound, rows_needed


@pytest.mark.parametrize(("rows", "level"), [(9, 0.9), (19, 0.5), (39, 0.95)])
def test_coverage_is_the_level_for_exchangeable_errors(rows, level):
    errors = np.random.default_rng(0).standard_t(3, (4000, rows + 1))
    covered = [abs(draw[0]) <= bound(draw[1:], level, rows) for draw in errors]
    assert level - 0.01 < np.mean(covered) < level + 0.5 / (rows + 1) + 0.02


@pytest.mark.parametrize(("level", "rows"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_the_fewest_rows_give_the_largest_residual(level, rows):
    assert rows_needed(level) == rows
    assert bound(-np.arange(1.0, rows + 1), level, rows) == rows


def test_replicates_do_not_narrow_the_bound():
    errors = np.arange(1.0, 10)
    assert bound(np.repeat(errors, 20), 0.9, groups=9) == bound(errors, 0.9, groups=9)
