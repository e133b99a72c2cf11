import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from lightgbm import LGBMRegressor
from xgboost import XGBRegressor

from tests.service import ok, problem
from tests.sources import zoo

# Later releases of XGBoost discourage `dart` and `gblinear`, but files of them remain.
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*deprecated:UserWarning")
LEVELS = {"solvent": "category", "cylinders": "category"}


def rows(count, *, categories):
    x, y = zoo.rows(count, count, gaps=True)
    x.loc[::5, "a"] = 0
    return (x.drop(columns="dry").astype(LEVELS) if categories else x[zoo.NUMBERS]), y


def content_of(model, form="json"):
    if isinstance(model, xgboost.XGBModel):
        return bytes(model.get_booster().save_raw(form))
    return model.booster_.model_to_string().encode()


def xgb(**settings):
    return XGBRegressor(**{"n_estimators": 12, "n_jobs": 1, "enable_categorical": True} | settings)


def lgb(**settings):
    return LGBMRegressor(n_estimators=12, n_jobs=1, verbose=-1, min_data_per_group=5, **settings)


MODELS = {
    "xgb": xgb(),
    "xgb poisson": xgb(objective="count:poisson"),
    "xgb gamma": xgb(objective="reg:gamma"),
    "xgb median": xgb(objective="reg:absoluteerror", num_parallel_tree=2, subsample=0.5),
    "xgb sets": xgb(max_cat_to_onehot=1, grow_policy="lossguide"),
    "xgb dart": xgb(booster="dart", rate_drop=0.3),
    "lgb": lgb(),
    "lgb tweedie": lgb(objective="tweedie"),
    "lgb root": lgb(reg_sqrt=True),
    "lgb zero": lgb(zero_as_missing=True),
    "lgb no missing": lgb(use_missing=False),
    "lgb sets": lgb(max_cat_to_onehot=1, cat_smooth=1),
    "lgb forest": lgb(boosting_type="rf", subsample=0.5, subsample_freq=1),
    "lgb one leaf": lgb(min_child_samples=1000),
}


@pytest.mark.parametrize("categories", [False, True])
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_booster_is_served_exactly(service, name, model, categories):
    new, _ = rows(200, categories=categories)
    ok(service.upload(name, content_of(model.fit(*rows(300, categories=categories)))), 201)
    tolerance = 1e-6 if isinstance(model, XGBRegressor) else 1e-12
    assert service.predict(name, new) == pytest.approx(model.predict(new), rel=tolerance)


@pytest.mark.parametrize(
    "settings", [{"booster": "gblinear"}, {"tree_method": "exact", "gamma": 2}]
)
def test_xgboosts_other_forms_are_served(service, name, settings):
    x, y = rows(300, categories=False)
    model = xgb(enable_categorical=False, **settings).fit(x.to_numpy(), y)
    ok(service.upload(name, content_of(model, "ubj"), features=zoo.NUMBERS), 201)
    assert service.predict(name, x) == pytest.approx(model.predict(x.to_numpy()), abs=1e-5)


def test_early_stopping_counts(service, name):
    (x, y), held = rows(100, categories=False), rows(50, categories=False)
    model = xgb(n_estimators=200, early_stopping_rounds=9).fit(x, y, eval_set=[held], verbose=False)
    assert model.get_booster().num_boosted_rounds() > model.best_iteration + 1
    assert "best round" in ok(service.upload(name, content_of(model)), 201)["origin"]
    assert service.predict(name, x) == pytest.approx(model.predict(x), rel=1e-6)


def test_of_several_targets_the_user_names_one(service, name):
    x, y = rows(100, categories=False)
    model = xgb().fit(x, np.c_[y, 5 - y])
    problem(service.upload(name, content_of(model)), 422, "output_needed")
    ok(service.upload(name, content_of(model), output=1), 201)
    assert service.predict(name, x) == pytest.approx(model.predict(x)[:, 1], rel=1e-6)


def test_categories_that_a_file_does_not_list_are_asked_for(service, name):
    x, y = rows(200, categories=True)
    model = xgb().fit(x, y)
    saved = json.loads(content_of(model))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    content = json.dumps(saved).encode()
    assert "'solvent'" in problem(service.upload(name, content), 422, "categories_needed")
    listed = {column: list(map(str, x[column].cat.categories)) for column in LEVELS}
    ok(service.upload(name, content, categories=json.dumps(listed)), 201)
    assert service.predict(name, x) == pytest.approx(model.predict(x), rel=1e-6)


@pytest.mark.parametrize("first", [0, 1])
def test_lightgbms_categories_are_never_given_to_the_wrong_column(service, name, first):
    codes = np.random.default_rng(0).integers(4, size=(300, 2))
    x = pd.DataFrame(
        {"grade": pd.Categorical(codes[:, 0] + 1, ordered=True), "site": codes[:, 1] + first}
    )
    model = lgb().fit(x, codes @ [3, 1], categorical_feature=["site"])
    problem(service.upload(name, content_of(model)), 422, "categories_needed")
    ok(service.upload(name, content_of(model), categories='{"grade": [1, 2, 3, 4]}'), 201)
    assert service.predict(name, x) == pytest.approx(model.predict(x))


def test_categories_beyond_ascii_are_never_garbled(service, name):
    x = pd.DataFrame({"k": pd.Categorical(["Öl", "Wasser", "µ"] * 20)})
    model = xgb().fit(x, x.k.cat.codes)
    if not (reply := service.upload(name, content_of(model))).is_success:
        problem(reply, 422, "categories_needed")
        listed = json.dumps({"k": list(x.k.cat.categories)})
        ok(service.upload(name, content_of(model), categories=listed), 201)
    assert service.predict(name, x) == pytest.approx(x.k.cat.codes, abs=0.1)


def test_lightgbms_names_match_the_headers_that_it_changed(service, name):
    x, y = rows(100, categories=False)
    x = x.rename(columns={"a": "flow rate"})
    model = lgb().fit(x, y)
    ok(service.upload(name, content_of(model).replace(b"\n", b"\r\n")), 201)
    assert service.predict(name, x) == pytest.approx(model.predict(x))


X, Y = rows(100, categories=False)
REFUSED = {
    "pickled xgb": (lambda: pickle.dumps(xgb().fit(X, Y)), "save_model('model.json')"),
    "pickled lgb": (lambda: pickle.dumps(lgb().fit(X, Y)), "booster_.save_model('model.txt')"),
    "xgb classes": (
        lambda: content_of(xgboost.XGBClassifier(n_estimators=1).fit(X, Y > 1)),
        "classifier",
    ),
    "lgb classes": (
        lambda: content_of(lightgbm.LGBMClassifier(verbose=-1).fit(X, Y > 1)),
        "classifier",
    ),
    "linear leaves": (lambda: content_of(lgb(linear_tree=True).fit(X, Y)), "linear_tree"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_served_is_told_why(service, leaves_nothing, content, cause):
    assert cause in problem(service.upload("bad", content()), 422, "unsupported_model")


@pytest.mark.parametrize("model", [xgb(), lgb()])
def test_a_file_that_was_cut_short_is_refused(service, leaves_nothing, model):
    problem(service.upload("bad", content_of(model.fit(X, Y))[:2000]), 422, "corrupt_model")
