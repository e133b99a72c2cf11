from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.linear_model import LinearRegression

from tests.service import FEATURES, measurements, ok, problem

ROWS = measurements()


def constant(value):
    return LinearRegression().fit(ROWS[FEATURES], [value] * len(ROWS))


def test_a_name_is_its_newest_version_and_numbers_are_never_reused(service, name):
    for value in 1, 2:
        assert service.register(name, constant(value))["version"] == value
        assert service.predict(name, ROWS) == pytest.approx(value)
    assert service.predict(f"{name}:1", ROWS) == pytest.approx(1)
    listed = ok(service.get("/models", params={"name": name}))["models"]
    assert [model["version"] for model in listed] == [2, 1]

    problem(service.delete(f"/models/{name}?version=2"), 422, "invalid_request")
    assert service.delete(f"/models/{name}:2").status_code == 204
    problem(service.ask(f"{name}:2", ROWS), 404, "unknown_model")
    assert service.predict(name, ROWS) == pytest.approx(1)
    assert service.register(name, constant(3))["version"] == 3
    assert service.delete(f"/models/{name}").status_code == 204
    problem(service.get(f"/models/{name}"), 404, "unknown_model")
    problem(service.delete(f"/models/{name}"), 404, "unknown_model")
    assert service.register(name, constant(4))["version"] == 4


def test_registrations_at_once_get_distinct_versions(service, name):
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda _: service.register_callable(name, "wave"), range(16)))
    assert sorted(model["version"] for model in made) == list(range(1, 17))


def test_a_transferred_model_keeps_to_its_sources_version(service, partner, name):
    service.register(name, partner)
    job = service.fit(f"{name}-lab", name, ROWS)
    before = service.predict(job["model"], ROWS).tolist()
    service.register(name, constant(5))
    assert service.predict(job["model"], ROWS).tolist() == before
    read = ok(service.get(f"/models/{job['model']}"))
    assert (read["kind"], read["sources"], read["target"]) == ("transferred", [f"{name}:1"], "y")
    assert read["report"] == job["report"]


def test_a_source_in_use_cannot_be_deleted(service, partner, name):
    before = service.blobs()
    service.register(name, partner)
    users = [service.fit(f"{name}-{lab}", name, ROWS)["model"] for lab in "ab"]
    detail = problem(service.delete(f"/models/{name}"), 409, "source_in_use")
    assert all(user in detail for user in users)
    for model in *users, name:
        assert service.delete(f"/models/{model}").status_code == 204
    assert service.blobs() == before


def test_a_name_whose_versions_use_each_other_is_deleted_whole(service, partner, name):
    service.register(name, partner)
    service.fit(name, name, ROWS)
    problem(service.delete(f"/models/{name}:1"), 409, "source_in_use")
    assert service.delete(f"/models/{name}").status_code == 204
