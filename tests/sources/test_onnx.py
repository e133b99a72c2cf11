import json

import numpy as np
import pytest

from tests.service import FEATURES, measurements, ok, problem
from tests.sources.graphs import graph

ROWS = measurements()[FEATURES]
SUM = ROWS @ [1, 2, 3]


def linear(kind="float", given="[N, 3]", gives="[N, 1]", weights="[3, 1]", x="x", opset=17):
    signature = f"({kind}{given} {x}) => ({kind}{gives} y)"
    return graph(signature, f"y = MatMul({x}, w)", f"{kind}{weights} w = {{1, 2, 3}}", opset)


def by_column(kind="float[N, 1]", first="double[N, 1]"):
    return graph(
        f"({first} a, {kind} b, {kind} c) => ({kind} y)",
        "f = Cast<to = 1>(a) y = Sum(f, b, b, c, c, c)",
    )


FORMS = {
    "float32": linear(),
    "float64": linear("double"),
    "flat output": linear(gives="[N]", weights="[3]"),
    "batch of 1": linear(given="[1, 3]", gives="[1, 1]"),
    "no batch": linear(given="[3]", gives="[1]"),
    "channels": linear(given="[N, 1, 3]", gives="[N, 1, 1]"),
    "open width": linear(given="[N, M]"),
    "our own name": linear(x="features"),
    "old opset": linear(opset=9),
    "columns": by_column(),
    "flat columns": by_column("float[N]", "float[N]"),
    "batch of 1 inside": graph(
        "(float[N, 3] x) => (float[N, 1] y)",
        "r = Reshape(x, s) y = MatMul(r, w)",
        "float[3, 1] w = {1, 2, 3}, int64[2] s = {1, 3}",
    ),
    "mixes rows": graph(
        "(float[N, 3] x) => (float[N, 1] y)",
        "each = MatMul(x, w) y = CumSum(each, axis)",
        "float[3, 1] w = {1, 2, 3}, int64 axis = {0}",
    ),
}


def upload(service, name, model, **fields):
    return service.upload(name, model.SerializeToString(), **fields)


@pytest.mark.parametrize("form", FORMS)
def test_a_graph_is_served_as_it_is(service, name, form):
    ok(upload(service, name, FORMS[form], features=FEATURES), 201)
    error = 1e-14 if form == "float64" else 2e-6
    assert service.predict(name, ROWS[["c", "a", "b"]]) == pytest.approx(SUM, abs=error)


def test_a_graph_can_be_transferred_from(service, name):
    assert ok(upload(service, name, by_column()), 201)["features"] == FEATURES
    report = service.fit(f"{name}-lab", name, ROWS.assign(y=SUM + 5))["report"]
    assert report["rmse"]["transferred"] < 0.05


def test_of_several_outputs_the_user_names_one(service, name):
    model = graph(
        "(double[N, 3] x) => (double[N, 3] twice, double[N, 1] total)",
        "twice = Add(x, x) total = MatMul(x, w)",
        "double[3, 1] w = {1, 2, 3}",
    )
    assert "'twice:2', 'total'" in problem(upload(service, name, model), 422, "output_needed")
    for output, expected in {"total": SUM, "twice:1": 2 * ROWS.b}.items():
        ok(upload(service, name, model, output=output, features=FEATURES), 201)
        assert service.predict(name, ROWS) == pytest.approx(expected)


def test_a_fraction_is_not_cut_for_an_input_of_integers(service, name):
    ok(upload(service, name, by_column(first="int64[N, 1]")), 201)
    rows = ROWS[:2].assign(a=[2, 1.5], b=0, c=0)
    assert service.predict(name, rows[:1]) == [2]
    assert "Row 2, column 'a' is 1.5" in problem(service.ask(name, rows), 422, "not_whole")


def test_an_input_of_text_takes_the_listed_categories(service, name):
    model = graph(
        "(string[N, 1] metal, float[N, 1] a) => (float[N, 1] y)",
        'v = ai.onnx.ml.LabelEncoder<keys_strings = ["Fe", "Cu"], values_floats = [10.0, 20.0]>'
        "(metal) y = Add(v, a)",
    )
    assert "'metal'" in problem(upload(service, name, model), 422, "categories_needed")
    ok(upload(service, name, model, categories=json.dumps({"metal": ["Cu", "Fe"]})), 201)
    rows = ROWS[:2].assign(a=1, metal=["Fe", "Cu"])
    assert service.predict(name, rows).tolist() == [11, 21]
    problem(service.ask(name, rows.assign(metal="Zn")), 422, "unknown_category")


