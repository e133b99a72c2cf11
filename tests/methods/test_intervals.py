import numpy as np
import pytest

from app.methods.intervals import half_width, rows_needed


@pytest.mark.parametrize(("rows", "level"), [(9, 0.9), (19, 0.5), (39, 0.95)])
def test_coverage_is_the_level_for_exchangeable_errors(rows, level):
    errors = np.random.default_rng(0).standard_t(3, (4000, rows + 1))
    covered = [abs(draw[0]) <= half_width(draw[1:], level) for draw in errors]
    assert np.mean(covered) == pytest.approx(level, abs=0.02)


@pytest.mark.parametrize(("level", "rows"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_the_fewest_rows_give_the_largest_residual(level, rows):
    assert rows_needed(level) == rows
    assert half_width(-np.arange(1.0, rows + 1), level) == rows
