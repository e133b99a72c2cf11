import numpy as np
import pytest

from tests.service import FEATURES, measurements, ok, problem, table

ROWS, NEW = measurements(), measurements(200, seed=1)


def score(service, model, rows, **fields):
    return service.post(f"/models/{model}/scores", json={"data": table(rows)} | fields)


def test_the_figures_are_those_of_the_predictions(service, name):
    report = service.fit(name, "partner", ROWS)["report"]
    drifted, blobs = NEW.assign(y=NEW.y + 0.3), service.blobs()
    found = ok(score(service, name, drifted, interval=0.8), 201)
    reply = ok(service.ask(name, NEW, interval=0.8))
    errors = reply["predictions"] - drifted.y
    assert found == found | {
        "model": f"{name}:1",
        "rows": 200,
        "rows_seen": 0,
        "bias": pytest.approx(errors.mean()),
        "rmse": pytest.approx(np.sqrt((errors**2).mean())),
        "expected_rmse": report["rmse"]["transferred"],
        "coverage": drifted.y.between(*np.array([reply["lower"], reply["upper"]])).mean(),
    }
    assert service.blobs() == blobs
    assert ok(score(service, name, ROWS[:7]), 201)["rows_seen"] == 7
    assert ok(score(service, name, NEW, interval=0.999), 201)["coverage"] is None


def test_a_source_is_scored_from_a_file(service, partner):
    problem(score(service, "partner", NEW), 422, "invalid_target")
    problem(score(service, "partner", NEW.assign(y=None), target="y"), 422, "too_few_rows")
    text = NEW.assign(y=NEW.y.mask(NEW.index == 0)).to_csv()
    found = ok(
        service.post("/models/partner/scores", data={"target": "y"}, files={"file": text}), 201
    )
    assert (found["rows"], found["coverage"]) == (199, None)
    assert found["bias"] == pytest.approx((partner.predict(NEW[FEATURES]) - NEW.y)[1:].mean())


def test_scores_are_kept_by_version_until_it_is_deleted(service, name):
    def kept(reference):
        return ok(service.get(f"/models/{reference}/scores"))["scores"]

    made = []
    for _ in range(2):
        service.fit(name, "partner", ROWS)
        made += [ok(score(service, name, NEW[:rows]), 201) for rows in (1, 9)]
    assert kept(name) == made[::-1]
    assert kept(f"{name}:1") == made[1::-1]
    service.delete(f"/models/{name}:1")
    assert kept(name) == made[:1:-1]
    problem(service.get(f"/models/{name}:1/scores"), 404, "unknown_model")
