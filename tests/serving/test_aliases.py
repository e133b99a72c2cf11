import threading
from concurrent.futures import ThreadPoolExecutor

from tests.service import measurements, ok, problem, table

ROW = measurements(1)


def answering(service, reference):
    return ok(service.ask(reference, ROW))["model"]


def test_an_alias_stays_until_it_is_moved_and_rolls_back_step_by_step(service, name):
    path, alias = f"/models/{name}/aliases/production", f"{name}@production"
    for version in 1, 2, 3:
        service.register_callable(name, "wave")
        assert version == 1 or answering(service, alias) == f"{name}:{version - 1}"
        for _ in range(2):
            assert ok(service.put(path, json={"version": version}))["version"] == version
        assert answering(service, alias) == f"{name}:{version}"
    assert ok(service.get(f"/models/{name}/aliases"))["aliases"][0]["earlier"] == [2, 1]
    for version in 2, 1:
        ok(service.post(f"{path}/rollback"))
        assert answering(service, alias) == f"{name}:{version}"
    problem(service.post(f"{path}/rollback"), 409, "no_earlier_version")
    listed = ok(service.get("/models", params={"name": name}))["models"]
    assert [model["aliases"] for model in listed] == [[], [], ["production"]]


def test_an_aliased_version_cannot_be_deleted(service, name):
    path = f"/models/{name}/aliases/live"
    for version in 1, 2:
        service.register_callable(name, "wave")
        ok(service.put(path, json={"version": version}))
    for reference in name, f"{name}:2":
        assert "@live" in problem(service.delete(f"/models/{reference}"), 409, "version_aliased")
    problem(service.delete(f"/models/{name}@live"), 422, "invalid_request")
    assert service.delete(f"/models/{name}:1").status_code == 204
    assert "deleted" in problem(service.post(f"{path}/rollback"), 409, "no_earlier_version")
    problem(service.put(path, json={"version": 1}), 404, "unknown_model")
    assert service.delete(path).status_code == 204
    problem(service.delete(path), 404, "unknown_alias")
    problem(service.ask(f"{name}@live", ROW), 404, "unknown_model")
    assert service.delete(f"/models/{name}").status_code == 204


def test_a_refit_does_not_go_live(service, name):
    service.fit(name, "partner", measurements())
    ok(service.put(f"/models/{name}/aliases/live", json={"version": 1}))
    new = {"data": table(measurements(5, seed=1))}
    assert (
        ok(service.post(f"/models/{name}@live/refit?wait=60", json=new), 202)["model"]
        == f"{name}:2"
    )
    assert answering(service, f"{name}@live") == f"{name}:1"
    job = service.fit(f"{name}-upper", f"{name}@live", measurements(seed=2))
    assert job["report"]["sources"] == [f"{name}:1"]


def test_no_request_fails_while_an_alias_moves_and_old_versions_go(service, partner, name):
    path, stop = f"/models/{name}/aliases/live", threading.Event()

    def load():
        seen = set()
        while not stop.is_set():
            seen.add(answering(service, f"{name}@live"))
        return seen

    service.register(name, partner)
    ok(service.put(path, json={"version": 1}))
    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load) for _ in range(4)]
        try:
            for version in range(2, 7):
                service.register(name, partner)
                ok(service.put(path, json={"version": version}))
                assert service.delete(f"/models/{name}:{version - 1}").status_code == 204
        finally:
            stop.set()
    assert len(set().union(*(one.result() for one in loads))) >= 5
