import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from app.compile.compiled import Wishes
from app.compile.estimator import compile_estimator
from app.compile.graph import Graph
from app.errors import Invalid
from app.models.graph import GraphModel

rng = np.random.default_rng(0)
X = rng.normal(500, 20, (200, 3))
Y = np.sin(X[:, 0] / 10) + X[:, 1] / 20


def compiled(model, served=None):
    return compile_estimator(model, ["1.9"], Wishes(), lambda own, _: GraphModel(served or own).run)


def test_verifying_notices_a_graph_that_skips_the_rounding_to_float32(monkeypatch):
    model = make_pipeline(StandardScaler(), RandomForestRegressor(5, random_state=0)).fit(X, Y)
    compiled(model)
    monkeypatch.setattr(Graph, "through_float32", lambda graph, x: x)
    with pytest.raises(Invalid, match="differs from the original"):
        compiled(model)


def test_verifying_notices_an_ignored_option():
    plain, clipped = (make_pipeline(MinMaxScaler(clip=c), Ridge()).fit(X, Y) for c in (False, True))
    with pytest.raises(Invalid, match="differs from the original"):
        compiled(clipped, compiled(plain).graph)


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**9), ("feature", 3)]
)
def test_a_tree_with_a_bad_index_is_never_run(field, value):
    model = DecisionTreeRegressor().fit(X, Y)
    getattr(model.tree_, field)[0] = value
    with pytest.raises(ValueError, match="damaged"):
        compiled(model)
