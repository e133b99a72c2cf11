import numpy as np
import pandas as pd
import pytest

from tests.service import measurements, problem

ROWS = measurements(8)
BARE = [[1, 2, 3]] * 8


def with_cell(column, value):
    rows = ROWS.astype(object)
    rows.loc[2, column] = value
    return rows


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"name": "../x"}, "invalid_request", "'../x' is not a valid name"),
        ({"sources": ["absent"]}, "unknown_source", "'absent'"),
        ({"sources": ["partner:9"]}, "unknown_source", "'partner:9'"),
        ({"sources": ["../x"]}, "invalid_reference", "'../x'"),
        ({"sources": []}, "invalid_request", "`sources`"),
        ({"target": "z"}, "missing_column", "'z'"),
        ({"target": "a"}, "invalid_target", "both the target and a feature"),
        ({"features": ["a", "z"]}, "missing_column", "'z'"),
        ({"data": BARE}, "invalid_target", "list of its values"),
        ({"data": BARE, "target": [1, 2]}, "invalid_target", "2 values for 8 rows"),
        ({"data": BARE, "target": ["x"] * 8}, "not_a_number", "Row 1, column 'target'"),
        ({"data": BARE, "target": [1] * 8, "features": [*"cba"]}, "features_mismatch", "order"),
        ({"data": []}, "empty_table", "no rows"),
        ({"data": {"a": [1, 2]}}, "invalid_request", "A table is"),
        ({"data": "a,b"}, "invalid_request", "A table is"),
        ({"data": {"columns": [*"abcy"], "rows": [[1, 2, 3]]}}, "ragged_table", "Row 1 has 3"),
        ({"tau": [0, 1]}, "invalid_request", "`tau.1`: Input should be less than 1"),
        ({"tau": []}, "invalid_request", "`tau`"),
        ({"rho": [1.1]}, "invalid_request", "`rho.0`"),
        ({"rho": [True]}, "invalid_request", "`rho.0`"),
        ({"taus": [0]}, "invalid_request", "`taus`: There is no such field"),
        ({"method": "best"}, "invalid_request", "`method`"),
        ({"seed": -1}, "invalid_request", "`seed`"),
        ({"folds": 9}, "too_few_rows", "9 `folds`"),
        ({"learners": ["svm"]}, "invalid_request", "ridge, forest, mlp"),
        ({"learners": []}, "invalid_request", "`learners`"),
        ({"learners": [{"name": "ridge", "depth": 1}]}, "invalid_request", "depth"),
        ({"learners": [{"name": "ridge", "alpha": -1}]}, "invalid_request", "alpha"),
        ({"learners": [{"name": "ridge", "alpha": []}]}, "invalid_request", "alpha"),
        ({"learners": [{"name": "ridge", "alpha": [1] * 101}]}, "invalid_request", "100"),
    ],
)
def test_a_bad_request_is_refused_at_once(service, leaves_nothing, fields, code, cause):
    fields = dict(fields)
    reply = service.submit(fields.pop("name", "bad"), "partner", ROWS, **fields)
    assert cause in problem(reply, 422, code)


@pytest.mark.parametrize(
    ("rows", "code", "cause"),
    [
        (ROWS.drop(columns="b"), "missing_column", "no column 'b'"),
        (ROWS[:4], "too_few_rows", "4 rows have a target"),
        (with_cell("y", None)[:5], "too_few_rows", "4 rows have a target"),
        (with_cell("b", "high"), "not_a_number", "Row 3, column 'b': 'high'"),
        (with_cell("y", np.inf), "not_finite", "Row 3, column 'y' is infinite"),
        (with_cell("a", 1e200), "not_finite", "Row 3, column 'a' is 1e+200"),
        (with_cell("c", -999), "suspected_sentinel", "Row 3, column 'c' is -999"),
        (pd.concat([ROWS, ROWS.sum().to_frame().T]), "totals_row", "Row 9"),
    ],
)
def test_a_bad_file_is_refused_at_once(service, leaves_nothing, rows, code, cause):
    fields = {"name": "bad", "sources": "partner", "target": "y"}
    reply = service.post("/transfer-jobs", data=fields, files={"file": rows.to_csv(index=False)})
    assert cause in problem(reply, 422, code)
