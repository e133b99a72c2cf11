import numpy as np
import pytest

from tests.service import measurements, ok, problem


def test_a_preview_finds_the_header_and_guesses_what_differs(service, leaves_nothing):
    file = "Run 7;;;\n\nA;b (mg);note;y\n1,5;2;;3\n2,5;2;cloudy;4\n"
    found = ok(service.post_file("/tables/preview", file, models="partner"))
    assert found["columns"] == [
        {"name": "A", "holds_numbers": True, "examples": ["1,5", "2,5"]},
        {"name": "b (mg)", "holds_numbers": True, "examples": ["2"]},
        {"name": "note", "holds_numbers": False, "examples": ["cloudy"]},
        {"name": "y", "holds_numbers": True, "examples": ["3", "4"]},
    ]
    matches = [tuple(match.values()) for match in found["matches"]]
    assert matches == [("a", "A", None), ("b", None, "b (mg)"), ("c", None, None)]
    problem(service.post_file("/tables/preview", "a,b\n"), 422, "empty_table")


def test_held_out_rows_give_the_reports_error(service, name):
    rows = measurements(60)
    report = service.fit(name, "partner", rows)["report"]
    found = ok(service.get(f"/models/{name}/held-out"))
    assert sorted(found["measured"]) == sorted(rows.y)
    measured = np.array(found["measured"])
    error = np.sqrt(np.mean((measured - found["predictions"]) ** 2))
    assert error == pytest.approx(report["rmse"]["transferred"])
    assert 0.9 <= np.mean((found["lower"] <= measured) & (measured <= found["upper"])) <= 0.97
    assert len(ok(service.get(f"/models/{name}/held-out?limit=7"))["measured"]) == 7
    problem(service.get("/models/partner/held-out"), 422, "not_transferred")
