import numpy as np
import pytest

from app.errors import Invalid
from app.tables.suspects import refuse_sentinels
from tests.tables.reading import frame_of

rng = np.random.default_rng(0)
SENSOR, ABOUT_ZERO = rng.uniform(600, 2000, 30).round(), rng.normal(size=30)


def check(values, real=(), earlier=None):
    refuse_sentinels(frame_of([[float(value)] for value in values], ["a"]), real, earlier)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        *((SENSOR, code) for code in (-200, -999, -9999, 99999, 65535, 9.96921e36)),
        *((ABOUT_ZERO, code) for code in (-200, -99, -999.25, 999.9, -1e30)),
        (rng.uniform(20, 60, 30), -1),
        ([1, 2, 3, 4, 5], 99),
    ],
)
def test_a_code_for_missing_needs_the_users_word(values, code):
    with pytest.raises(Invalid, match=f"Row {len(values) + 1}, column 'a'"):
        check([*values, code])
    check([*values, code], real=[code])


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1],
        range(-1, 9),
        range(-200, 900, 100),
        [-100, 0, 100],
        [-80, 4, 20, 25, 30, 37],
        [90, 92, 95, 97, 98, 99],
        [0, 0, 0, 1, 99],
        [*SENSOR, 999],
        [*(100 * ABOUT_ZERO), -300],
        [np.nan, np.nan],
    ],
)
def test_settings_and_measurements_are_left_alone(values):
    check(values)


def test_a_few_new_rows_are_set_against_the_earlier_ones():
    with pytest.raises(Invalid, match="-200"):
        check([-200], earlier=SENSOR[:, None])
    check([-200], earlier=np.r_[SENSOR, -200][:, None])
