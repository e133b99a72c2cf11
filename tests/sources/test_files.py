import json
import os
import pickle
import warnings

import numpy as np
import pytest
import sklearn
from sklearn import linear_model
from sklearn.compose import TransformedTargetRegressor as Target
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from app.compile import estimators  # noqa: F401
from app.compile.estimators.rules import RULES
from tests.service import FEATURES, measurements, ok, problem, saved

ROWS = measurements(120)
X, Y = ROWS[FEATURES] * [1, 20, 0.01] + [0, 300, 1], np.exp(ROWS.y / 4)
NEW = measurements(200, seed=1)[FEATURES] * [3, 60, 0.03] + [0, 300, 1]


def ridge():
    return linear_model.Ridge()


def forest():
    return RandomForestRegressor(5, random_state=0)


def mlp(**settings):
    return make_pipeline(StandardScaler(), MLPRegressor(max_iter=10, random_state=0, **settings))


MODELS = {
    **{
        cls.__name__: make_pipeline(StandardScaler(), cls())
        for cls in RULES
        if cls.__module__.startswith("sklearn.linear_model")
    },
    "no intercept": linear_model.LinearRegression(fit_intercept=False),
    "own folds": linear_model.LassoCV(cv=KFold(3)),
    "a range": linear_model.RidgeCV(range(1, 10)),
    "tweedie log": make_pipeline(StandardScaler(), linear_model.TweedieRegressor(power=1.5)),
    "forest": RandomForestRegressor(30, oob_score=True, random_state=np.random.RandomState(0)),
    "extra trees": ExtraTreesRegressor(5),
    "tree": DecisionTreeRegressor(),
    "extra tree": ExtraTreeRegressor(),
    "one leaf": DecisionTreeRegressor(min_samples_split=1000),
    "scaled forest": make_pipeline(StandardScaler(), forest()),
    **{name: mlp(activation=name) for name in ("relu", "tanh", "logistic", "identity")},
    "poisson mlp": mlp(loss="poisson", hidden_layer_sizes=(8, 4)),
    "sgd mlp": mlp(solver="sgd", early_stopping=True),
    "lbfgs mlp": mlp(solver="lbfgs"),
    "not centred": make_pipeline(StandardScaler(with_mean=False), ridge()),
    "only centred": make_pipeline(StandardScaler(with_std=False), ridge()),
    "robust": make_pipeline(RobustScaler(), forest()),
    "clipped": make_pipeline(MinMaxScaler((-1, 2), clip=True), ridge()),
    "max abs": make_pipeline(MaxAbsScaler(clip=True), ridge()),
    "passthrough": Pipeline([("a", "passthrough"), ("b", mlp())]),
    "frames inside": make_pipeline(StandardScaler(), ridge()).set_output(transform="pandas"),
    "plain target": Target(),
    "scaled target": Target(mlp(), transformer=MinMaxScaler()),
    "log target": Target(forest(), func=np.log, inverse_func=np.exp),
    "log1p target": Target(ridge(), func=np.log1p, inverse_func=np.expm1),
    "log2 target": Target(ridge(), func=np.log2, inverse_func=np.exp2),
    "root target": Target(ridge(), func=np.sqrt, inverse_func=np.square),
    "reciprocal target": Target(ridge(), func=np.reciprocal, inverse_func=np.reciprocal),
    "two steps on the target": Target(
        ridge(), transformer=make_pipeline(FunctionTransformer(np.log, np.exp), StandardScaler())
    ),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_model_is_served_exactly(service, name, model):
    assert service.register(name, model.fit(X, Y))["features"] == FEATURES
    assert service.predict(name, NEW) == pytest.approx(model.predict(NEW), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("kind", ["Ridge", "relu", "clipped", "robust", "scaled target"])
def test_a_model_fitted_in_single_precision_is_served_exactly(service, name, kind):
    model = sklearn.clone(MODELS[kind]).fit(X.astype("float32"), Y.astype("float32"))
    service.register(name, model)
    assert service.predict(name, NEW) == pytest.approx(model.predict(NEW), rel=1e-10, abs=1e-10)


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


def test_only_the_graph_is_kept(service, name):
    model = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, Y)
    model.oob_prediction_[:] = 1234.56789
    marker, before = np.float64(1234.56789).tobytes(), service.blobs()
    assert marker in saved(model)
    assert "one training row" in service.register(name, model)["notes"][0]
    assert len(service.blobs() - before) == 1
    stored = [path for path in service.folder.rglob("*") if path.is_file()]
    assert not any(marker in path.read_bytes() for path in stored)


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


def from_release(release):
    content = pickle.dumps(ridge().fit(X, Y))
    return content.replace(sklearn.__version__.encode(), release.encode())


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
        "holds rows": (saved(SVR().fit(X, Y)), "unsupported_model", "SVR"),
        "dictionary": (saved({"model": ridge()}), "unsupported_model", "dict"),
        "scaler": (saved(StandardScaler().fit(X)), "unsupported_model", "StandardScaler"),
        "outputs": (saved(ridge().fit(X, X)), "unsupported_model", "3 outputs"),
        "tree outputs": (saved(forest().fit(X, X)), "unsupported_model", "3 outputs"),
        "old": (from_release("1.0.2"), "unsupported_version", "1.0.2"),
    }


@pytest.mark.parametrize(("content", "code", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_with_its_cause(service, leaves_nothing, content, code, cause):
    assert cause in problem(service.upload("bad", content), 422, code)


def test_the_release_that_wrote_a_file_is_recorded(service, name):
    origin = ok(service.upload(name, from_release("1.5.2")), 201)["origin"]
    assert origin == "Ridge (scikit-learn 1.5.2)"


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
