import json
import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import linear_model
from sklearn.compose import TransformedTargetRegressor as Target
from sklearn.decomposition import NMF
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, VotingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)

from tests.service import FEATURES, measurements, ok, problem, saved
from tests.sources import zoo
from tests.sources.zoo import forest, ridge

ROWS = measurements(120)
X, Y = ROWS[FEATURES] * [1, 20, 0.01] + [0, 300, 1], np.exp(ROWS.y / 4)
NEW = measurements(200, seed=1)[FEATURES] * [3, 60, 0.03] + [0, 300, 1]


@pytest.mark.parametrize("kind", zoo.EVERY)
def test_a_model_is_served_exactly(service, name, kind):
    with warnings.catch_warnings(action="ignore"):
        model, new = zoo.fitted(kind)
        expected = np.ravel(model.predict(new))
    service.register(name, model, allow_training_data=kind in zoo.HOLDING_ROWS)
    assert service.predict(name, new) == pytest.approx(expected, rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("kind", ["Ridge", "relu", "clipped", "robust", "scaled target", "imputed"])
def test_a_model_fitted_in_single_precision_is_served_exactly(service, name, kind):
    model = zoo.EVERY[kind]().fit(X.astype("float32"), Y.astype("float32"))
    service.register(name, model)
    assert service.predict(name, NEW) == pytest.approx(model.predict(NEW), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("kind", ["grid search", "histogram", "log target", "commonest", "by type"])
def test_skops_files_open(service, name, kind):
    model, new = zoo.fitted(kind)
    ok(service.upload(name, skops.io.dumps(model)), 201)
    assert service.predict(name, new) == pytest.approx(model.predict(new), rel=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        ridge(),
        forest(),
        zoo.mlp(),
        zoo.EVERY["pls"](),
        MultiOutputRegressor(zoo.boosting()),
        Target(ridge(), transformer=StandardScaler()),
    ],
)
def test_of_several_outputs_the_user_names_one(service, name, model):
    model.fit(X, np.c_[Y, 10 * ROWS.y])
    assert "'0', '1'" in problem(service.upload(name, saved(model)), 422, "output_needed")
    service.register(name, model, output=1)
    assert service.predict(name, NEW) == pytest.approx(model.predict(NEW)[:, 1])


@pytest.mark.parametrize("step", [FunctionTransformer(np.log), PowerTransformer("box-cox")])
def test_a_tree_does_not_hide_a_value_outside_a_functions_domain(service, name, step):
    service.register(name, make_pipeline(step, forest()).fit(X.abs(), Y))
    reply = service.ask(name, X.abs()[:2].assign(a=[1, -1]))
    assert "row 2" in problem(reply, 422, "unusable_prediction")


@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(np.log1p),
        PowerTransformer(),
        QuantileTransformer(n_quantiles=500, output_distribution="normal"),
    ],
)
def test_values_that_lie_on_an_edge_after_rounding_are_exact_or_refused(service, name, step):
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame({"a": rng.lognormal(2, 1, 3000).round(1)}), rng.normal(size=3000)
    model = make_pipeline(step, HistGradientBoostingRegressor(max_iter=30)).fit(x, y)
    service.register(name, model)
    assert service.predict(name, x) == pytest.approx(model.predict(x), abs=1e-12)
    for last in KBinsDiscretizer(), QuantileTransformer():
        reply = service.upload(name, saved(make_pipeline(step, last, ridge()).fit(x, y)))
        assert type(last).__name__ in problem(reply, 422, "unsupported_model")


def test_numbers_and_truths_as_categories_are_known_in_each_spelling(service, name):
    x = pd.DataFrame({"dose": np.float32([0.1, 0.2] * 4), "dry": [True] * 4 + [False] * 4})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), ridge()).fit(x, range(8))
    service.register(name, model)
    for file in x.to_csv(), x.to_parquet(), x.astype({"dry": int}).to_csv(sep=";", decimal=","):
        reply = ok(service.post_file("/predict", file, model=name))
        assert reply == {"model": f"{name}:1", "predictions": pytest.approx(model.predict(x))}
    assert "'0.3' in 'dose'" in ok(service.ask(name, x.assign(dose=0.3)))["warnings"][0]


def test_columns_that_a_model_drops_are_not_asked_for(service, name):
    model, new = zoo.fitted("marked gaps")
    assert service.register(name, model)["features"] == FEATURES
    assert service.predict(name, new[FEATURES]) == pytest.approx(model.predict(new))


def test_a_target_that_was_a_column_is_one_output(service, name):
    model = linear_model.LinearRegression().fit(X, Y.to_frame())
    service.register(name, model)
    assert service.predict(name, NEW) == pytest.approx(model.predict(NEW)[:, 0])


