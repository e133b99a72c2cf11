import numpy as np
import pytest

from tests.service import FEATURES, measurements, ok, problem

ROWS = measurements()


@pytest.mark.parametrize("function", ["wave", "column"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_callable_predicts(service, name, function, count):
    assert service.register_callable(name, function)["kind"] == "callable"
    assert service.predict(name, ROWS[:count]) == pytest.approx(3 * np.sin(2 * ROWS.a[:count]))


def test_a_callable_that_overwrites_its_input_harms_nothing(service, name):
    predictions = []
    for function in "wave", "overwrites":
        service.register_callable(function, function)
        service.fit(name, function, ROWS)
        predictions.append(service.predict(name, ROWS))
    assert predictions[0] == pytest.approx(predictions[1])
    assert predictions[0] == pytest.approx(ROWS.y, abs=0.4)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("math:sqrt", "module_not_allowed"),
        ("app.demo.partner:predict", "module_not_allowed"),
        ("callables.os:getcwd", "module_not_allowed"),
        ("callables:os.getcwd", "invalid_callable"),
        ("callables:__loader__", "invalid_callable"),
        ("callables:absent", "invalid_callable"),
        ("callables:NOT_A_FUNCTION", "invalid_callable"),
        ("callables", "invalid_callable"),
    ],
)
def test_only_functions_of_listed_modules_are_taken(service, leaves_nothing, path, code):
    request = {"name": "bad", "callable": path, "features": FEATURES}
    problem(service.post("/source-models", json=request), 422, code)


@pytest.mark.parametrize(
    ("function", "status", "code", "cause"),
    [
        ("raises", 502, "source_failed", "callables:raises raised RuntimeError"),
        ("too_short", 502, "source_failed", "shape (39,) for 40 rows"),
        ("mostly_undefined", 422, "unusable_prediction", "row 3"),
    ],
)
def test_a_failing_callable_is_named(service, name, function, status, code, cause):
    service.register_callable(name, function)
    detail = problem(service.ask(name, ROWS), status, code)
    assert cause in detail
    assert "secret" not in detail
    job = ok(service.submit("never", name, ROWS, wait=60), 202)
    assert (job["status"], job["error"]["code"], job["model"]) == ("failed", code, None)
    assert cause in job["error"]["detail"]
