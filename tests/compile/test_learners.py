import numpy as np
import pytest

from app.compile.learners import compile_regressor
from app.methods.forest import Forest
from app.methods.network import Network
from app.methods.ridge import Ridge
from app.methods.scaling import Standardiser
from app.methods.search import Regressor
from app.models.graph import BATCH_ROWS, GraphModel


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
    served = GraphModel(compile_regressor(regressor)).run(new, sources=np.zeros((len(new), 1)))
    assert served == pytest.approx(regressor.predict(new), rel=1e-11, abs=1e-11)