@pytest.mark.parametrize(
    "save",
    [
        *(lambda model, p=p: pickle.dumps(model, p) for p in (0, 2, 4, 5)),
        *(lambda model, c=c: saved(model, compress=c) for c in (3, ("gzip", 3), ("xz", 1))),
    ],
)
def test_pickles_and_compressed_files_open(service, name, save):
    model = make_pipeline(StandardScaler(), forest()).fit(X, Y)
    ok(service.upload(name, save(model)), 201)
    assert service.predict(name, NEW) == pytest.approx(model.predict(NEW))


@pytest.mark.parametrize(
    "features", [json.dumps(["1100", "b, c", "true"]), ["1100", "b, c", "true"]]
)
def test_features_name_a_file_without_names(service, name, features):
    registered = service.register(name, ridge().fit(X.to_numpy(), Y), features=features)
    assert registered["features"] == ["1100", "b, c", "true"]


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("nested", [False, True])
def test_a_files_code_is_not_run(service, leaves_nothing, tmp_path, nested):
    content = MakesFolder(tmp_path / "marker")
    if nested:
        content, content.coef_ = ridge(), np.array([content], dtype=object)
    assert "mkdir" in problem(service.upload("bad", saved(content)), 422, "forbidden_object")
    assert not (tmp_path / "marker").exists()


def damaged():
    model = ridge().fit(X, Y)
    model.coef_ = model.coef_[:2]
    return saved(model)


def not_finite():
    model = ridge().fit(X, Y)
    model.coef_[0] = np.nan
    return saved(model)


with warnings.catch_warnings(action="ignore"):
    REFUSED = {
        "empty": (b"", "corrupt_model", "damaged"),
        "text": (b"1,2\n3,4\n", "corrupt_model", "damaged"),
        "cut short": (saved(forest().fit(X, Y))[:3000], "corrupt_model", "damaged"),
        "damaged": (damaged(), "corrupt_model", "does not work"),
        "not finite": (not_finite(), "corrupt_model", "no finite prediction"),
        "unfitted": (saved(ridge()), "unfitted_model", "before it was fitted"),
        "classifier": (saved(RandomForestClassifier()), "unsupported_model", "classifier"),
        "linear classifier": (
            saved(linear_model.LogisticRegression()),
            "unsupported_model",
            "classifier",
        ),
        "unfitted steps": (
            saved(make_pipeline(StandardScaler(), ridge())),
            "unfitted_model",
            "fit",
        ),
        "unfitted voters": (saved(VotingRegressor(zoo.pair())), "unfitted_model", "fit"),
        "unfitted process": (saved(GaussianProcessRegressor()), "unfitted_model", "fit"),
        "no refit": (
            saved(GridSearchCV(ridge(), {}, refit=False).fit(X, Y)),
            "unfitted_model",
            "refit",
        ),
        "unknown step": (saved(make_pipeline(NMF(), ridge())), "unsupported_model", "NMF"),
        "own function": (saved(FunctionTransformer(os.getcwd)), "forbidden_object", "getcwd"),
        "skops with code": (
            skops.io.dumps(FunctionTransformer(json.loads)),
            "forbidden_object",
            "loads",
        ),
        "another zip": (b"PK\x03\x04", "corrupt_model", ".skops"),
        "dictionary": (saved({"model": ridge()}), "unsupported_model", "dict"),
        "scaler": (saved(StandardScaler().fit(X)), "unsupported_model", "StandardScaler"),
    }


@pytest.mark.parametrize(("content", "code", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_with_its_cause(service, leaves_nothing, content, code, cause):
    assert cause in problem(service.upload("bad", content), 422, code)


@pytest.mark.parametrize("bad", ["../x", "a/b", "a:1", "a@b", ".", "a b", "a\n", "x" * 65])
def test_a_bad_name_is_refused(service, leaves_nothing, bad):
    assert "`name`" in problem(service.upload(bad, saved(ridge())), 422, "invalid_request")


@pytest.mark.parametrize(
    ("x", "features", "code"),
    [
        (X, ["c", "b", "a"], "features_mismatch"),
        (X.to_numpy(), ["a", "b"], "features_mismatch"),
        (X.to_numpy(), ["a", "a", "b"], "invalid_request"),
    ],
)
def test_wrong_features_are_refused(service, leaves_nothing, x, features, code):
    reply = service.upload("bad", saved(ridge().fit(x, Y)), features=json.dumps(features))
    assert "`features`" in problem(reply, 422, code)