def test_numbers_that_a_graph_encodes_are_listed_too(service, name):
    model = graph(
        "(int64[N] a) => (float[N, 1] y)",
        "marks = ai.onnx.ml.OneHotEncoder<cats_int64s = [4, 6], zeros = 0>(a) y = MatMul(marks, w)",
        "float[2, 1] w = {10, 20}",
    )
    problem(upload(service, name, model, features="a"), 422, "categories_needed")
    ok(upload(service, name, model, features="a", categories='{"a": [4, 6]}'), 201)
    assert service.predict(name, ROWS[:2].assign(a=[6, 4])).tolist() == [20, 10]
    problem(service.ask(name, ROWS.assign(a=5)), 422, "unknown_category")


def test_a_graph_gets_missing_values_only_on_the_users_word(service, name):
    model = graph(
        "(float[N, 1] x) => (float[N, 1] y)",
        "y = ai.onnx.ml.Imputer<imputed_value_floats = [7.0], replaced_value_float = 0.0>(x)",
    )
    model.graph.node[0].attribute[1].f, rows = np.nan, ROWS[:1].assign(a=np.nan)
    ok(upload(service, name, model, features="a"), 201)
    problem(service.ask(name, rows), 422, "missing_value")
    ok(upload(service, name, model, features="a", takes_missing=True), 201)
    assert service.predict(name, rows) == [7]


def test_what_the_prediction_does_not_need_is_dropped(service, name):
    model = graph(
        "(double[N, 3] x) => (double[N, 3] other, double[N, 1] y)",
        "other = Add(x, rows) y = MatMul(x, w)",
        "double[3, 1] w = {1, 2, 3}, double[3] rows = {0.3141, 0, 0}",
    )
    model.doc_string = model.graph.node[1].doc_string = "a private remark"
    before = service.blobs()
    ok(upload(service, name, model, output="y"), 201)
    (blob,) = service.blobs() - before
    for private in np.float64(0.3141).tobytes(), b"private":
        assert private in model.SerializeToString()
        assert private not in service.blob(blob)


SUPPORT = graph(
    "(float[N, 1] x) => (float[N, 1] y)",
    "y = ai.onnx.ml.SVMRegressor<coefficients = [2.0], support_vectors = [3.0], n_supports = 1, "
    'rho = [1.0], kernel_type = "LINEAR", kernel_params = [0.0, 0.0, 0.0]>(x)',
)


def test_support_vectors_need_the_users_word(service, name):
    assert "SVMRegressor" in problem(upload(service, name, SUPPORT), 422, "holds_training_data")
    ok(upload(service, name, SUPPORT, allow_training_data=True, features="a"), 201)
    assert service.predict(name, ROWS) == pytest.approx(6 * ROWS.a + 1, abs=1e-5)


def weights_elsewhere():
    model = linear()
    tensor = model.graph.initializer[0]
    tensor.ClearField("float_data")
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return model


SAME = "(float[N, 3] x) => (float[N, 3] y)"
REFUSED = {
    "labels": (
        graph("(float[N, 3] x) => (int64[N, 1] y)", "y = ArgMax<axis = 1>(x)"),
        "classifier",
    ),
    "batch of 8": (linear(given="[8, 3]", gives="[8, 1]"), "fixed batch of 8"),
    "weights elsewhere": (weights_elsewhere(), "another file"),
    "random": (graph("(float[N, 1] x) => (float[N, 1] y)", "y = RandomNormalLike(x)"), "random"),
    "loop": (graph(SAME, "y = Loop(x)"), "Loop"),
}


@pytest.mark.parametrize(("model", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_served_is_told_why(service, leaves_nothing, model, cause):
    assert cause in problem(upload(service, "bad", model), 422, "unsupported_model")


def test_a_damaged_graph_is_refused(service, leaves_nothing):
    problem(service.upload("bad", linear().SerializeToString()[:40]), 422, "corrupt_model")
    reply = upload(service, "bad", graph(SAME, "y = NoSuchOperator(x)"))
    assert "NoSuchOperator" in problem(reply, 422, "corrupt_model")
