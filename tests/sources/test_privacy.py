import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from tests.service import FEATURES, measurements, ok, problem, saved
from tests.sources import zoo

IN_ROWS, IN_CHECK = 0.123456789012, 0.987654321098


def traces(service, marker):
    """The files that hold it: in the store, the database among them, and the log."""
    forms = np.float64(marker).tobytes(), np.float32(marker).tobytes(), str(marker)[:9].encode()
    files = (path for path in service.folder.rglob("*") if path.is_file())
    return [path for path in files if any(form in path.read_bytes() for form in forms)]


def marked(marker, seed):
    rows = measurements(60, seed)
    rows.loc[7, FEATURES] = marker
    return rows


@pytest.mark.parametrize("kind", zoo.HOLDING_ROWS)
def test_a_model_that_holds_rows_is_refused_unless_allowed(service, leaves_nothing, kind):
    rows = measurements()
    model = zoo.EVERY[kind]()
    if kind == "every quantile":
        with pytest.warns(UserWarning, match="n_quantiles"):
            model.fit(rows[FEATURES], rows.y)
    else:
        model.fit(rows[FEATURES], rows.y)
    reply = service.upload("rows", saved(model))
    assert "`allow_training_data`" in problem(reply, 422, "holds_training_data")


def test_no_source_row_and_no_check_row_is_kept(service, name):
    rows, check = marked(IN_ROWS, 1), marked(IN_CHECK, 2)[FEATURES]
    forest = RandomForestRegressor(30, oob_score=True, random_state=0).fit(rows[FEATURES], rows.y)
    forest.oob_prediction_[:] = IN_ROWS
    others = (zoo.EVERY[kind]().fit(rows[FEATURES], rows.y) for kind in ("pls", "pca", "boosting"))
    for model in forest, *others:
        answers = check.assign(prediction=model.predict(check))
        problem(service.upload(name, saved(model), check=answers[::-1] * 2), 422, "check_failed")
        ok(service.upload(name, saved(model), check=answers), 201)
        service.fit(f"{name}-lab", name, measurements(20))
    holder = zoo.KNeighborsRegressor().fit(rows[FEATURES], rows.y)
    problem(service.upload(name, saved(holder)), 422, "holds_training_data")
    assert traces(service, IN_ROWS) == traces(service, IN_CHECK) == []

    # The search does find what is there.
    notes = service.register(name, holder, allow_training_data=True)["notes"]
    assert "holds training data" in notes[0]
    assert len(traces(service, IN_ROWS)) == 1


def test_an_owner_is_told_of_leaves_that_are_single_labels(service, name, partner):
    assert "one training row" in service.register(name, partner)["notes"][0]
