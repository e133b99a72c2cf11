import pytest

from tests.service import FEATURES, measurements, ok, problem, saved, table
from tests.sources.zoo import ridge

ROWS = measurements()
X = ROWS[FEATURES]
MODEL, UNNAMED = ridge().fit(X, ROWS.y), ridge().fit(X.to_numpy(), ROWS.y)
CHECK = X.assign(prediction=MODEL.predict(X))


@pytest.mark.parametrize(
    "check",
    [
        CHECK.rename(columns={"prediction": "yield"}),
        CHECK.assign(y=ROWS.y, id="s")[["id", "prediction", "c", "b", "a", "y"]],
        CHECK.round({"prediction": 3}),
    ],
)
def test_a_check_that_agrees_is_passed(service, name, check):
    ok(service.upload(name, saved(MODEL), check=check), 201)


def test_a_check_shows_features_in_the_wrong_order(service, name):
    reply = service.upload(name, saved(UNNAMED), check=CHECK, features=["b", "a", "c"])
    assert "on 40 of 40 rows. For row 1" in problem(reply, 422, "check_failed")
    ok(service.upload(name, saved(UNNAMED), check=CHECK, features=FEATURES), 201)
    ok(service.upload(name, saved(UNNAMED), check=CHECK), 201)


@pytest.mark.parametrize(
    ("check", "code", "cause"),
    [
        (X, "missing_column", "`prediction`"),
        (X.assign(u=1, v=2), "missing_column", "'u', 'v'"),
        (CHECK.drop(columns="a"), "missing_column", "`check`: The table has no column 'a'"),
        (CHECK.assign(prediction=CHECK.prediction * 1.001), "check_failed", "differs"),
    ],
)
def test_a_bad_check_is_refused(service, leaves_nothing, check, code, cause):
    assert cause in problem(service.upload("bad", saved(MODEL), check=check), 422, code)


def test_a_callable_is_checked_too(service, leaves_nothing):
    request = {"name": "bad", "callable": "callables:constant", "features": FEATURES}
    problem(
        service.post("/source-models", json=request | {"check": table(CHECK)}), 422, "check_failed"
    )
