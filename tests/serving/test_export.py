import numpy as np
import onnx
import onnxruntime
import pytest

from tests.service import FEATURES, measurements, ok, problem
from tests.sources import zoo
from tests.sources.graphs import graph

ROWS = measurements()
NEW = measurements(200, seed=1)[FEATURES] * np.resize([1, 1, 5, 1000], (200, 1))


def exported(service, model, **options):
    reply = service.get(f"/models/{model}/export", params=options)
    assert reply.status_code == 200, reply.text
    onnx.checker.check_model(reply.content)
    return reply.content


def run(content, rows):
    """With onnxruntime's default settings."""
    return onnxruntime.InferenceSession(content).run(None, {"features": rows.to_numpy(float)})[0][
        :, 0
    ]


def test_a_model_that_holds_rows_is_exported_only_on_the_callers_word(service, name):
    service.fit(name, "partner", ROWS)
    problem(service.get(f"/models/{name}/export"), 422, "holds_training_data")
    content = exported(service, name, allow_training_data=True)
    assert run(content, NEW) == pytest.approx(service.predict(name, NEW), rel=1e-9)
    problem(service.upload(f"{name}-copy", content), 422, "holds_training_data")

    service.fit(f"{name}-upper", name, measurements(seed=2), method="paper")
    assert f"{name}:1" in problem(
        service.get(f"/models/{name}-upper/export"), 422, "holds_training_data"
    )


def test_the_papers_method_gives_a_file_without_rows(service, name):
    service.fit(name, "partner", ROWS, method="paper")
    content = exported(service, name)
    assert run(content, NEW) == pytest.approx(service.predict(name, NEW), rel=1e-9)
    assert not any(value.tobytes() in content for value in ROWS.a.sort_values()[1:-1].to_numpy())


def test_a_file_can_be_registered_elsewhere_with_its_categories_and_gaps(service, name):
    model, new = zoo.fitted("commonest")
    service.register(name, model)
    rows = new[:60].assign(y=model.predict(new[:60]) + new.dry[:60]).astype({"dry": str})
    fields = {"sources": [name, "partner"], "features": ["b", "solvent", "dry"]}
    service.fit(f"{name}-lab", None, rows, **fields)
    service.fit(f"{name}-top", f"{name}-lab", rows.assign(c=rows.c + 0.001, y=rows.y**2))
    content = exported(service, f"{name}-top", allow_training_data=True)
    ok(service.upload(f"{name}-copy", content, allow_training_data=True), 201)
    new.loc[::7, "solvent"] = "oil"
    expected = service.predict(f"{name}-top", new)
    assert service.predict(f"{name}-copy", new) == pytest.approx(expected, rel=1e-9)


def test_the_guard_goes_with_it(service, name):
    model = zoo.Target(zoo.ridge(), func=np.log, inverse_func=np.exp)
    service.register(name, model.fit(ROWS[FEATURES], np.exp(3 * ROWS.a)))
    service.fit(f"{name}-lab", name, ROWS)
    assert "implausible" in str(ok(service.ask(f"{name}-lab", NEW))["warnings"])
    content = exported(service, f"{name}-lab", allow_training_data=True)
    assert run(content, NEW) == pytest.approx(service.predict(f"{name}-lab", NEW), rel=1e-9)


def test_a_foreign_source_with_old_operators_is_brought_up_to_date(service, name):
    trees = graph(
        "(float[N, 3] x) => (float[N, 1] y)",
        """t = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, base_values = [0.5],
        nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [1, 0, 0],
        nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values = [0.1, 0.0, 0.0],
        nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0],
        target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [-1.0, 1.0]>(x)
        s = ReduceSum<axes = [1]>(x) y = Add(t, s)""",
        opset=11,
    )
    ok(service.upload(name, trees.SerializeToString(), features=FEATURES), 201)
    service.fit(f"{name}-lab", name, ROWS, method="paper", learners="forest", rho=[0.5])
    content = exported(service, f"{name}-lab")
    assert run(content, NEW) == pytest.approx(service.predict(f"{name}-lab", NEW), rel=1e-6)


def test_a_source_that_is_not_here_cannot_be_exported(service, name):
    service.register_callable(name, "wave")
    service.fit(f"{name}-lab", name, ROWS, method="paper")
    assert f"{name}:1" in problem(service.get(f"/models/{name}-lab/export"), 422, "not_exportable")
