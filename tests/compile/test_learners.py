import numpy as np
import pytest

from app.compile.graph import Graph
from app.compile.learners import compile_learner, emit
from app.methods.blend import blend
from app.methods.forest import Forest
from app.methods.network import Network
from app.methods.ridge import Ridge
from app.methods.scaling import Standardiser
from app.methods.search import Regressor
from app.models.graph import BATCH_ROWS, GraphModel
from tests.methods.samples import fit_auto, predict


@pytest.mark.parametrize("features", [1, 4, 60])
@pytest.mark.parametrize(
    "learner", [Ridge(), Forest(), Network(), Network(hidden_layer_sizes=[8, 4])], ids=repr
)
def test_the_graph_predicts_as_the_fitted_learner(learner, features):
    rng = np.random.default_rng(0)
    # Whole numbers put new rows exactly on thresholds, and one odd label makes some trees a leaf.
    x, y = rng.integers(0, 30, (20, features)).astype(float), np.r_[np.full(19, 0.3), 7]
    scale, target = Standardiser.fit(x), Standardiser.fit(y)
    regressor = Regressor(
        scale, next(learner.fit(scale.apply(x), target.apply(y)[None], 0)), target
    )
    new = rng.integers(-10, 70, (BATCH_ROWS + 5, features)) / 2
    graph = Graph(features=features)
    served = GraphModel(graph.finish(emit(graph, regressor))).run(new)
    assert served == pytest.approx(regressor.predict(new), rel=1e-11, abs=1e-11)


@pytest.mark.parametrize(("features", "sources", "sign"), [(1, 1, 1), (4, 3, -1), (60, 1, 1)])
def test_the_average_of_the_members_is_one_blend_with_the_graph(features, sources, sign):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(330, features)), np.full(330, 7)]
    s = np.exp(x[:, :1] / 2) + rng.normal(0, 0.3, (330, sources))
    y = sign * (s[:, 0] + rng.exponential(1, 330))
    found = fit_auto(x[:30], y[:30], s[:30])
    assert any(member.cell for member in found.members)
    assert any(not member.cell and member.model.logarithm for member in found.members)
    held, guarded = found.guard.apply(3 * x, 2 * s)
    learner = GraphModel(compile_learner(found)).run(held, sources=guarded)
    served = blend(learner, found.search.scale.apply(guarded), found.rho)
    assert served == pytest.approx(predict(found, 3 * x, 2 * s), rel=1e-8, abs=1e-8)
