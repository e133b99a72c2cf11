import numpy as np
import pandas as pd
import pytest

from tests.service import measurements, ok, problem, table

POOL = measurements(200, seed=1)


def suggest(service, model, rows, **fields):
    return service.post(f"/models/{model}/suggestions", json={"data": table(rows)} | fields)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_learning_goes_where_no_row_is_and_spreads_the_batch(service, name, method):
    known = measurements(60).query("a < 0")
    service.fit(name, "partner", known, method=method)
    candidates = pd.concat([known, *[POOL.query("a > 1")[:6]] * 5], ignore_index=True)
    reply = ok(suggest(service, name, candidates, count=4))
    chosen = candidates.iloc[reply["rows"]]
    assert (chosen.a > 1).all()
    assert not chosen.duplicated().any()
    assert reply["predictions"] == pytest.approx(service.predict(name, chosen))
    file = service.post(
        f"/models/{name}/suggestions", data={"count": 4}, files={"file": candidates.to_csv()}
    )
    assert ok(file) == reply


@pytest.mark.parametrize(("goal", "sign"), [("highest", 1), ("lowest", -1)])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_goal_finds_the_extreme(service, name, goal, sign, unit):
    service.fit(name, "partner", measurements(30).eval(f"y = y * {unit}"))
    found = sign * POOL.y[ok(suggest(service, name, POOL, count=5, goal=goal))["rows"]]
    assert found.max() >= np.sort(sign * POOL.y)[-2]
    assert found.mean() > np.quantile(sign * POOL.y, 0.85)


def test_every_candidate_can_be_asked_for_and_no_more(service, name):
    service.fit(name, "partner", measurements(5))
    same = POOL.iloc[[0] * 6]
    assert sorted(ok(suggest(service, name, same, count=6))["rows"]) == list(range(6))
    assert "6 candidates" in problem(suggest(service, name, same, count=7), 422, "too_few_rows")
    problem(suggest(service, "partner", POOL), 422, "not_transferred")


def test_learning_varies_a_column_that_the_rows_never_did(service, name):
    known = measurements(20).assign(c=1.0)
    service.fit(name, "partner", known)
    candidates = pd.concat([known.assign(c=c) for c in (1.0, 2.0)], ignore_index=True)
    assert ok(suggest(service, name, candidates))["rows"][0] >= 20
