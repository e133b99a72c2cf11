from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.service import FEATURES, measurements, ok, problem

NEW = measurements(500, seed=1)


@pytest.fixture(scope="module")
def lab(service):
    service.register_callable("wave", "wave")
    service.fit("line", "partner", measurements(), method="paper", learners="ridge")
    return service.fit("lab", "partner", measurements(60))["model"]


def test_a_plain_reply_has_the_version_and_the_predictions(service, partner):
    expected = {"model": "partner:1", "predictions": pytest.approx(partner.predict(NEW[FEATURES]))}
    assert ok(service.ask("partner", NEW)) == expected


def test_columns_match_by_name_in_json_and_in_files(service, lab):
    expected = ok(service.ask(lab, NEW[FEATURES], interval=0.8, explain=True))
    shuffled = NEW[["c", "a", "b"]].assign(note="x")
    assert ok(service.ask(lab, shuffled, interval=0.8, explain=True)) == expected
    fields = {"model": lab, "interval": "0.8", "explain": "true"}
    assert ok(service.post("/predict", data=fields, files={"file": shuffled.to_csv()})) == expected


def test_intervals_cover_new_rows(service, lab):
    covered = {}
    for level in 0.5, 0.9:
        reply = ok(service.ask(lab, NEW, interval=level))
        covered[level] = NEW.y.between(np.array(reply["lower"]), np.array(reply["upper"])).mean()
    assert covered == {0.5: pytest.approx(0.5, abs=0.15), 0.9: pytest.approx(0.9, abs=0.08)}


@pytest.mark.parametrize(
    ("fields", "status", "code", "cause"),
    [
        ({"model": "absent"}, 404, "unknown_model", "'absent'"),
        ({"model": "lab:0"}, 422, "invalid_reference", "'lab:0'"),
        ({"interval": 0.99}, 422, "too_few_rows", "needs 99"),
        ({"interval": 90}, 422, "invalid_request", "`interval`"),
        ({"model": "partner", "interval": 0.9}, 422, "not_transferred", "partner:1"),
        ({"features": ["c", "b", "a"]}, 422, "features_mismatch", "its own columns"),
        ({"data": [{"a": 1, "b": 2}]}, 422, "missing_column", "'c'"),
        (
            {"model": "wave", "data": [[1, 2, 3], [1, None, 3]]},
            422,
            "missing_value",
            "Row 2, column 'b'",
        ),
        ({"model": "line", "data": [[1, 1e308, 3]]}, 422, "unusable_prediction", "row 1"),
    ],
)
def test_a_bad_request_is_refused(service, lab, fields, status, code, cause):
    reply = service.post("/predict", json={"model": lab, "data": [[1, 2, 3]]} | fields)
    assert cause in problem(reply, status, code)


@pytest.mark.parametrize("model", ["lab", "line"])
@pytest.mark.parametrize("column", range(3))
def test_far_rows_are_flagged_and_get_wider_intervals(service, lab, model, column):
    rows = np.outer([0, 5, 20, 1e6], np.eye(3)[column]).tolist()
    reply = ok(service.post("/predict", json={"model": model, "data": rows, "interval": 0.9}))
    assert (np.diff(np.subtract(reply["upper"], reply["lower"])) > 0).all()
    assert reply["outside"] == [False, True, True, True]
    assert reply["warnings"][0].startswith("3 of 4 rows")
    assert reply["warnings"][0].endswith(f"range of '{FEATURES[column]}'.")


def test_the_labelled_rows_themselves_are_not_flagged(service, lab):
    reply = ok(service.ask(lab, measurements(60)))
    assert not any(reply["outside"])
    assert "warnings" not in reply


def test_intervals_widen_where_the_rows_never_varied_or_fit_exactly(service, name):
    rows = measurements().assign(c=25).eval("y = 2 * a + b")
    service.fit(name, "partner", rows)
    data = [[0, 0, 25], [0, 0, 30], [0, 0, 500], [300, 0, 25]]
    reply = ok(service.post("/predict", json={"model": name, "data": data, "interval": 0.9}))
    widths = np.subtract(reply["upper"], reply["lower"])
    assert widths[0] < 0.01 < widths[1] < widths[2]
    assert reply["lower"][3] < 600 < reply["upper"][3]


@pytest.mark.parametrize("model", ["lab", "partner"])
def test_requests_that_arrive_together_each_get_their_own_answer(service, lab, model):
    rows = measurements(200, seed=4)
    rows.loc[::3, "a"] = 50
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda at: ok(service.ask(model, rows[at : at + 1])), range(200)))
    whole = ok(service.ask(model, rows))
    assert [one["predictions"][0] for one in replies] == pytest.approx(whole["predictions"])
    assert [one.get("outside", [0])[0] for one in replies] == whole.get("outside", [0] * 200)
