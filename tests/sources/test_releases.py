"""Files that other releases of scikit-learn really wrote, with what they predicted there."""

import json
from pathlib import Path

import pytest

from tests.service import ok, problem
from tests.sources import zoo

FOLDER = Path(__file__).with_name("releases")


def written(path):
    about = json.loads(path.with_suffix(".json").read_text())
    new, _ = zoo.rows(150, 150, spread=2.5, gaps=about["kind"] in zoo.WITH_GAPS)
    return path.read_bytes(), new[:12], about["predictions"]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("1.[357]_*.joblib")), ids=lambda p: p.stem)
def test_a_file_predicts_as_it_did_in_its_release(service, name, path):
    content, new, expected = written(path)
    origin = ok(service.upload(name, content, allow_training_data=True), 201)["origin"]
    assert f"(scikit-learn {path.name[:3]}." in origin
    assert service.predict(name, new) == pytest.approx(expected, rel=1e-9)


def test_a_file_from_an_untried_release_needs_a_check_that_agrees(service, name):
    content, new, expected = written(FOLDER / "1.2_Ridge.joblib")
    check = new[zoo.NUMBERS].assign(prediction=expected)
    assert "`check`" in problem(service.upload(name, content), 422, "unsupported_version")
    problem(service.upload(name, content, check=check[:2]), 422, "unsupported_version")
    problem(service.upload(name, content, check=check.assign(a=-check.a)), 422, "check_failed")
    ok(service.upload(name, content, check=check), 201)
    assert service.predict(name, new) == pytest.approx(expected)


def test_a_file_that_cannot_work_is_told_its_release(service, leaves_nothing):
    content, *_ = written(FOLDER / "1.2_one_leaf.joblib")
    assert "1.2" in problem(service.upload("old", content), 422, "unsupported_version")
